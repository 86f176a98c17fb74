"""What every classifier offers, and the vote of a query's nearest neighbours."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias

import numpy as np
import scipy

from mlcore import toolkit
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Matrix
from pipelines.encoders.encoder import Encoder
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery
from pipelines.model.predictor import Predictor, best_first
from pipelines.model.voting import Votes, vote
from pipelines.options.setup import Choice
from pipelines.problems.fitting import Supervise, fit_space
from pipelines.problems.supervision import ClassLabels
from pipelines.training.candidates import Candidate, Estimator

VOTERS = Choice("n_voters", shapes_features=False)
N_VOTERS = 5  # unless validation chooses


@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier(Predictor):
    answers_with_labels: ClassVar[bool] = True

    def uncalibrated_scores(self, vectors: Matrix) -> np.ndarray:
        return self.class_scores(vectors)

    def calibrated(self, scores: np.ndarray, truth: np.ndarray) -> Self:
        """Return this classifier with probabilities that hold for the uncalibrated scores of validation items."""
        return self

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return np.nan_to_num(scores, nan=-np.inf).argmax(axis=1)


FitClassifier: TypeAlias = Callable[[Candidate, Subset, Encoder], Classifier]


@toolkit.storable("Classifier")
@dataclass(frozen=True, eq=False, kw_only=True)
class VotingClassifier(Classifier):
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


@dataclass(frozen=True, eq=False, kw_only=True)
class OpenSetClassifier(VotingClassifier):
    """It can say that an item is of no class that it knows."""

    calibration: list[float] | None = None  # the slope and intercept of the log odds of a new class

    @abstractmethod
    def remoteness(self, votes: Votes) -> np.ndarray:
        """Return how far each query is from the gallery, on a scale that does not depend on the metric's."""

    def chance_of_new(self, remoteness: np.ndarray) -> np.ndarray:
        """NaN where there were too few classes to calibrate it."""
        if not self.calibration:
            return np.full(np.shape(remoteness), np.nan)
        slope, intercept = self.calibration
        return scipy.special.expit(slope * remoteness + intercept)


def fit_vote(
    candidate: Candidate, train: Subset, encoder: Encoder, supervise: Supervise = ClassLabels.of
) -> VotingClassifier:
    fitted = fit_space(candidate, train, encoder, supervise)
    gallery, n_voters = Gallery.of(train, fitted.points()), candidate.setup.get(VOTERS, N_VOTERS)
    if candidate.unlearned and candidate.unlearned.estimator:
        estimator = candidate.unlearned.estimator(len(train), train.examples.seed).fit(fitted.X, train.codes)
        return _Reference(space=fitted.space, gallery=gallery, n_voters=n_voters, estimator=estimator)
    return VotingClassifier(space=fitted.space, gallery=gallery, n_voters=n_voters)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Reference(VotingClassifier):
    """An estimator answers in place of the neighbours. It is never saved."""

    estimator: Estimator

    def class_scores(self, vectors: Matrix) -> np.ndarray:
        return np.eye(len(self.gallery.classes))[self.estimator.predict(self.space.preprocess(vectors))]
