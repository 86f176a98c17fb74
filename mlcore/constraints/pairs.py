"""Pairs of rows that are similar, dissimilar, or a given distance apart."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array

from mlcore._typing import Matrix, MatrixLike
from mlcore.constraints.base import Constraints, check_amounts, check_row_numbers, select


class Pairs(Constraints):
    """Pairs of rows that are similar, dissimilar, or a given distance apart.

    Parameters
    ----------
    indices : array of shape (m, 2)
        The row numbers of each pair.
    similar : array of shape (m,), default=None
        True for a similar pair and False for a dissimilar one; 1 and 0, or 1 and -1, are read likewise.
        Without `similar` and `distances`, every pair is similar.
    distances : array of shape (m,), default=None
        Target distances, not squared. With `similar` they are bounds: at most this far for a similar pair,
        at least this far for a dissimilar one.
    weights : array of shape (m,), default=None
        How much each pair counts. By default, all count equally.
    n_samples : int
        The number of rows in X.
    """

    def __init__(
        self,
        indices: ArrayLike,
        similar: ArrayLike | None = None,
        *,
        distances: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        n_samples: int,
    ) -> None:
        super().__init__(n_samples)
        self.indices = np.ascontiguousarray(check_row_numbers("indices", indices, n_samples, 2))
        count = len(self.indices)
        if similar is None and distances is None:
            similar = np.ones(count, dtype=bool)
        self.similar = None if similar is None else check_similar(similar, count)
        self.distances = check_amounts("distances", distances, count)
        self.weights = check_amounts("weights", weights, count)

    @classmethod
    def from_arrays(
        cls,
        A: MatrixLike,
        B: MatrixLike,
        similar: ArrayLike | None = None,
        *,
        distances: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> tuple[Matrix, Self]:
        """Return X and the pairs, where each row of A is paired with the same row of B.

        A dense row that is in several pairs stands in X once, so that methods can chain those pairs. The other
        arguments are the constructor's.
        """
        first, second = (check_array(rows, accept_sparse="csr", dtype=(np.float64, np.float32)) for rows in (A, B))
        if first.shape != second.shape:
            raise ValueError(f"A and B must have the same shape; got {first.shape} and {second.shape}.")
        if sparse.issparse(first) or sparse.issparse(second):
            X = sparse.vstack([sparse.csr_array(first), sparse.csr_array(second)], format="csr")
            rows = np.arange(X.shape[0])
        else:
            X, rows = np.unique(np.vstack([first, second]), axis=0, return_inverse=True)
        return X, cls(rows.reshape(2, -1).T, similar, distances=distances, weights=weights, n_samples=X.shape[0])

    @property
    def n_constraints(self) -> int:
        return len(self.indices)

    def _take(self, rows: np.ndarray) -> Self:
        indices, kept = self._renumber(self.indices, rows)
        return type(self)(
            indices,
            select(self.similar, kept),
            distances=select(self.distances, kept),
            weights=select(self.weights, kept),
            n_samples=len(rows),
        )

    def _contradictions(self, row_ids: np.ndarray) -> int:
        impossible = row_ids[self.indices[:, 0]] == row_ids[self.indices[:, 1]]
        if self.similar is not None:
            impossible &= ~self.similar
        if self.distances is not None:
            impossible &= self.distances > 0
        return int(impossible.sum())


def check_similar(similar: ArrayLike, count: int) -> np.ndarray:
    array = np.asarray(similar)
    if array.shape != (count,):
        raise ValueError(f"similar must have shape ({count},), one a pair; got {array.shape}.")
    values = set(array.tolist())
    if not (values <= {0, 1} or values <= {-1, 1}):
        raise ValueError("similar must hold True and False (or 1 and 0, or 1 and -1).")
    return array == 1
