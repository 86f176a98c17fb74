"""The fixed maps from which the adapter may start: the frozen embedding, centred, standardised or whitened."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mlcore._parallel import row_blocks
from mlcore._typing import Matrix
from mlcore.distances.euclidean import unit_rows
from mlcore.distances.frame import column_moments, fix_signs

_SHRINKAGES = (0.8, 0.5, 0.2)
_MOST_ENTRIES_KEPT = 2**25

Inputs = Callable[[np.ndarray], np.ndarray]  # from row numbers to the network's inputs


@dataclass(frozen=True, eq=False)
class Start:
    """x ↦ (x − mean)·scaling, scaled to unit length."""

    name: str
    mean: np.ndarray
    scaling: np.ndarray  # a weight for each column, or a matrix

    def apply(self, X: Matrix) -> np.ndarray:
        centred = (X.toarray() if sparse.issparse(X) else X) - self.mean
        return unit_rows(centred * self.scaling if self.scaling.ndim == 1 else centred @ self.scaling)

    def inputs(self, X: Matrix, rows: np.ndarray) -> np.ndarray:
        return self.apply(X[rows]).astype(np.float32)

    def inputs_for_training(self, X: Matrix) -> Inputs:
        """Made once for all rows if there is room, and otherwise batch by batch."""
        n_rows, n_columns = X.shape
        if n_rows * n_columns > _MOST_ENTRIES_KEPT:
            return lambda rows: self.inputs(X, rows)
        kept = np.empty(X.shape, np.float32)
        for block in row_blocks(n_rows, 2**20 // n_columns):
            kept[block] = self.apply(X[block])
        return lambda rows: kept[rows]


def frozen_start(n_features: int) -> Start:
    return Start("frozen", np.zeros(n_features), np.ones(n_features))


def plain_starts(X: Matrix) -> tuple[Start, Start]:
    """The two that need no supervision."""
    mean, spreads = column_moments(X)
    varies = spreads > 0
    return (
        Start("centred", mean, varies / (spreads.max() or 1)),
        Start("standardised", mean, varies / np.where(varies, spreads, 1)),
    )


def whitened_starts(X: Matrix, codes: np.ndarray, plain: Start) -> list[Start]:
    """A plain start, followed by whitening within the classes."""
    dense = X.toarray() if sparse.issparse(X) else X
    variances, directions = np.linalg.eigh(_scatter_within((dense - plain.mean) * plain.scaling, codes))
    starts = []
    if variances.mean() > 0:
        for shrinkage in _SHRINKAGES:
            shrunk = (1 - shrinkage) * np.maximum(variances, 0) + shrinkage * variances.mean()
            whitening = (directions / np.sqrt(shrunk)) @ directions.T
            starts.append(Start(f"whitened, shrinkage {shrinkage}", plain.mean, plain.scaling[:, None] * whitening))
    return starts


def principal_directions(start: Start, sample: Matrix, n_components: int | None) -> np.ndarray:
    """(n_features, n_components): the projection that best keeps the cosines that the start gives."""
    if n_components is None:
        return np.eye(sample.shape[1])
    inputs = start.apply(sample)
    return fix_signs(np.linalg.eigh(inputs.T @ inputs)[1].T[::-1][:n_components]).T


def _scatter_within(points: np.ndarray, codes: np.ndarray) -> np.ndarray:
    codes = np.unique(codes, return_inverse=True)[1]
    averaging = sparse.csr_array((1 / np.bincount(codes)[codes], (codes, np.arange(len(codes)))))
    points -= (averaging @ points)[codes]
    return points.T @ points / len(points)
