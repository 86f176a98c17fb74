"""From the votes of a recording's windows to its activity, or to a timeline."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features
from pipelines.encoders.encoder import Encoder
from pipelines.media.recordings.conforming import as_in_gallery, as_in_training
from pipelines.media.recordings.turning import UNKNOWN
from pipelines.media.recordings.wear import Wear
from pipelines.model.answers import Answer, Answers
from pipelines.model.predictor import best_first
from pipelines.model.voting import Votes
from pipelines.problems.classification.classifiers import OpenSetClassifier, fit_vote
from pipelines.problems.classification.grouped import GroupedLabels
from pipelines.training.candidates import Candidate

LONGEST_CLIP = 6.0  # seconds; a longer recording gets a timeline
_SWITCH_COST = 4.0  # in nats, against each window's evidence
_LEAST_SHARE = 0.05


class Stretch(NamedTuple):
    windows: slice
    start: float
    end: float


class _Judged(NamedTuple):
    shares: np.ndarray  # of each activity and, last, of an unknown one
    start: float
    end: float


@toolkit.storable("Recogniser")
@dataclass(frozen=True, eq=False, kw_only=True)
class Recogniser(OpenSetClassifier):
    """Labels clips, and cuts longer recordings into stretches."""

    columns = ("start", "end")

    wear: Wear | None = None  # of sensors

    def remoteness(self, votes: Votes) -> np.ndarray:
        """Return the distance to the nearest training window, as a multiple of the gallery's own spread."""
        best = np.nanmax(votes.closeness, axis=1)
        distances = np.sqrt(np.maximum(2 - 2 * best, 0)) if self.space.cosine else -best
        return distances / (np.sqrt(self.gallery.points.var(axis=0).sum()) or 1)

    def conformed(self, dataset: Dataset, features: Features) -> Features:
        """Return new recordings' features in the units of training, and as if they were worn the same way round."""
        if not (self.wear and features.rows):
            return features
        return as_in_training(dataset, features, self.wear, self._name_windows)

    def predict(self, queries: Dataset, features: Features, top_k: int) -> Answers:
        features = self.conformed(queries, features)
        for row, note in features.notes.items():
            queries.items[row].note = note
        return super().predict(queries, features, top_k)

    def admitted(self, dataset: Dataset, features: Features) -> tuple[Self, Features]:
        if not self.wear:
            return self, features
        unread = features.failures
        features = as_in_gallery(dataset, features, self.wear, self._name_windows, self.gallery.classes)
        if refused := features.failures.keys() - unread.keys():
            raise InputError(f"{dataset.items[min(refused)].id} cannot be added: {features.failures[min(refused)]}.")
        return replace(self, wear=self.wear.including(features.vectors)), features

    def _name_windows(self, vectors: np.ndarray) -> np.ndarray:
        votes = self.votes(vectors)
        return np.where(self.chance_of_new(self.remoteness(votes)) >= 0.5, UNKNOWN, np.nanargmax(votes.shares, axis=1))

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        names = [*self.gallery.classes, "unknown"]
        votes, owners = self.votes(features.vectors), features.owners
        remoteness = self.remoteness(votes)
        for index in range(len(queries.items)):
            own = owners == index
            stretches = self._judge(
                votes.shares[own], remoteness[own], features.spans[own], queries.extras.get("timeline", "auto")
            )
            yield [
                Answer(names[code], shares[code], (round(start, 3), round(end, 3)), rank=rank)
                for shares, start, end in _merge_alike(stretches)
                for rank, code in enumerate(best_first(shares, top_k), start=1)
            ]

    def _judge(self, shares: np.ndarray, remoteness: np.ndarray, spans: np.ndarray, timeline: str) -> list[_Judged]:
        """Judge each stretch of one recording."""

        def pooled(windows: slice) -> np.ndarray:
            """Unknown comes first if it is likelier than not."""
            chance = float(np.nan_to_num(self.chance_of_new(remoteness[windows].mean())))
            return np.append(shares[windows].mean(axis=0) * (1 - chance), chance if chance >= 0.5 else np.nan)

        stretches = [Stretch(slice(None), spans[0, 0], spans[-1, 1])]
        if timeline == "yes" or (timeline == "auto" and spans[-1, 1] > LONGEST_CLIP):
            unknown = np.array([pooled(slice(max(window - 1, 0), window + 2))[-1] for window in range(len(spans))])
            known = shares * (1 - np.nan_to_num(unknown))[:, None]
            stretches = cut_timeline(np.column_stack([known, unknown]), spans)
        return [_Judged(pooled(windows), start, end) for windows, start, end in stretches]


def fit_recogniser(candidate: Candidate, train: Subset, encoder: Encoder) -> Recogniser:
    vote = fit_vote(candidate, train, encoder, _supervision)
    return Recogniser(space=vote.space, gallery=vote.gallery, n_voters=vote.n_voters)


def _supervision(train: Subset, X: np.ndarray) -> GroupedLabels:
    return GroupedLabels(X, train.codes, train.examples.groups[train.owners])


def cut_timeline(shares: np.ndarray, spans: np.ndarray) -> list[Stretch]:
    """Return the stretches of one class each, by Viterbi's algorithm with a cost for every change."""
    evidence = np.log(np.nan_to_num(shares) + _LEAST_SHARE)
    totals, came_from = evidence[0], np.zeros(evidence.shape, dtype=int)
    for step in range(1, len(evidence)):
        stays = totals >= totals.max() - _SWITCH_COST
        came_from[step] = np.where(stays, np.arange(len(totals)), totals.argmax())
        totals = np.maximum(totals, totals.max() - _SWITCH_COST) + evidence[step]
    path = np.full(len(evidence), totals.argmax())
    for step in range(len(evidence) - 1, 0, -1):
        path[step - 1] = came_from[step, path[step]]

    changes = (np.flatnonzero(np.diff(path)) + 1).tolist()
    windows = [slice(first, stop) for first, stop in pairwise([0, *changes, len(path)])]
    times = [spans[0, 0], *((spans[first, 0] + spans[first - 1, 1]) / 2 for first in changes), spans[-1, 1]]
    return [Stretch(own, start, end) for own, (start, end) in zip(windows, pairwise(times), strict=True)]


def _merge_alike(stretches: list[_Judged]) -> list[_Judged]:
    """Judged as wholes, two neighbouring stretches may come to the same activity."""
    merged = stretches[:1]
    for stretch in stretches[1:]:
        earlier = merged[-1]
        if np.nanargmax(earlier.shares) == np.nanargmax(stretch.shares):
            weighted = (stretch.start - earlier.start) * earlier.shares + (stretch.end - stretch.start) * stretch.shares
            merged[-1] = _Judged(weighted / (stretch.end - earlier.start), earlier.start, stretch.end)
        else:
            merged.append(stretch)
    return merged
