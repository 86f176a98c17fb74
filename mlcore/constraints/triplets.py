"""Relative comparisons."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mlcore.constraints.base import Constraints, check_amounts, check_row_numbers, select


class Triplets(Constraints):
    """Rows (anchor, closer, farther): the anchor is nearer to the second than to the third.

    Parameters
    ----------
    indices : array of shape (m, 3)
        The row numbers of each triplet.
    weights : array of shape (m,), default=None
        How much each triplet counts. By default, all count equally.
    n_samples : int
        The number of rows in X.
    """

    def __init__(self, indices: ArrayLike, *, weights: ArrayLike | None = None, n_samples: int) -> None:
        super().__init__(n_samples)
        self.indices = check_row_numbers("indices", indices, n_samples, 3)
        self.weights = check_amounts("weights", weights, len(self.indices))

    @property
    def n_constraints(self) -> int:
        return len(self.indices)

    def _take(self, rows: np.ndarray) -> Self:
        indices, kept = self._renumber(self.indices, rows)
        return type(self)(indices, weights=select(self.weights, kept), n_samples=len(rows))

    def _contradictions(self, row_ids: np.ndarray) -> int:
        anchor, closer, farther = row_ids[self.indices].T
        return int(((anchor == farther) | (closer == farther)).sum())
