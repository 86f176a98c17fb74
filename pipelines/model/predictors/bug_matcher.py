"""Ranking the known bugs for a failing run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mlcore import toolkit
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import Features, Matrix
from pipelines.media.counts import with_width
from pipelines.media.traces.weighting import EventWeighting
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery
from pipelines.model.predictors.open_set import OpenSetClassifier
from pipelines.model.predictors.predictor import best_first
from pipelines.model.predictors.voting import Votes


@toolkit.storable("BugMatcher")
@dataclass(frozen=True, eq=False, kw_only=True)
class BugMatcher(OpenSetClassifier):
    """The metric acts on the common events. Rare ones, and any that first appear later, count as if unlearned."""

    default_top_k = 5
    columns = ("nearest_run", "distance", "new_bug")

    gain: float  # gives the learned part the spread that it had unlearned
    typical_distance: float  # the root mean square between training runs

    def placed(self, entries: Gallery, vectors: Matrix) -> Gallery:
        points, rare = self._embed(vectors)
        return replace(entries, points=points, counts=rare)

    def scores(self, vectors: Matrix) -> np.ndarray:
        points, rare = self._embed(vectors)
        known: Matrix = self.gallery.counts
        lengths = rare.power(2).sum(axis=1)[:, None] + known.power(2).sum(axis=1)
        rare_squares = lengths - 2 * (with_width(rare, known.shape[1]) @ known.T).toarray()
        squares = toolkit.pairwise_euclidean(points, self.gallery.points) ** 2 + rare_squares
        return -np.sqrt(np.where(squares > 1e-12 * self.typical_distance**2, squares, 0))

    def remoteness(self, votes: Votes) -> np.ndarray:
        """The square root suits logistic regression."""
        return np.sqrt(-np.nanmax(votes.closeness, axis=1) / self.typical_distance)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        votes, gallery = self.votes(features.vectors), self.gallery
        chances = self.chance_of_new(self.remoteness(votes))
        for shares, nearest, closeness, chance in zip(*votes, chances, strict=True):
            note = "looks like a new bug" if chance >= 0.5 else ""
            yield [
                Answer(
                    gallery.classes[bug], shares[bug], (gallery.ids[nearest[bug]], abs(closeness[bug]), chance), note
                )
                for bug in best_first(shares, top_k)
            ]

    def embed(self, vectors: Matrix, *, as_queries: bool = False) -> np.ndarray:
        common, rare = self._embed(vectors)
        if self.gallery.counts is None:
            return common
        return np.hstack([common, with_width(rare, self.gallery.counts.shape[1]).toarray()])

    def _embed(self, vectors: Matrix) -> tuple[np.ndarray, Matrix]:
        """The common events under the metric, and the rare ones as they are."""
        return self.gain * self.space.embed(vectors), self.space.step(EventWeighting).rare(vectors)
