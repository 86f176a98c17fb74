"""What the kinds of constraint share: a size, slicing, and the checking of row numbers."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mlcore._checks import check_number


class Constraints(ABC):
    """Supervision about the rows of a data matrix.

    `constraints[rows]` keeps what concerns those rows alone and renumbers it to match `X[rows]`, so that
    scikit-learn's searches and cross-validation slice constraints along with X.
    """

    def __init__(self, n_samples: int) -> None:
        check_number("n_samples", n_samples, whole=True)
        self.n_samples = int(n_samples)

    @property
    def shape(self) -> tuple[int]:
        """`(n_samples,)`, whatever the number of constraints."""
        return (self.n_samples,)

    @property
    @abstractmethod
    def n_constraints(self) -> int:
        """The number of pairs, triplets, judgements, or rows in a chunklet."""

    def __len__(self) -> int:
        return self.n_samples

    def __getitem__(self, rows: ArrayLike | slice | tuple) -> Self:
        if isinstance(rows, tuple) and len(rows) == 2 and rows[1] is Ellipsis:
            rows = rows[0]  # scikit-learn writes constraints[rows, ...]
        kept = np.arange(self.n_samples)[rows]  # type: ignore[index]
        if kept.ndim != 1:
            raise TypeError("Index constraints with a slice, a mask or a list of row numbers.")
        return self._take(kept)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.n_constraints} on {self.n_samples} rows>"

    @abstractmethod
    def _take(self, rows: np.ndarray) -> Self: ...

    def _contradictions(self, row_ids: np.ndarray) -> int:
        """Count the constraints that ask rows with one id, which are identical, to be apart."""
        return 0

    def _renumber(self, indices: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the tuples that lie within `rows`, renumbered, and the mask that picks them."""
        position = np.full(self.n_samples, -1)
        position[rows[::-1]] = np.arange(len(rows))[::-1]  # a repeated row keeps its first position
        renumbered = position[indices]
        kept = (renumbered >= 0).all(axis=1)
        return renumbered[kept], kept


def check_row_numbers(name: str, values: ArrayLike, n_samples: int, width: int | None) -> np.ndarray:
    """Return row numbers of shape (m, width), or (m,) without a width."""
    array = np.asarray(values)
    tail = () if width is None else (width,)
    if array.size == 0:
        return np.empty((0, *tail), dtype=np.intp)
    if array.ndim != 1 + len(tail) or array.shape[1:] != tail:
        wanted = "(m,)" if width is None else f"(m, {width})"
        raise ValueError(f"{name} must be row numbers of shape {wanted}; got shape {array.shape}.")
    if array.dtype.kind not in "iuf" or not np.array_equal(array, np.floor(array)):
        raise ValueError(f"{name} must be whole row numbers; got other values, of type {array.dtype}.")
    outside = (array < 0) | (array >= n_samples)
    if outside.any():
        raise ValueError(f"{name} holds the index {array[outside][0]}, out of range for {n_samples} rows.")
    return array.astype(np.intp)


def check_amounts(name: str, values: ArrayLike | None, count: int) -> np.ndarray | None:
    """Return one finite, non-negative number for each constraint."""
    if values is None:
        return None
    array = np.array(values, dtype=np.float64)
    if array.shape != (count,):
        raise ValueError(f"{name} must have shape ({count},), one a constraint; got {array.shape}.")
    if not (np.isfinite(array) & (array >= 0)).all():
        raise ValueError(f"{name} must be finite and not negative.")
    return array


def select(values: np.ndarray | None, kept: np.ndarray) -> np.ndarray | None:
    """Mask an optional column."""
    return None if values is None else values[kept]
