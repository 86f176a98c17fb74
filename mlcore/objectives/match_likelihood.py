"""LDML's negative log-likelihood."""

import numpy as np
from scipy.special import expit

from mlcore.objectives.losses import Loss


class MatchLikelihood(Loss):
    """The logistic loss of σ(b − d) as a function of the squared distances d, at the b that suits them best.

    The loss is flat in b there, so its derivative in d is that for a fixed b.
    """

    def __init__(self, similar: np.ndarray, weights: np.ndarray) -> None:
        self.similar = similar
        self.weights = weights
        self._threshold = np.nan

    def value(self, violations: np.ndarray) -> np.ndarray:
        excess = violations - self.best_threshold(violations)
        return np.logaddexp(0, np.where(self.similar, excess, -excess))

    def derivative(self, violations: np.ndarray) -> np.ndarray:
        return self.similar - expit(self.best_threshold(violations) - violations)

    def best_threshold(self, squares: np.ndarray) -> float:
        """The b at which as many matches are expected as seen: Newton's method, kept within a bracket."""
        low, high = squares.min() - 40, squares.max() + 40
        threshold = self._threshold if low < self._threshold < high else np.median(squares)
        for _ in range(100):
            chances = expit(threshold - squares)
            surplus = self.weights @ (chances - self.similar)
            slope = self.weights @ (chances * (1 - chances))
            if abs(surplus) <= 1e-9 * slope or high - low < 1e-9:
                break
            if surplus > 0:
                high = threshold
            else:
                low = threshold
            threshold -= surplus / max(slope, 1e-100)
            if not low < threshold < high:
                threshold = (low + high) / 2
        self._threshold = float(threshold)
        return self._threshold
