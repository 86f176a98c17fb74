"""From the votes of windows to the label of a clip, or to a timeline."""

import numpy as np
from scipy import sparse

from pipelines.media.extraction import Features
from pipelines.study.voters import Voters
from pipelines.study.voting import Votes

_SWITCH_COST = 4.0  # in nats, against each window's evidence
_LEAST_SHARE = 0.05


def windows_of(features: Features) -> tuple[np.ndarray, np.ndarray]:
    """Each vector's item, and its start and end. The user's own embeddings have one an item, and no times."""
    if features.windows is None:
        return np.arange(len(features.rows)), np.full((len(features.rows), 2), np.nan)
    return features.windows[:, 0].astype(int), features.windows[:, 1:]


def by_item(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The mean over each item's windows, in the order of the items' numbers."""
    places = np.unique(owners, return_inverse=True)[1]
    return sparse.csr_array((1 / np.bincount(places)[places], (places, np.arange(len(places))))) @ values


def remoteness(voters: Voters, votes: Votes) -> np.ndarray:
    """The distance to the nearest training window, as a multiple of the gallery's own spread."""
    best = np.nanmax(votes.closeness, axis=1)
    distances = np.sqrt(np.maximum(2 - 2 * best, 0)) if voters.space.cosine else -best
    return distances / (np.sqrt(voters.points.var(axis=0).sum()) or 1)


def timeline(shares: np.ndarray, spans: np.ndarray) -> list[tuple[int, slice, float, float]]:
    """Return each stretch's class, windows, start and end, by Viterbi's algorithm with a cost for every change."""
    evidence = np.log(np.nan_to_num(shares) + _LEAST_SHARE)
    totals, came_from = evidence[0], np.zeros(evidence.shape, dtype=int)
    for step in range(1, len(evidence)):
        stays = totals >= totals.max() - _SWITCH_COST
        came_from[step] = np.where(stays, np.arange(len(totals)), totals.argmax())
        totals = np.maximum(totals, totals.max() - _SWITCH_COST) + evidence[step]
    path = np.full(len(evidence), totals.argmax())
    for step in range(len(evidence) - 1, 0, -1):
        path[step - 1] = came_from[step, path[step]]
    firsts = [0, *(np.flatnonzero(np.diff(path)) + 1).tolist(), len(path)]
    times = [spans[0, 0], *((spans[first, 0] + spans[first - 1, 1]) / 2 for first in firsts[1:-1]), spans[-1, 1]]
    return [
        (int(path[firsts[n]]), slice(firsts[n], firsts[n + 1]), times[n], times[n + 1]) for n in range(len(times) - 1)
    ]
