"""Relative comparisons."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from mlcore.constraints.base import Constraints, check_amounts, check_row_numbers, select


class RelativeComparisons(Constraints):
    """Tuples of rows, each of which says that one pair of them is nearer than another."""

    # Where the two pairs stand in a tuple.
    _near: ClassVar[list[int]]
    _far: ClassVar[list[int]]

    def __init__(self, indices: ArrayLike, *, weights: ArrayLike | None = None, n_samples: int) -> None:
        super().__init__(n_samples)
        self.indices = check_row_numbers("indices", indices, n_samples, self._far[-1] + 1)
        self.weights = check_amounts("weights", weights, len(self.indices))

    @property
    def n_constraints(self) -> int:
        return len(self.indices)

    def _near_and_far(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs that are compared, of shape (m, 2) each."""
        return self.indices[:, self._near], self.indices[:, self._far]

    def _take(self, rows: np.ndarray) -> Self:
        indices, kept = self._renumber(self.indices, rows)
        return type(self)(indices, weights=select(self.weights, kept), n_samples=len(rows))

    def _contradictions(self, row_ids: np.ndarray) -> int:
        near, far = (np.sort(row_ids[pairs], axis=1) for pairs in self._near_and_far())
        return int(((far[:, 0] == far[:, 1]) | (near == far).all(axis=1)).sum())


class Triplets(RelativeComparisons):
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

    _near: ClassVar[list[int]] = [0, 1]
    _far: ClassVar[list[int]] = [0, 2]


class Quadruplets(RelativeComparisons):
    """Rows (a, b, c, d): a is nearer to b than c is to d.

    Parameters
    ----------
    indices : array of shape (m, 4)
        The row numbers of each quadruplet.
    weights : array of shape (m,), default=None
        How much each quadruplet counts. By default, all count equally.
    n_samples : int
        The number of rows in X.
    """

    _near: ClassVar[list[int]] = [0, 1]
    _far: ClassVar[list[int]] = [2, 3]
