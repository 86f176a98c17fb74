"""tr(PA) − log det A + λ Σ|off-diagonal entries of A|, by the alternating direction method of multipliers."""

import numpy as np

from mlcore.objectives import LogDet
from mlcore.solvers.progress import Progress


def sparse_inverse(P: np.ndarray, sparsity: float, progress: Progress) -> np.ndarray:
    """Return A, with its zeros exact. scikit-learn's graphical lasso is not used: it fails on an ill-conditioned P."""
    sizes = np.sqrt(np.outer(np.diag(P), np.diag(P)))  # a unit diagonal suits one step size for all entries
    P, prices = P / sizes, sparsity * (1 - np.eye(len(P))) / sizes
    A, dual, step, offset = np.eye(len(P)), np.zeros_like(P), 2.0, np.log(np.diag(sizes)).sum()
    while progress.running:
        definite = LogDet().prox(A - dual - step * (P - np.eye(len(P))), step)
        earlier, target = A, definite + dual
        A = np.sign(target) * np.maximum(np.abs(target) - step * prices, 0)
        dual = target - A
        progress.record(
            np.vdot(P, definite) + np.vdot(prices, np.abs(definite)) - np.linalg.slogdet(definite)[1] + offset
        )
        apart, moved = (
            np.linalg.norm(definite - A) / np.linalg.norm(A),
            np.linalg.norm(A - earlier) / step / np.linalg.norm(P),
        )
        progress.converged = bool(max(apart, moved) <= progress.tol)
        change = 0.5 if apart > 3 * moved else 2.0 if moved > 3 * apart else 1.0
        step, dual = step * change, dual * change
    return A / sizes
