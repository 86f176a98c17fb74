"""pRCA's alternation over the chunklet means, the metric M and the memberships P.

It minimises  (1 − s)/n · Σᵢₖ pᵢₖ‖xᵢ − μₖ‖²_M + sτ·tr M − log det M  with P's rows on the simplex and
‖P − P₀‖² ≤ γn, where s is the shrinkage and τ the mean variance within chunklets under P₀. Each of the
three steps is exact, so the objective never rises.
"""

import numpy as np
from scipy import linalg, optimize

from mlcore._compiling import compiled
from mlcore._parallel import map_blocks, own_threads
from mlcore.solvers.progress import Progress
from mlcore.solvers.scatter import Scatter


def alternate(
    points: np.ndarray, prior: np.ndarray, shrinkage: float, gamma: float, progress: Progress
) -> tuple[np.ndarray, Scatter, np.ndarray]:
    """Return P, its scatter, and the inverse of M."""
    memberships = prior.copy()
    scatter = Scatter(points, prior)
    terms = scatter.shrinkage_terms(shrinkage)
    step = None
    costs = np.empty_like(prior)
    while True:
        covariance = scatter.shrunk(terms)
        with own_threads():
            root = linalg.cho_factor(covariance.T, check_finite=False)
            weighted_means = linalg.cho_solve(root, scatter.means.T, check_finite=False)
        progress.record(len(covariance) + 2 * np.log(root[0].diagonal()).sum())  # as M = covariance⁻¹
        settled = len(progress.history) > 1 and (
            progress.history[-2] - progress.history[-1]
            <= progress.tol * max(progress.history[0] - progress.history[-1], 1e-6)
        )
        progress.converged = settled or gamma == 0
        if not progress.running:
            return memberships, scatter, covariance
        # ‖x − μ‖²_M less xᵀMx, which is the same along a row and so does not move the projection.
        np.matmul(points, -2 * weighted_means, out=costs)
        costs += np.einsum("kd,dk->k", scatter.means, weighted_means)
        step = move_memberships(prior, costs, gamma * len(points), memberships, step)
        scatter = Scatter(points, memberships, scatter.moment)


def move_memberships(
    prior: np.ndarray, costs: np.ndarray, budget: float, out: np.ndarray, guess: float | None = None
) -> float:
    """Write to `out` the P that minimises ⟨P, costs⟩ on the simplices within ‖P − prior‖² ≤ budget.

    It is the projection of prior − t·costs, for the one t that spends the budget. Returns t.
    """
    costs -= costs.min(axis=1, keepdims=True)
    if not costs.any():  # no chunklet is cheaper than another, as when there is only one
        out[:] = prior
        return 0.0
    target = budget * (1 - 1e-10)  # aim just inside, so that the root finder's error cannot cross the limit

    def overspend(step: float) -> float:
        moved = map_blocks(lambda rows: _project(prior[rows], costs[rows], step, out[rows]), len(prior), 8192)
        return sum(moved) - target

    unit = 1 / max(costs.mean(), 1e-300)
    low = 0.0
    high = 1.05 * guess if guess else 0.1 * unit
    while overspend(high) < 0:
        if high > 1e9 * unit:
            return high  # every row has reached its cheapest chunklet, with budget to spare
        low, high = high, 4 * high
    step = optimize.brentq(overspend, low, high, xtol=1e-300, rtol=1e-12, disp=False)
    overspend(step)
    return float(step)


@compiled(fastmath=True)
def _project(prior: np.ndarray, costs: np.ndarray, step: float, out: np.ndarray) -> float:
    """Project rows onto the simplex by Michelot's method, and return their squared distance from the prior."""
    width = prior.shape[1]
    moved = 0.0
    for i in range(len(prior)):
        row = out[i]
        largest = 0.0
        for k in range(width):
            row[k] = prior[i, k] - step * costs[i, k]
            largest = max(largest, row[k])
        threshold = largest - 1
        n_active = width + 1
        while True:
            total, count = 0.0, 0
            for k in range(width):
                total += row[k] if row[k] > threshold else 0.0
                count += row[k] > threshold
            if count >= n_active:
                break
            threshold = (total - 1) / count
            n_active = count
        for k in range(width):
            row[k] = max(row[k] - threshold, 0.0)
            moved += (row[k] - prior[i, k]) ** 2
    return moved
