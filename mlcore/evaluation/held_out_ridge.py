"""Each row's labels as all the other rows would give them, by kernel ridge regression.

Leaving a group of rows out has a closed form: with K the kernel plus the ridge, the group's residuals are
(K⁻¹)_gg⁻¹ (K⁻¹Y)_g. So one factorisation judges every row.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from mlcore._parallel import map_blocks
from mlcore._typing import Matrix
from mlcore.distances.frame import column_moments

_MOST_ROWS = 5000  # in one kernel matrix
_ROWS_TO_CHOOSE, _LABELS_TO_CHOOSE = 1000, 50
_SCALINGS = ("cosine", "uniform", "standard")
_MOST_DEVIATIONS = 2.5
_SHARPNESSES = (2.0, 0.5, 6.0)  # over the mean squared distance
_RIDGES = (1.0, 3.0, 0.3, 10.0, 0.1, 30.0)


class _Kernel(NamedTuple):
    scaling: str
    sharpness: float
    ridge: float


def held_out_estimates(X: Matrix, Y: Matrix, groups: np.ndarray) -> np.ndarray:
    """Return an estimate of each row of the indicators Y, made without its group."""
    Y = sparse.csr_array(Y, dtype=np.float64)
    spreads = np.sqrt(column_moments(X)[1])
    weights = 1 / np.where(spreads > 0, spreads, np.inf)
    some = np.sort(np.random.default_rng(0).permutation(X.shape[0])[:_ROWS_TO_CHOOSE])
    commonest = np.argsort(-Y.sum(axis=0), kind="stable")[:_LABELS_TO_CHOOSE]
    kernel = _choose(X[some], Y[some][:, commonest].toarray(), groups[some], weights)
    estimates = np.empty(Y.shape, np.float32)
    for rows in _regions(_scaled(X, weights) if kernel.scaling == "standard" else X, np.arange(X.shape[0])):
        matrix = np.exp(-kernel.sharpness * _squared_distances(X[rows], kernel.scaling, weights)) + 1
        matrix[np.diag_indices(len(rows))] += kernel.ridge
        upper = scipy.linalg.cholesky(matrix.T, overwrite_a=True, check_finite=False)
        root = scipy.linalg.lapack.dtrtri(upper, overwrite_c=True)[0]
        estimates[rows] = _without_own_group(root, Y[rows].toarray(), groups[rows])
    return estimates


def _choose(X: Matrix, Y: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> _Kernel:
    """The one with the least held-out error. The more labels are wrong, the higher its ridge."""
    squares = {scaling: _squared_distances(X, scaling, weights) for scaling in _SCALINGS}
    shapes = list(product(_SCALINGS, _SHARPNESSES))

    def try_ridges(block: slice) -> dict[_Kernel, float]:
        scaling, sharpness = shapes[block.start]
        values, vectors = np.linalg.eigh(np.exp(-sharpness * squares[scaling]) + 1)  # the 1 gives an intercept
        errors = {}
        for ridge in _RIDGES:
            estimates = _without_own_group(vectors / np.sqrt(np.maximum(values, 0) + ridge), Y, groups)
            errors[_Kernel(scaling, sharpness, ridge)] = ((estimates - Y) ** 2).sum()
        return errors

    errors = {kernel: error for own in map_blocks(try_ridges, len(shapes), 1) for kernel, error in own.items()}
    return min(errors, key=lambda kernel: round(errors[kernel], 6))


def _without_own_group(root: np.ndarray, Y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """K⁻¹ is root·rootᵀ."""
    coefficients = root @ (root.T @ Y)
    residuals = coefficients / np.einsum("ij,ij->i", root, root)[:, None]
    for group in np.flatnonzero(np.bincount(groups) > 1):
        rows = np.flatnonzero(groups == group)
        residuals[rows] = np.linalg.solve(root[rows] @ root[rows].T, coefficients[rows])
    return Y - residuals


def _squared_distances(X: Matrix, scaling: str, weights: np.ndarray) -> np.ndarray:
    """As multiples of their mean."""
    rows = _scaled(X, weights) if scaling == "standard" else X.astype(np.float64)
    if sparse.issparse(rows):
        products = (rows @ rows.T).toarray()
    else:
        rows = rows - rows.mean(axis=0)
        products = rows @ rows.T
    if scaling == "cosine":
        lengths = np.sqrt(products.diagonal())
        lengths[lengths == 0] = 1
        products /= lengths
        products /= lengths[:, None]
    own = products.diagonal().copy()
    products *= -2
    products += own
    products += own[:, None]
    return np.maximum(products, 0, out=products) / (products.mean() or 1)


def _scaled(X: Matrix, weights: np.ndarray) -> Matrix:
    """Standardised, and clipped, or a rare value would set its row apart from all others."""
    if sparse.issparse(X):
        return (X @ sparse.diags_array(weights)).minimum(_MOST_DEVIATIONS).maximum(-_MOST_DEVIATIONS)
    return np.clip((X - X.mean(axis=0)) * weights, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)


def _regions(X: Matrix, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Cut the rows across their widest direction, until each part is small enough."""
    if len(rows) <= _MOST_ROWS:
        yield rows
        return
    sample = X[rows[:: math.ceil(len(rows) / _ROWS_TO_CHOOSE)]]
    sample = sample.toarray() if sparse.issparse(sample) else sample
    direction = randomized_svd(sample - sample.mean(axis=0), 1, random_state=0)[2][0]
    for half in np.array_split(rows[np.argsort(X[rows] @ direction, kind="stable")], 2):
        yield from _regions(X, np.sort(half))
