"""Classes ranked by the vote of a query's neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlcore import toolkit
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import Features, Matrix
from pipelines.model.answers import Answer
from pipelines.model.predictors.predictor import Predictor, best_first


class Votes(NamedTuple):
    """(queries, classes) each."""

    shares: np.ndarray  # NaN for a class that the gallery lacks
    nearest: np.ndarray  # each class's nearest entry
    closeness: np.ndarray  # and its score


@toolkit.storable("Classifier")
@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier(Predictor):
    """The score is the class's share of the vote."""

    default_top_k = 1

    n_voters: int

    def votes(self, vectors: Matrix) -> Votes:
        def count(block: slice) -> Votes:
            return vote(self.scores(vectors[block]), self.gallery.labels, len(self.gallery.classes), self.n_voters)

        blocks = toolkit.map_blocks(count, vectors.shape[0], 2**20 // len(self.gallery))
        return Votes(*(np.concatenate(parts) for parts in zip(*blocks, strict=True)))

    def class_scores(self, vectors: Matrix) -> np.ndarray:
        return self.votes(vectors).shares

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        for shares in self.class_scores(features.vectors):
            yield [Answer(self.gallery.classes[code], shares[code]) for code in best_first(shares, top_k)]


def vote(scores: np.ndarray, codes: np.ndarray, n_classes: int, k: int) -> Votes:
    """The k nearest entries vote, with all that tie with them, the k-th weighing a seventh of the nearest.

    Classes without a vote are ordered by their nearest entry, through a share too small to matter otherwise.
    """
    scores = scores.astype(np.float32)  # rounding lets equal distances tie
    k = min(k, len(codes))
    best = scores.max(axis=1, keepdims=True)
    kth = np.partition(scores, -k, axis=1)[:, -k, None]
    weights = np.where(scores >= kth, np.exp(2 * (np.maximum(scores, kth) - best) / (best - kth + 1e-30)), 0)
    shares, closeness = np.full((2, len(scores), n_classes), np.nan)
    nearest = np.full(shares.shape, -1)
    for code in np.unique(codes):
        members = np.flatnonzero(codes == code)
        member_scores = scores[:, members]
        shares[:, code] = weights[:, members].sum(axis=1)
        closeness[:, code] = member_scores.max(axis=1)
        nearest[:, code] = members[member_scores.argmax(axis=1)]
    span = best - np.nanmin(closeness, axis=1, keepdims=True) + 1e-30
    shares = (1 - 1e-3) * shares / weights.sum(axis=1, keepdims=True) + 1e-3 * (1 - (best - closeness) / span)
    return Votes(shares, nearest, closeness)
