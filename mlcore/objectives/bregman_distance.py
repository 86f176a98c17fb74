"""The distance (∇φ(a) − ∇φ(b))ᵀ(a − b) of φ(x) = Σ αᵢ exp(xᵢᵀx), and BDFL's objective in α."""

import numpy as np

from mlcore._parallel import product
from mlcore.constraints import Pairs
from mlcore.objectives.offset_hinge import OffsetHinge
from mlcore.objectives.pair_sums import pair_forces, pair_products

_HIGHEST_EXPONENT = 30.0  # far outside the data; a capped slope is still that of a convex function


def exponentials(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(points @ landmarks.T, _HIGHEST_EXPONENT))


class BregmanLoss:
    """½αᵀKα + Σ weight·[1 + y(d − b)]₊ at its best b, with y = 1 for a similar pair, as a function of α's roots."""

    def __init__(self, points: np.ndarray, landmarks: np.ndarray, pairs: Pairs, weights: np.ndarray) -> None:
        self._points = points
        self._landmarks = landmarks
        self._pairs = pairs.indices
        self._weights = weights
        self._signs = np.where(pairs.similar, 1.0, -1.0)  # type: ignore[arg-type]
        self._exponentials = exponentials(points, landmarks)
        self.kernel = exponentials(landmarks, landmarks).astype(np.float64)
        self.smoothing = 0.3

    def distances(self, alpha: np.ndarray) -> np.ndarray:
        slopes = product(self._exponentials, (alpha[:, None] * self._landmarks).astype(self._points.dtype))
        return pair_products(slopes, self._points, self._pairs)

    def threshold(self, alpha: np.ndarray) -> float:
        return self._hinge().best_offset(1 + self._signs * self.distances(alpha))

    def of_roots(self, roots: np.ndarray) -> tuple[float, np.ndarray]:
        alpha = roots**2
        value, slopes = self._hinge().charge(1 + self._signs * self.distances(alpha))
        forces = pair_forces(self._points, self._pairs, self._signs * slopes)
        pull = self.kernel @ alpha
        gradient = np.einsum("ij,ij->i", product(self._exponentials.T, forces), self._landmarks)
        return value + float(alpha @ pull) / 2, 2 * roots * (gradient + pull)

    def _hinge(self) -> OffsetHinge:
        return OffsetHinge(-self._signs, self._weights, self.smoothing)
