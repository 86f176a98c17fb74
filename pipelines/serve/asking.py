"""Which items to ask about next, and what the answers on the random ones say of the suggestions."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

import mlcore
from pipelines.datasets.dataset import CLASSES
from pipelines.serve.ledger import Ledger
from pipelines.serve.suggester import MOST_CORRECTING, Suggester

_ONE_IN = 5  # of the items that are offered is drawn at random
_MOST_CONSIDERED = 20_000
_CHECKS_COUNTED = (20, 200)  # the fewest, if there are so many, and the most
_Z = 1.96


class Estimate(NamedTuple):
    """The share of first suggestions that were right, with Wilson's 95% interval."""

    accuracy: float
    low: float
    high: float
    checks: int


def choose(
    ledger: Ledger, suggester: Suggester, points: np.ndarray, n: int, skipped: Collection[str], seed: int
) -> dict[str, bool]:
    """Return items that have neither a label nor a decision, and for each whether it was drawn at random.

    `points` are the run's own. A metric that was refitted on a few labels would hide the classes that they lack.
    """
    ids = suggester.ids
    shuffled = np.random.default_rng(seed).permutation(len(ids))
    is_open = np.array([not (ledger.labels[name] or name in ledger.decided or name in skipped) for name in ids])
    open_rows = shuffled[is_open[shuffled]][:_MOST_CONSIDERED]
    places = len(ledger.decided) + len(skipped) + np.arange(min(n, len(open_rows)))
    are_drawn = places % _ONE_IN == _ONE_IN - 1
    drawn, others = np.split(open_rows, [are_drawn.sum()])

    labelled = np.array([row for row in shuffled if ledger.labels[ids[row]]][:_MOST_CONSIDERED], int)
    rows, y, scores = np.append(others, labelled), np.full(len(others) + len(labelled), None), None
    # An item may have many tags, so the margin between two says nothing. There, items far from tagged ones are chosen.
    y[len(others) :] = [f"={ledger.labels[ids[row]][0]}" if ledger.decides == CLASSES else "" for row in labelled]
    if ledger.decides == CLASSES and len(labelled) > MOST_CORRECTING:  # with fewer, it fits a classifier of its own
        scores = np.pad(suggester.best(ledger, others, 2)[1], ((0, len(labelled)), (0, 0)))
    offered = np.empty(len(places), int)
    offered[are_drawn] = drawn
    if count := len(places) - len(drawn):
        offered[~are_drawn] = rows[mlcore.choose_to_label(points[rows], y, count, scores=scores, random_state=seed)]
    return {ids[row]: bool(is_drawn) for row, is_drawn in zip(offered, are_drawn, strict=True)}


def estimate(ledger: Ledger) -> Estimate | None:
    """Judge the suggestion that each drawn item had before it was decided on.

    Only the later half of them counts, since the model has improved since the first.
    """
    guesses = {one.item: guess for action in ledger.actions_that_stand() for one, _, guess in action.changes if guess}
    hits = [
        ledger.verdict(name, guess) is True
        for name, guess in guesses.items()
        if ledger.labels.get(name) or ledger.verdict(name, guess) is False
    ]
    hits = hits[-int(np.clip(len(hits) // 2, *_CHECKS_COUNTED)) :]
    if not hits:
        return None
    n, share = len(hits), sum(hits) / len(hits)
    centre = (share + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    half = _Z * math.sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return Estimate(share, max(centre - half, 0), min(centre + half, 1), n)
