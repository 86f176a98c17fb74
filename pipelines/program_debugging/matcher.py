"""Ranking the known bugs for a failing run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mlcore import toolkit
from pipelines.datasets.counts import with_width
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Matrix
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.traces import EventWeighting
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery
from pipelines.model.predictor import best_first
from pipelines.model.voting import Votes
from pipelines.problems.classification.classifiers import N_VOTERS, VOTERS, OpenSetClassifier
from pipelines.problems.fitting import fit_space
from pipelines.problems.supervision import ClassLabels
from pipelines.training.candidates import Candidate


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
        return self._closeness(*self._embed(vectors))

    def scores_of_entries(self, entries: Gallery) -> np.ndarray:
        return self._closeness(entries.points, entries.counts)

    def _closeness(self, points: np.ndarray, rare: Matrix) -> np.ndarray:
        known: Matrix = self.gallery.counts
        lengths = rare.power(2).sum(axis=1)[:, None] + known.power(2).sum(axis=1)
        rare_squares = lengths - 2 * (with_width(rare, known.shape[1]) @ known.T).toarray()
        squares = toolkit.pairwise_euclidean(points, self.gallery.points) ** 2 + rare_squares
        return -np.sqrt(np.where(squares > 1e-12 * self.typical_distance**2, squares, 0))

    def remoteness(self, votes: Votes) -> np.ndarray:
        """Take the square root of the distance, which suits logistic regression."""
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
        """Return the common events under the metric, and the rare ones as they are."""
        return self.gain * self.space.embed(vectors), self.space.step(EventWeighting).rare(vectors)


def fit_matcher(candidate: Candidate, train: Subset, encoder: Encoder) -> BugMatcher:
    fitted = fit_space(candidate, train, encoder, ClassLabels.of)
    points, rare = fitted.points(), fitted.space.step(EventWeighting).rare(train.vectors)
    common_variance = fitted.X.var(axis=0).sum()
    variance = common_variance + rare.power(2).sum() / len(train) - (rare.mean(axis=0) ** 2).sum()
    gain = float(np.sqrt(common_variance / (points.var(axis=0).sum() or 1))) if candidate.learner else 1.0
    return BugMatcher(
        space=fitted.space,
        gallery=replace(Gallery.of(train, gain * points), counts=rare),
        n_voters=candidate.setup.get(VOTERS, N_VOTERS),
        gain=gain,
        typical_distance=float(np.sqrt(2 * variance) or 1),
    )
