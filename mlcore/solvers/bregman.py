"""Cyclic Bregman projections under the LogDet divergence from the identity.

This is coordinate ascent on the dual: A⁻¹ = I + Σ αc·Cc, where Cc is the near pair's outer product less the
far pair's. Each step has a closed form and changes A by rank one (a pair) or two (a triplet).
"""

from collections.abc import Callable

import numpy as np

from mlcore._compiling import compiled
from mlcore._parallel import row_blocks
from mlcore.objectives.comparisons import Comparisons
from mlcore.solvers.progress import Progress
from mlcore.solvers.rank_one import add_outer, apply_to_pair, dot


def project_cyclically(
    comparisons: Comparisons,
    objective: Callable[[np.ndarray], float],
    progress: Progress,
    random: np.random.RandomState,
    *,
    soft_bounds: bool,
) -> np.ndarray:
    """Return A, once the gap between `objective(A)` and the dual is under `tol` of the objective.

    A constraint's weight prices its violation: by the hinge, or with `soft_bounds` (pairs only) by the
    LogDet divergence of its bound, as in ITML. Infinite weights make the constraints hard.
    """
    points = comparisons.points.astype(np.float64)
    near, far = comparisons.pairs.reshape(2, -1, 2)
    bounds, weights = comparisons.bounds, comparisons.weights
    hard = np.isinf(weights).any()
    soft_bounds = soft_bounds and not hard
    dimension = points.shape[1]
    A = np.eye(dimension)
    duals = np.zeros(len(bounds))
    while progress.running:
        order = random.permutation(len(bounds))
        for part in row_blocks(len(order), 2**27 // dimension**2):  # back in Python often enough for Ctrl-C
            _sweep(A, points, near, far, bounds, weights, duals, order[part], soft_bounds)
        A = (A + A.T) / 2
        value = objective(A)
        progress.record(value)
        paid = weights * np.log1p(-duals * bounds / weights) if soft_bounds else -duals * bounds
        gap = value + np.linalg.slogdet(A)[1] - paid.sum()
        progress.converged = abs(gap) <= progress.tol * abs(value) + 1e-12
        if hard and progress.converged:
            violations = comparisons.violations(points @ A, points)
            progress.converged = (violations <= np.sqrt(progress.tol) * np.abs(bounds)).all()
    return A


@compiled(fastmath={"reassoc", "contract"})
def _sweep(
    A: np.ndarray,
    points: np.ndarray,
    near: np.ndarray,
    far: np.ndarray,
    bounds: np.ndarray,
    weights: np.ndarray,
    duals: np.ndarray,
    order: np.ndarray,
    soft_bounds: bool,
) -> None:
    u, v = np.empty(len(A)), np.empty(len(A))
    Au, Av = np.empty(len(A)), np.empty(len(A))
    for c in order:
        p = apply_to_pair(A, points, near[c], u, Au)
        q = apply_to_pair(A, points, far[c], v, Av)
        bound = bounds[c]
        if p + q <= 0:
            continue
        cross = dot(u, Av) if p > 0 and q > 0 else 0.0
        if soft_bounds:
            step = (1 / bound - duals[c] / weights[c] - 1 / (p - q)) / (1 + 1 / weights[c])
        else:
            # The step that makes the constraint tight is a root of a quadratic.
            area = max(p * q - cross * cross, 0.0)
            divisor = 2 * area + bound * (p - q) + np.sqrt(4 * area * (area + bound**2) + (bound * (p - q)) ** 2)
            step = 2 * (p - q - bound) / divisor if divisor > 0 else np.copysign(np.inf, p - q - bound)
            step = min(step, weights[c] - duals[c])
        step = max(step, -duals[c])
        if step == 0 or np.isinf(step):
            continue
        duals[c] += step
        if step < 0:  # add to A⁻¹ before subtracting from it, so that it stays positive definite
            _update_twice(A, Av, Au, q, p, cross, -step)
        else:
            _update_twice(A, Au, Av, p, q, cross, step)


@compiled(fastmath=True)
def _update_twice(A: np.ndarray, Au: np.ndarray, Av: np.ndarray, p: float, q: float, cross: float, step: float) -> None:
    """A⁻¹ += step·(uuᵀ − vvᵀ), by Sherman and Morrison's formula."""
    if p > 0:
        factor = -step / (1 + step * p)
        add_outer(A, Au, factor)
        if q > 0:
            Av += factor * cross * Au
            q += factor * cross * cross
    if q > 0:
        add_outer(A, Av, step / (1 - step * q))
