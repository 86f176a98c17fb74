"""Calibrating the probability of a name, by hiding some people and some photos of the others from the fit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np

from pipelines.datasets.examples import Examples, Subset
from pipelines.model.calibration import reliability
from pipelines.model.gallery import Gallery
from pipelines.problems.verification.naming import Naming, Trial, weights_for_rate
from pipelines.problems.verification.verifier import Verifier
from pipelines.training.experiment import Experiment
from pipelines.training.fitting import CannotFit

_N_ROUNDS = 3
_MOST_FACES = 600  # of each kind in a trial


class NamingFigures(TypedDict):
    rate: float
    weights: list[float]
    known_named: float
    strangers_unnamed: float
    reliability: list[list[float]]


def measure_naming(fit: Callable[[Subset], Verifier], experiment: Experiment, rate: float) -> NamingFigures | None:
    """Judge each round under the calibration of the others. Return None if the faces are too few."""
    examples = experiment.examples
    random = np.random.default_rng(examples.seed)
    person_rounds = random.permutation(len(examples.classes))[examples.codes] % _N_ROUNDS
    turns = _turns(examples, random)
    rounds = []
    for number in experiment.track(range(_N_ROUNDS), "Naming hidden faces"):
        is_outsider = person_rounds == number
        is_hidden = (turns >= 0) & (turns % _N_ROUNDS == number)
        train = np.flatnonzero(~is_outsider & ~is_hidden)
        try:
            verifier = fit(examples.subset(train))
        except CannotFit:
            continue
        rounds.append(list(_trials(verifier, examples, is_outsider, is_hidden, random)))
    rounds = [trials for trials in rounds if trials]
    if len(rounds) < 2:
        return None

    judged = []
    for trials in rounds:
        naming = Naming.fit([trial for others in rounds if others is not trials for trial in others], rate)
        judged += [(trial, np.exp(naming.log_probabilities(trial.evidence))) for trial in trials]
    weights = Naming.fit([trial for trial, _ in judged], rate).weights
    return _figures(judged, rate, weights)


def _turns(examples: Examples, random: np.random.Generator) -> np.ndarray:
    """Numbers each person's photos, copies alike. A person's only photo has -1, as it cannot be hidden."""
    originals = np.array([item.original or item.id for item in examples.items])
    turns = np.full(len(originals), -1)
    for person in range(len(examples.classes)):
        rows = np.flatnonzero(examples.codes == person)
        distinct, which = np.unique(originals[rows], return_inverse=True)
        if len(distinct) > 1:
            turns[rows] = random.permutation(len(distinct))[which] + random.integers(_N_ROUNDS)
    return turns


def _trials(
    verifier: Verifier, examples: Examples, is_outsider: np.ndarray, is_hidden: np.ndarray, random: np.random.Generator
) -> Iterator[Trial]:
    """Half of the outsiders are enrolled and half stay strangers, and then the other way round."""
    outsiders = np.unique(examples.codes[is_outsider])
    for strangers in (outsiders[::2], outsiders[1::2]):
        is_stranger = np.isin(examples.codes, strangers)
        asked = [
            random.permutation(np.flatnonzero(kind))[:_MOST_FACES] for kind in (is_hidden & ~is_stranger, is_stranger)
        ]
        if not all(map(len, asked)):
            continue
        enrolled = examples.subset(np.flatnonzero(is_outsider & ~is_stranger & ~is_hidden))
        gallery = verifier.gallery
        if len(enrolled):
            gallery = gallery.followed_by(Gallery.of(enrolled, verifier.space.embed(enrolled.vectors)))
        faces, people = examples.subset(np.concatenate(asked)), np.unique(gallery.labels)
        evidence = replace(verifier, gallery=gallery).evidence(verifier.space.embed(faces.vectors))
        yield Trial(evidence, np.where(is_stranger[faces.rows], len(people), np.searchsorted(people, faces.codes)))


def _figures(judged: Sequence[tuple[Trial, np.ndarray]], rate: float, weights: list[float]) -> NamingFigures:
    stated = np.concatenate([chances.max(axis=1) for _, chances in judged])
    is_right = np.concatenate([chances.argmax(axis=1) == trial.truth for trial, chances in judged])
    is_stranger = np.concatenate([trial.truth == chances.shape[1] - 1 for trial, chances in judged])
    counts = np.concatenate([weights_for_rate(trial, rate) for trial, _ in judged])
    return {
        "rate": rate,
        "weights": weights,
        "known_named": float(is_right[~is_stranger].mean()),
        "strangers_unnamed": float(is_right[is_stranger].mean()),
        "reliability": reliability(stated, is_right, counts, 5),
    }
