"""The χ² distance ½ Σ (a − b)²/(a + b), and LMNN's objective under it."""

import numpy as np

from mlcore._compiling import compiled
from mlcore._parallel import product
from mlcore.objectives.large_margin import Margins


class ChiSquareMargins(Margins):
    """`Margins` of χ²(Gx, Gy)/margin.

    G's columns are those of S∘S scaled to sum to 1, so that Gx is a histogram.
    """

    margin = 1.0

    def refresh(self, S: np.ndarray) -> None:
        mapped = self._mapped(S)
        zeros = np.zeros(len(self.points), self.points.dtype)
        self._gather(
            pair_chi_square(mapped, self.target_pairs),
            lambda rows: pairwise_chi_square(mapped[rows], mapped),
            zeros,
            zeros,
        )

    def of_factor(self, S: np.ndarray) -> tuple[float, np.ndarray]:
        mapped = self._mapped(S)
        value, slopes = self._charge(pair_chi_square(mapped, self._pairs))
        in_G = product(_forces(mapped, self._pairs, slopes).T, self.points).astype(np.float64) / self.margin
        return value, 2 * S * (in_G - (in_G * stochastic(S)).sum(axis=0)) / (S**2).sum(axis=0)

    def _mapped(self, S: np.ndarray) -> np.ndarray:
        return product(self.points, (stochastic(S).T / self.margin).astype(self.points.dtype))  # χ² is homogeneous


def stochastic(S: np.ndarray) -> np.ndarray:
    return S**2 / (S**2).sum(axis=0)


@compiled(fastmath=True, error_model="numpy", inline="always")
def _between(a: np.ndarray, b: np.ndarray) -> float:
    total = a.dtype.type(0)
    tiny = a.dtype.type(1e-30)
    for m in range(len(a)):
        total += (a[m] - b[m]) * (a[m] - b[m]) / (a[m] + b[m] + tiny)
    return total / 2


@compiled(fastmath=True, error_model="numpy")
def pairwise_chi_square(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    distances = np.empty((len(first), len(second)), first.dtype)
    for j in range(len(second)):
        for i in range(len(first)):
            distances[i, j] = _between(first[i], second[j])
    return distances


@compiled(fastmath=True, error_model="numpy")
def pair_chi_square(points: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    distances = np.empty(len(pairs))
    for p in range(len(pairs)):
        distances[p] = _between(points[pairs[p, 0]], points[pairs[p, 1]])
    return distances


@compiled(fastmath=True, error_model="numpy")
def _forces(points: np.ndarray, pairs: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    forces = np.zeros_like(points)
    tiny, half = points.dtype.type(1e-30), points.dtype.type(0.5)
    for p in range(len(pairs)):
        i, j = pairs[p, 0], pairs[p, 1]
        if slopes[p] != 0 and i != j:
            a, b = points[i], points[j]
            on_a, on_b = forces[i], forces[j]
            slope = points.dtype.type(slopes[p])
            for m in range(len(a)):
                ratio = (a[m] - b[m]) / (a[m] + b[m] + tiny)
                on_a[m] += slope * ratio * (1 - half * ratio)
                on_b[m] -= slope * ratio * (1 + half * ratio)
    return forces
