"""tr(PA) − log det A + λ Σ|off-diagonal entries of A|, by the alternating direction method of multipliers."""

import numpy as np

from mlcore.objectives import LogDet
from mlcore.solvers.progress import Progress


def sparse_inverse(P: np.ndarray, sparsity: float, progress: Progress) -> np.ndarray:
    """Return A, with its zeros exact. scikit-learn's graphical lasso is not used: it fails on an ill-conditioned P."""
    sizes = np.sqrt(np.outer(np.diag(P), np.diag(P)))  # a unit diagonal suits one step size for all entries
    P = P / sizes
    prices = sparsity * (1 - np.eye(len(P))) / sizes
    offset = np.log(np.diag(sizes)).sum()
    A = np.eye(len(P))
    dual = np.zeros_like(P)
    step = 2.0
    while progress.running:
        definite = LogDet().prox(A - dual - step * (P - np.eye(len(P))), step)
        earlier = A
        target = definite + dual
        A = np.sign(target) * np.maximum(np.abs(target) - step * prices, 0)
        dual = target - A
        progress.record(
            np.vdot(P, definite) + np.vdot(prices, np.abs(definite)) - np.linalg.slogdet(definite)[1] + offset
        )
        primal_residual = np.linalg.norm(definite - A) / np.linalg.norm(A)
        dual_residual = np.linalg.norm(A - earlier) / step / np.linalg.norm(P)
        progress.converged = bool(max(primal_residual, dual_residual) <= progress.tol)
        if primal_residual > 3 * dual_residual:  # keep the two in balance
            step /= 2
            dual /= 2
        elif dual_residual > 3 * primal_residual:
            step *= 2
            dual *= 2
    return A / sizes
