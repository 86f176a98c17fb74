"""Sums over pairs of rows, without an array of their differences."""

import numpy as np

from mlcore._compiling import compiled
from mlcore._parallel import map_blocks

_WORTH_A_THREAD = 2**21  # multiplications


def pair_products(left: np.ndarray, right: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return (leftᵢ − leftⱼ)·(rightᵢ − rightⱼ) for each pair (i, j)."""
    products = np.empty(len(pairs))
    size = max(_WORTH_A_THREAD // left.shape[1], len(pairs) // 16)
    map_blocks(lambda part: _products(left, right, pairs[part], products[part]), len(pairs), size)
    return products


def pair_forces(points: np.ndarray, pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return F such that FᵀZ = Σ w (pᵢ − pⱼ)(zᵢ − zⱼ)ᵀ for any Z: the graph Laplacian times the points."""

    def accumulate(part: slice) -> np.ndarray:
        forces = np.zeros_like(points)
        _add_forces(points, pairs[part], weights[part].astype(points.dtype), forces)
        return forces

    size = max(_WORTH_A_THREAD // points.shape[1], len(pairs) // 2 + 1)
    first, *others = map_blocks(accumulate, max(len(pairs), 1), size)
    return sum(others, first)


def pair_scatter(points: np.ndarray, pairs: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return Σ w (zᵢ − zⱼ)(zᵢ − zⱼ)ᵀ."""
    scatter = pair_forces(points, pairs, np.ones(len(pairs)) if weights is None else weights).T @ points
    return (scatter + scatter.T).astype(np.float64) / 2


@compiled(fastmath=True)
def _products(left: np.ndarray, right: np.ndarray, pairs: np.ndarray, out: np.ndarray) -> None:
    for p in range(len(pairs)):
        i, j = pairs[p, 0], pairs[p, 1]
        total = left.dtype.type(0)
        if i != j:
            a, b = left[i], left[j]
            c, d = right[i], right[j]
            for k in range(len(a)):
                total += (a[k] - b[k]) * (c[k] - d[k])
        out[p] = total


@compiled(fastmath=True)
def _add_forces(points: np.ndarray, pairs: np.ndarray, weights: np.ndarray, forces: np.ndarray) -> None:
    for p in range(len(pairs)):
        i, j = pairs[p, 0], pairs[p, 1]
        weight = weights[p]
        if weight != 0 and i != j:
            a, b = points[i], points[j]
            on_a, on_b = forces[i], forces[j]
            for k in range(len(a)):
                force = weight * (a[k] - b[k])
                on_a[k] += force
                on_b[k] -= force
