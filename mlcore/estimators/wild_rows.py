"""Rows so far from the rest that they alone would set the columns' scales, such as a row of −9999."""

import math

import numpy as np
from scipy import sparse

from mlcore._parallel import row_blocks
from mlcore._typing import Matrix

_WILD = 20  # times the span of the middle nine tenths: about 70 deviations of a normal distribution
_FEWEST_ROWS = 10
_ROWS_FOR_SPANS = 1000


def find_wild_rows(X: Matrix) -> np.ndarray:
    """Return the rows with a wild value, or of a wild length. At most a twentieth of all, the wildest, count."""
    if X.shape[0] < _FEWEST_ROWS:
        return np.arange(0)
    squares = X.multiply(X).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X, dtype=np.float64)
    n_trimmed = math.ceil(X.shape[0] / 20)
    usual_square = np.partition(squares, -1 - n_trimmed)[-1 - n_trimmed]
    wildness = np.sqrt(squares / (usual_square or np.inf))
    if not sparse.issparse(X):
        wildness = np.maximum(wildness, _spans_outside(X))
    wild = np.flatnonzero(wildness > _WILD)
    return np.sort(wild[np.argsort(-wildness[wild], kind="stable")[:n_trimmed]])


def clip_rows(X: Matrix, rows: np.ndarray) -> Matrix:
    """Return a copy of X in which these rows lie within the range of the others, in each column."""
    others = np.ones(X.shape[0], bool)
    others[rows] = False
    low, high = X[others].min(axis=0), X[others].max(axis=0)
    clipped = X.copy()
    if sparse.issparse(X):
        entries = np.flatnonzero((~others).repeat(np.diff(X.indptr)))
        low, high = (bound.toarray().ravel()[X.indices[entries]] for bound in (low, high))
        clipped.data[entries] = np.clip(X.data[entries], low, high)
    else:
        clipped[rows] = np.clip(X[rows], low, high)
    return clipped


def _spans_outside(X: np.ndarray) -> np.ndarray:
    """How far each row lies outside the middle nine tenths of a column, at most, in multiples of their span."""
    ordered = np.sort(X[:: math.ceil(len(X) / _ROWS_FOR_SPANS)], axis=0).astype(np.float64)
    n_trimmed, n_quarter = math.ceil(len(ordered) / 20), len(ordered) // 4
    low, high = ordered[n_trimmed], ordered[-1 - n_trimmed]
    # A column that is mostly one value has no usual span: its rare values are what it has to say.
    spans = np.where(ordered[n_quarter] < ordered[-1 - n_quarter], high - low, np.inf)
    doubtful = np.flatnonzero(np.maximum(low - X.min(axis=0), X.max(axis=0) - high) > _WILD * spans)
    outside = np.zeros(len(X))
    if len(doubtful):
        for rows in row_blocks(len(X), 2**20 // len(doubtful)):
            values = X[rows][:, doubtful]
            outside[rows] = (np.maximum(low[doubtful] - values, values - high[doubtful]) / spans[doubtful]).max(axis=1)
    return outside
