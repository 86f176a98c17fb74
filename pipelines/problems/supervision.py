"""What is known about training rows, and how each method is told it in a form that it takes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

import mlcore
from mlcore import toolkit
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Matrix


class Supervision(Protocol):
    """Preprocessed rows with their labels. Each problem has its kinds, beside the two here."""

    def fit(self, estimator: toolkit.MetricLearner) -> toolkit.MetricLearner:
        """Return the estimator, fitted. A ValueError says that it cannot learn from these."""
        ...


@dataclass
class ClassLabels:
    X: Matrix
    codes: np.ndarray

    @classmethod
    def of(cls, train: Subset, X: Matrix) -> ClassLabels:
        return cls(X, train.codes)

    def fit(self, estimator: toolkit.MetricLearner) -> toolkit.MetricLearner:
        return estimator.fit(self.X, self.codes.astype(str))  # as text, which no regressor takes for numbers


@dataclass
class LabelledPairs:
    """Similar and dissimilar pairs. A method that takes none gets `classes`, if there are any."""

    X: Matrix
    pairs: mlcore.Pairs
    classes: ClassLabels | None

    def fit(self, estimator: toolkit.MetricLearner) -> toolkit.MetricLearner:
        if self.classes is None or toolkit.accepts(estimator, mlcore.Pairs):
            return estimator.fit(self.X, constraints=self.pairs)
        return self.classes.fit(estimator)
