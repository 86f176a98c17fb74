"""A hinge whose bound is learned along with the metric."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from mlcore.objectives.losses import Hinge


@dataclass(frozen=True, eq=False)
class OffsetHinge:
    """Σ weight·[v + sign·t]₊ − reward·t, at the offset t of at least `lowest` that makes it least.

    The sum is flat in t there, so its slopes in v are those for a fixed t.
    """

    signs: np.ndarray
    weights: np.ndarray
    smoothing: float
    reward: float = 0.0
    lowest: float = -np.inf

    def charge(self, violations: np.ndarray) -> tuple[float, np.ndarray]:
        hinge = Hinge(self.smoothing)
        offset = self.best_offset(violations)
        moved = violations + self.signs * offset
        return float(self.weights @ hinge.value(moved)) - self.reward * offset, self.weights * hinge.derivative(moved)

    def best_offset(self, violations: np.ndarray) -> float:
        hinge = Hinge(self.smoothing)
        signed_weights = self.weights * self.signs

        def slope(offset: float) -> float:
            return signed_weights @ hinge.derivative(violations + self.signs * offset) - self.reward

        reach = np.abs(violations).max() + self.smoothing
        low = max(self.lowest, -reach)
        if not np.isfinite(reach) or slope(low) >= 0:
            return low
        if slope(reach) <= 0:
            return reach
        return brentq(slope, low, reach, xtol=1e-9 * self.smoothing, disp=False)
