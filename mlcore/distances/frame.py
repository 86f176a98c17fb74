"""The coordinates that solvers work in: dense, centred, of unit scale, and no wider than the data's rank."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from mlcore._limits import require_room
from mlcore._parallel import row_blocks
from mlcore._storable import storable
from mlcore._typing import Matrix

SCALES = ("auto", "uniform", "standard", None)
_LARGEST_EXACT_RANK = 2500
_TRUNCATED_RANK = 1024


@storable("Chart")
@dataclass(frozen=True, eq=False)
class Chart:
    """Brings new rows into a frame: `((X[:, columns] - mean) * weights) @ basis`."""

    columns: np.ndarray
    mean: np.ndarray
    weights: np.ndarray
    basis: np.ndarray | None

    def __call__(self, X: Matrix) -> np.ndarray:
        parts = []
        for rows in _blocks_of(X):
            points = _dense_scaled(X[rows][:, self.columns], self.mean, self.weights)
            parts.append(points if self.basis is None else points @ self.basis)
        return np.concatenate(parts)

    def times(self, factor: float) -> "Chart":
        return replace(self, weights=self.weights * factor)

    def lift(self, factor: np.ndarray, n_features: int) -> np.ndarray:
        """Turn a linear map of the points into the same map of X's own columns."""
        lifted = np.zeros((len(factor), n_features))
        lifted[:, self.columns] = (factor if self.basis is None else factor @ self.basis.T) * self.weights
        return lifted


@dataclass(frozen=True)
class Frame:
    """The training rows as `chart` maps them."""

    points: np.ndarray
    n_features: int
    chart: Chart

    def rounded(self, dtype: type) -> "Frame":
        """The frame with its points in `dtype`."""
        return replace(self, points=self.points.astype(dtype, copy=False))

    def lift(self, factor: np.ndarray) -> np.ndarray:
        return self.chart.lift(factor, self.n_features)

    def turned(self, directions: np.ndarray) -> "Frame":
        """The frame of `points @ directions`."""
        basis = directions if self.chart.basis is None else self.chart.basis @ directions
        return Frame(self.points @ directions, self.n_features, replace(self.chart, basis=basis))

    def narrowed(self, count: int | None) -> "Frame":
        """The frame of at most `count` leading principal directions."""
        if count is None or self.points.shape[1] <= count:
            return self
        vectors = np.linalg.eigh(self.points.T @ self.points)[1]
        return self.turned(fix_signs(vectors.T[::-1][:count]).T)


def build_frame(X: Matrix, scale: str | None, *, rotate: bool = True) -> Frame:
    """Centre and scale X and, if it is wide and `rotate` allows, move to the span of its rows.

    "uniform" divides all columns by one number and "standard" each by its own deviation; both drop constant
    columns. None leaves the units alone. Nothing is lost unless X has more than 2,500 rows and columns,
    when its 1,024 leading principal directions are kept.
    """
    mean, deviation = column_moments(X)
    if not deviation.any():
        raise ValueError("All rows of X are identical, so there is no distance to learn.")
    columns = np.arange(X.shape[1]) if scale is None else np.flatnonzero(deviation)
    mean, deviation = mean[columns], deviation[columns]
    weights = np.ones(len(columns))
    if scale is not None:
        weights /= deviation if scale == "standard" else np.sqrt(np.mean(deviation**2))
    kept = X if len(columns) == X.shape[1] else X[:, columns]
    if not rotate or len(columns) <= min(X.shape[0], _LARGEST_EXACT_RANK):
        advice = "Use fewer rows or columns, or KernelITML, which keeps wide data sparse"
        require_room(len(columns), len(columns), "A matrix over the columns", advice)
        require_room(X.shape[0], len(columns), "A dense copy of X", advice)
        return Frame(_dense_scaled(kept, mean, weights), X.shape[1], Chart(columns, mean, weights, None))

    exact = X.shape[0] <= _LARGEST_EXACT_RANK
    rank = X.shape[0] if exact else _TRUNCATED_RANK
    require_room(max(kept.shape), rank, "The basis of the rows' span", "Use KernelITML, whose basis is small")
    if sparse.issparse(kept):
        scaled = kept @ sparse.diags_array(weights)
        offset = mean * weights  # a sparse matrix cannot be centred in place
    else:
        scaled = _dense_scaled(kept, mean, weights)
        offset = np.zeros(len(columns))
    basis = _span_of_rows(scaled, offset) if exact else leading_directions(scaled, offset, _TRUNCATED_RANK)
    return Frame(scaled @ basis - offset @ basis, X.shape[1], Chart(columns, mean, weights, basis))


def whole_chart(X: Matrix, scale: str | None) -> Chart:
    """Centre and scale as `build_frame` does, but keep every column."""
    mean, deviation = column_moments(X)
    spreads = np.ones(X.shape[1])
    varies = deviation > 0
    if scale is not None and deviation.any():
        spreads[:] = np.sqrt(np.mean(deviation[varies] ** 2))
    if scale == "standard":
        spreads[varies] = deviation[varies]
    return Chart(np.arange(X.shape[1]), mean, 1 / spreads, None)


def column_means(X: Matrix) -> np.ndarray:
    """Return the means in float64, whatever X's type."""
    return np.asarray(X.sum(axis=0, dtype=np.float64)).ravel() / X.shape[0]


def column_moments(X: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Return means and deviations. A column that varies by rounding alone has deviation 0."""
    mean = column_means(X)
    if sparse.issparse(X):
        n_zeros = X.shape[0] - np.bincount(X.indices, minlength=X.shape[1])
        squares = np.bincount(X.indices, (X.data - mean[X.indices]) ** 2, X.shape[1]) + n_zeros * mean**2
        low, high = X.min(axis=0).toarray().ravel(), X.max(axis=0).toarray().ravel()
    else:
        squares = sum(((X[rows] - mean) ** 2).sum(axis=0) for rows in _blocks_of(X))
        low, high = X.min(axis=0), X.max(axis=0)
    varies = high - low > 4 * np.finfo(X.dtype).eps * np.abs(high)
    return mean, np.sqrt(squares / X.shape[0]) * varies


def _blocks_of(X: Matrix) -> list[slice]:
    return row_blocks(X.shape[0], 2**20 // X.shape[1])


def _dense_scaled(X: Matrix, mean: np.ndarray, weights: np.ndarray) -> np.ndarray:
    points = np.empty(X.shape)
    for rows in _blocks_of(X):
        block = X[rows].toarray() if sparse.issparse(X) else X[rows]
        points[rows] = (block - mean) * weights
    return points


def _span_of_rows(scaled: Matrix, offset: np.ndarray) -> np.ndarray:
    gram = scaled @ scaled.T
    if sparse.issparse(gram):
        gram = gram.toarray()
    along_offset = scaled @ offset
    gram += offset @ offset - along_offset[:, None] - along_offset
    eigenvalues, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(eigenvalues > 1e-11 * eigenvalues[-1])[::-1]
    mixtures = fix_signs(vectors[:, kept].T).T / np.sqrt(eigenvalues[kept])
    return scaled.T @ mixtures - np.outer(offset, mixtures.sum(axis=0))


def leading_directions(scaled: Matrix, offset: np.ndarray, count: int) -> np.ndarray:
    """The leading subspace of `scaled - offset`. scikit-learn's randomized SVD cannot centre a sparse matrix."""
    sketch = np.random.default_rng(0).standard_normal((scaled.shape[0], count))
    for _ in range(4):
        directions = scaled.T @ sketch - np.outer(offset, sketch.sum(axis=0))
        basis = linalg.qr(directions, mode="economic", overwrite_a=True)[0]
        sketch = scaled @ basis - offset @ basis
    return basis


def fix_signs(rows: np.ndarray) -> np.ndarray:
    """Flip rows so that each one's largest entry is positive: eigensolvers leave the sign to chance."""
    largest = rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)]
    return rows * np.where(largest < 0, -1, 1)[:, None]
