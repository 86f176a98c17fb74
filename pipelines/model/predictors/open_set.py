"""Classifiers that can say that an item is of no class that they know."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import scipy

from pipelines.model.predictors.classifier import Classifier
from pipelines.model.predictors.voting import Votes


@dataclass(frozen=True, eq=False, kw_only=True)
class OpenSetClassifier(Classifier):
    calibration: list[float] | None = None  # the slope and intercept of the log odds of a new class

    @abstractmethod
    def remoteness(self, votes: Votes) -> np.ndarray:
        """How far each query is from the gallery, on a scale that does not depend on the metric's."""

    def chance_of_new(self, remoteness: np.ndarray) -> np.ndarray:
        """NaN where there were too few classes to calibrate it."""
        if not self.calibration:
            return np.full(np.shape(remoteness), np.nan)
        slope, intercept = self.calibration
        return scipy.special.expit(slope * remoteness + intercept)
