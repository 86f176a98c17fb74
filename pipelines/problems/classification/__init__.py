"""Classification: an item's nearest neighbours vote for its class."""

from dataclasses import dataclass

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Matrix
from pipelines.evaluation.candidates import Candidate, Estimator
from pipelines.media.medium import Medium
from pipelines.model.gallery import Gallery
from pipelines.model.predictors.classifier import Classifier
from pipelines.problems.classification.classifying import Classifying
from pipelines.problems.classification.measures import ClassResults, rank_classes
from pipelines.problems.fitting import Supervise, fit_space
from pipelines.problems.supervision import ClassLabels

N_VOTERS = 5  # unless the setup says


@dataclass(frozen=True, kw_only=True)
class Classification(Classifying[Classifier, ClassResults]):
    @property
    def results_type(self) -> type[ClassResults]:
        return ClassResults

    def fit(self, candidate: Candidate, train: Subset, medium: Medium) -> Classifier:
        return fit_classifier(candidate, train, medium)

    def evaluate(self, predictor: Classifier, test: Subset) -> ClassResults:
        return rank_classes(predictor.class_scores(test.vectors), test.owners, test.codes)


def fit_classifier(
    candidate: Candidate, train: Subset, medium: Medium, supervise: Supervise = ClassLabels.of
) -> Classifier:
    fitted = fit_space(candidate, train, medium, supervise)
    gallery, n_voters = Gallery.of(train, fitted.points()), candidate.setup.n_voters or N_VOTERS
    if candidate.unlearned and candidate.unlearned.estimator:
        estimator = candidate.unlearned.estimator(len(train), train.examples.seed).fit(fitted.X, train.codes)
        return _Reference(space=fitted.space, gallery=gallery, n_voters=n_voters, estimator=estimator)
    return Classifier(space=fitted.space, gallery=gallery, n_voters=n_voters)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Reference(Classifier):
    """An estimator answers in place of the neighbours. It is never saved."""

    estimator: Estimator

    def class_scores(self, vectors: Matrix) -> np.ndarray:
        return np.eye(len(self.gallery.classes))[self.estimator.predict(self.space.preprocess(vectors))]
