"""Small problems, and their objectives written out plainly for cvxpy."""

import cvxpy as cp
import numpy as np

from mlcore import Pairs, Triplets

N, D = 36, 4


def labelled(seed=0, n=N, d=D):
    random, y = np.random.default_rng(seed), np.arange(n) % 3
    return random.normal(size=(n, d)) * np.linspace(0.5, 1.5, d) + random.normal(size=(3, d))[y], y


def some_pairs(y, count=70, seed=0):
    random = np.random.default_rng(seed)
    first = random.integers(len(y), size=count)
    indices = np.column_stack([first, (first + random.integers(1, len(y), size=count)) % len(y)])
    return Pairs(indices, y[first] == y[indices[:, 1]], weights=random.uniform(0.5, 1.5, count), n_samples=len(y))


def some_triplets(y, count=300, seed=0):
    indices = np.random.default_rng(seed).integers(len(y), size=(count, 3))
    anchor, closer, farther = y[indices].T
    return Triplets(
        indices[(anchor == closer) & (anchor != farther) & (indices[:, 0] != indices[:, 1])], n_samples=len(y)
    )


def squared(X, pairs, A):
    gaps = X[pairs[:, 0]] - X[pairs[:, 1]]
    return cp.sum(cp.multiply(gaps @ A, gaps), axis=1)


def variable(domain="psd", d=D):
    if domain == "diagonal":
        return cp.diag(cp.Variable(d, nonneg=True))
    return cp.Variable((d, d), PSD=True) if domain == "psd" else cp.Variable((d, d), symmetric=True)


def logdet_divergence(A):
    return cp.trace(A) - cp.log_det(A) - A.shape[0]


def assert_optimal(objective, found, A=None, limits=()):
    """`objective` builds a cvxpy expression from a matrix, be it the variable `A` or the constant `found`."""
    best = cp.Problem(cp.Minimize(objective(variable() if A is None else A)), list(limits)).solve("CLARABEL")
    reached = objective(cp.Constant(found)).value
    assert abs(reached - best) <= 1e-3 * abs(best), (reached, best)
