"""The cost of one constraint, as a function of how far it is violated."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit

from mlcore._storable import storable


class Loss(ABC):
    """The cost of a violation v, which is positive when a constraint is broken.

    With d the squared distance, v is d − u for a similar pair, l − d for a dissimilar one, and
    margin + d(anchor, closer) − d(anchor, farther) for a triplet. A target distance t costs both
    c(d − t²) and c(t² − d), or just one of them if the loss is `symmetric`.
    """

    symmetric: ClassVar[bool] = False

    @abstractmethod
    def value(self, violations: np.ndarray) -> np.ndarray:
        """Return the cost of each violation."""

    @abstractmethod
    def derivative(self, violations: np.ndarray) -> np.ndarray:
        """Return the slope of the cost at each violation."""


@storable("Hinge")
@dataclass(frozen=True)
class Hinge(Loss):
    """max(0, v).

    Parameters
    ----------
    smoothing : float, default=0.0
        If positive, the corner is rounded into a parabola from v = 0 to this value.
    """

    smoothing: float = 0.0

    def value(self, violations: np.ndarray) -> np.ndarray:
        slope = self.derivative(violations)
        return slope * (violations - slope * (self.smoothing / 2))

    def derivative(self, violations: np.ndarray) -> np.ndarray:
        if self.smoothing:
            return np.clip(violations / self.smoothing, 0, 1)
        return np.greater(violations, 0).astype(np.float64)


@storable("SquaredHinge")
@dataclass(frozen=True)
class SquaredHinge(Loss):
    """max(0, v)²."""

    def value(self, violations: np.ndarray) -> np.ndarray:
        return np.maximum(violations, 0) ** 2

    def derivative(self, violations: np.ndarray) -> np.ndarray:
        return 2 * np.maximum(violations, 0)


@storable("Logistic")
@dataclass(frozen=True)
class Logistic(Loss):
    """log(1 + exp v)."""

    def value(self, violations: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, violations)

    def derivative(self, violations: np.ndarray) -> np.ndarray:
        return expit(violations)


@storable("Squared")
@dataclass(frozen=True)
class Squared(Loss):
    """v², which draws each distance to its bound from both sides."""

    symmetric: ClassVar[bool] = True

    def value(self, violations: np.ndarray) -> np.ndarray:
        return violations**2

    def derivative(self, violations: np.ndarray) -> np.ndarray:
        return 2 * violations


LOSSES: dict[str, Loss] = {
    "hinge": Hinge(),
    "squared_hinge": SquaredHinge(),
    "logistic": Logistic(),
    "squared": Squared(),
}
