"""Limited-memory BFGS.

scipy's is not used: this one takes a preconditioner, keeps its curvature when the objective is refreshed or
smoothed less, and stops cleanly at float32's noise.
"""

from collections import deque
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from mlcore._parallel import product
from mlcore.solvers.progress import Progress

Objective: TypeAlias = Callable[[np.ndarray], tuple[float, np.ndarray]]  # the value and the gradient
_MEMORY = 10
_PATIENCE = 3


class LBFGS:
    """Holds the iterate `x`. `preconditioner` multiplies a gradient from the right, by an inverse curvature."""

    def __init__(self, start: np.ndarray, preconditioner: np.ndarray | None = None) -> None:
        self.x = start
        self._preconditioner = preconditioner
        self._pairs: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
        self._scale: float | None = None

    def run(
        self, objective: Objective, progress: Progress, *, steps: int | None = None, tol: float | None = None
    ) -> bool:
        """Iterate until the objective falls by less than `tol` of itself a step. Return whether it did."""
        tol = progress.tol if tol is None else tol
        self.value, gradient = objective(self.x)
        values = [self.value]
        while progress.running and (steps is None or len(values) <= steps):
            found = self._search(objective, gradient, self._direction(gradient))
            if found is None and self._pairs:
                self._pairs.clear()  # curvature from an earlier objective can mislead
                found = self._search(objective, gradient, self._direction(gradient))
            if found is None:  # no step descends, within rounding
                progress.record(self.value)
                return True
            x, self.value, new_gradient = found
            self._remember(x - self.x, new_gradient - gradient)
            self.x, gradient = x, new_gradient
            progress.record(self.value)
            values.append(self.value)
            size = max(abs(self.value), 1e-6 * abs(values[0]))
            if len(values) > _PATIENCE and values[-1 - _PATIENCE] - self.value <= _PATIENCE * tol * size:
                return True
        return False

    def _precondition(self, gradient: np.ndarray) -> np.ndarray:
        if self._preconditioner is None:
            return gradient
        return product(gradient.reshape(-1, gradient.shape[-1]), self._preconditioner).reshape(gradient.shape)

    def _remember(self, step: np.ndarray, change: np.ndarray) -> None:
        curvature = float(np.vdot(step, change))
        if curvature > 1e-10 * np.linalg.norm(step) * np.linalg.norm(change):
            self._pairs.append((step, change, 1 / curvature))
            self._scale = curvature / float(np.vdot(change, self._precondition(change)))

    def _direction(self, gradient: np.ndarray) -> np.ndarray:
        rest = -gradient
        shares = []
        for step, change, inverse in reversed(self._pairs):
            shares.append(inverse * np.vdot(step, rest))
            rest -= shares[-1] * change
        direction = self._precondition(rest)
        # With no curvature yet, move by a tenth of the iterate's own size.
        direction *= self._scale or 0.1 * (np.linalg.norm(self.x) or 1) / (np.linalg.norm(direction) + 1e-300)
        for (step, change, inverse), share in zip(self._pairs, reversed(shares), strict=True):
            direction += (share - inverse * np.vdot(change, direction)) * step
        return direction

    def _search(
        self, objective: Objective, gradient: np.ndarray, direction: np.ndarray
    ) -> tuple[np.ndarray, float, np.ndarray] | None:
        """Bracket a step that meets the weak Wolfe conditions, or settle for the last that descended."""
        slope = float(np.vdot(gradient, direction))
        if not slope < 0:  # NaN included
            return None
        low, high = 0.0, np.inf
        step = 1.0
        found = None
        for attempt in range(25):
            x = self.x + step * direction
            value, new_gradient = objective(x)
            if value < self.value + 1e-4 * step * slope:
                found = (x, value, new_gradient)
                low = step
                if np.vdot(new_gradient, direction) >= 0.9 * slope or attempt >= 4:
                    break
                step = min(4 * step, (low + high) / 2)
            elif -step * slope < 1e-12 * abs(self.value) or (found and attempt >= 4):
                break
            else:
                excess = value - self.value - step * slope
                shrink = np.clip(-step * slope / (2 * excess), 0.1, 0.5) if np.isfinite(excess) else 0.1
                high = step
                step = low + shrink * (step - low)
        return found


def minimise(
    objective: Objective, start: np.ndarray, progress: Progress, preconditioner: np.ndarray | None = None
) -> np.ndarray:
    """Run L-BFGS to the end."""
    solver = LBFGS(start, preconditioner)
    progress.converged = solver.run(objective, progress)
    return solver.x


def inverse_curvature(scatter: np.ndarray, floor: float = 0.1) -> np.ndarray:
    """A preconditioner from a scatter matrix. `floor`, a share of its mean eigenvalue, stands for the regularizer."""
    level = np.trace(scatter) / len(scatter)
    return np.linalg.inv(scatter / (level or 1) + floor * np.eye(len(scatter)))
