"""A table as ModernNCA's networks take it."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mlcore._parallel import row_blocks
from mlcore._typing import Matrix
from mlcore.constraints.labels import is_numeric
from mlcore.distances.frame import Chart, whole_chart

_LIMIT = 3.0  # deviations
_MOST_PLAIN_CLASSES = 30


def input_chart(X: Matrix, scale: str | None) -> tuple[Chart, np.ndarray]:
    """Return how to scale the columns, and those with more than two values, which are worth giving waves.

    Standardising would blow up a rare category, so two values are put 2 apart, as two equally common ones would be.
    """
    chart = whole_chart(X, scale)
    low, high = (np.ravel(_dense(bound)) for bound in (X.min(axis=0), X.max(axis=0)))
    has_more = np.zeros(X.shape[1], bool)
    for rows in row_blocks(X.shape[0], 2**20 // X.shape[1]):
        block = _dense(X[rows])
        has_more |= ((block != low) & (block != high)).any(axis=0)
    weights = np.where(low == high, 0, chart.weights)  # nothing can be learned of a constant column
    if scale == "standard":
        is_binary = ~has_more & (low < high)
        weights[is_binary] = 2 / (high - low)[is_binary]
    return replace(chart, weights=weights), np.flatnonzero(has_more)


def network_inputs(X: Matrix, chart: Chart, dtype: type) -> np.ndarray:
    """The scaled columns, with their tails bent towards a limit so that no value outweighs the rest."""
    inputs: np.ndarray = np.empty(X.shape, dtype)
    for rows in row_blocks(X.shape[0], 2**20 // X.shape[1]):
        scaled = chart(X[rows])
        inputs[rows] = scaled / np.hypot(1, scaled / _LIMIT)
    return inputs


def has_fractions(y: ArrayLike | None) -> bool:
    if not is_numeric(y):
        return False
    values = np.asarray(y, dtype=np.float64)
    return bool((values[np.isfinite(values)] % 1).any())


def looks_like_numbers(y: ArrayLike | None) -> bool:
    """Whether y holds quantities rather than the names or the codes of classes."""
    if not is_numeric(y) or not np.asarray(y).size:
        return False
    values = np.asarray(y, dtype=np.float64)
    distinct = np.unique(values)
    if has_fractions(distinct):
        return True
    counts_up = distinct[0] in (0, 1) and np.ptp(distinct) == len(distinct) - 1 and 2 * len(distinct) <= len(values)
    return len(distinct) > _MOST_PLAIN_CLASSES and not counts_up


def _dense(X: Matrix) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X
