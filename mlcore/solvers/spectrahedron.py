"""The largest soft minimum of some pairs' squared distances, over the PSD matrices of trace 1."""

import numpy as np
from scipy.optimize import minimize_scalar

from mlcore._parallel import product
from mlcore.distances.euclidean import pair_squared_distances
from mlcore.objectives.pair_sums import pair_forces, pair_products, pair_scatter
from mlcore.solvers.lbfgs import LBFGS
from mlcore.solvers.progress import Progress

_LOCAL_STEPS = 10


def maximise_least_distance(
    points: np.ndarray, pairs: np.ndarray, weights: np.ndarray, smoothing: float, progress: Progress
) -> np.ndarray:
    """Return a factor of the matrix. The smoothing is a share of the mean distance at the identity.

    Each iteration is a Frank-Wolfe step towards the gradient's leading eigenvector, whose eigenvalue also bounds
    the optimum, and then a few L-BFGS steps on the factor (Laue, ICML 2012).
    """
    dimension = points.shape[1]
    log_weights = np.log(weights / weights.mean())
    unit = float(pair_squared_distances(points, pairs).mean()) / dimension
    share = max(smoothing, 0.1)
    factor = np.eye(dimension) / np.sqrt(dimension)

    def soft_minimum(distances: np.ndarray) -> tuple[float, np.ndarray]:
        exponents = log_weights - distances / (share * unit)
        peak = exponents.max()
        shares = np.exp(exponents - peak)
        return -share * unit * float(peak + np.log(shares.mean())), np.where(shares > 1e-12, shares, 0) / shares.sum()

    def distances_under(G: np.ndarray) -> np.ndarray:
        embedded = product(points, G.T)
        return pair_products(embedded, embedded, pairs)

    def negated(G: np.ndarray) -> tuple[float, np.ndarray]:
        size = np.linalg.norm(G)
        embedded = product(points, G.T / size)
        value, shares = soft_minimum(pair_products(embedded, embedded, pairs))
        gradient = 2 * product(pair_forces(embedded, pairs, shares).T, points)
        return -value, (np.vdot(gradient, G) * G / size**2 - gradient) / size

    while progress.running:
        distances = distances_under(factor)
        value, shares = soft_minimum(distances)
        eigenvalues, vectors = np.linalg.eigh(pair_scatter(points, pairs, shares))
        progress.record(-value)
        if eigenvalues[-1] - shares @ distances <= progress.tol * abs(value):
            progress.converged = share <= smoothing
            share = max(share / 4, smoothing)
            continue
        towards = distances_under(vectors[:, -1:].T) - distances
        step = minimize_scalar(
            lambda t, at=distances, by=towards: -soft_minimum(at + t * by)[0], bounds=(0, 1), options={"xatol": 1e-7}
        ).x
        local = LBFGS(_thinned(np.vstack([np.sqrt(1 - step) * factor, np.sqrt(step) * vectors[:, -1]])))
        with Progress(_LOCAL_STEPS * len(progress.history), 0) as few:
            local.run(negated, few)
        factor = local.x / np.linalg.norm(local.x)
    return factor


def _thinned(factor: np.ndarray) -> np.ndarray:
    sizes, directions = np.linalg.eigh(factor @ factor.T)
    return directions[:, sizes > 1e-10 * sizes[-1]].T @ factor
