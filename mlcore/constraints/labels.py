"""Class labels, in the form that estimators receive them."""

import copy
from abc import abstractmethod
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from mlcore.constraints.base import Constraints


class RowLabels(Constraints):
    """Something known of every row. With a `pool_size`, rows are compared only within runs of about that length."""

    pool_size: int | None = None

    @property
    def n_constraints(self) -> int:
        return self.n_samples

    @property
    def pools(self) -> list[slice]:
        count = max(round(self.n_samples / self.pool_size), 1) if self.pool_size else 1
        edges = np.linspace(0, self.n_samples, count + 1).astype(int).tolist()
        return [slice(start, stop) for start, stop in pairwise(edges)]

    def shuffled(self, random: np.random.RandomState) -> np.ndarray:
        """A random order of the rows that keeps each in its pool."""
        return np.concatenate([pool.start + random.permutation(pool.stop - pool.start) for pool in self.pools])

    def _take(self, rows: np.ndarray) -> Self:
        taken = copy.copy(self)
        taken.n_samples = len(rows)
        taken._keep(rows)
        return taken

    @abstractmethod
    def _keep(self, rows: np.ndarray) -> None: ...


class Classes(RowLabels):
    """Every row's class, numbered from 0. Rows of one class are similar and all others dissimilar."""

    def __init__(self, codes: np.ndarray) -> None:
        super().__init__(len(codes))
        self.codes = codes

    def _keep(self, rows: np.ndarray) -> None:
        self.codes = np.unique(self.codes[rows], return_inverse=True)[1]

    def _contradictions(self, row_ids: np.ndarray) -> int:
        order = np.argsort(row_ids, kind="stable")
        ids, codes = row_ids[order], self.codes[order]
        return int(((ids[1:] == ids[:-1]) & (codes[1:] != codes[:-1])).sum())


class Targets(RowLabels):
    """Every row's numeric targets, as a matrix. `classes` names its columns where they stand for labels."""

    def __init__(self, values: np.ndarray, *, flat: bool = False, classes: np.ndarray | None = None) -> None:
        super().__init__(len(values))
        self.values = values
        self.flat = flat
        self.classes = classes

    def _keep(self, rows: np.ndarray) -> None:
        self.values = self.values[rows]

    def _contradictions(self, row_ids: np.ndarray) -> int:
        # Repeated measurements of a number differ as a matter of course; labels should not.
        if not np.array_equal(self.values, self.values.round()):
            return 0
        codes = np.unique(self.values, axis=0, return_inverse=True)[1]
        return Classes(codes)._contradictions(row_ids)


def encode_labels(y: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct labels, sorted where they can be, and each row's index among them."""
    if has_several_labels(y):
        raise ValueError(
            "y should be a 1d array of one label a row, but has several. "
            "Pass them as constraints=Chunklets.from_tags(y), to a method that takes Chunklets."
        )
    labels = column_or_1d(y, warn=True)
    if labels.dtype.kind in "fO" and any(map(is_missing, labels.tolist())):
        raise ValueError(
            "y contains NaN, infinity or a missing label. Every label value is a class: "
            "give partial supervision through constraints=."
        )
    try:
        return np.unique(labels, return_inverse=True)
    except TypeError:  # labels of several types have no order
        code_of: dict[object, int] = {}
        codes = np.array([code_of.setdefault(label, len(code_of)) for label in labels])
        return labels[np.unique(codes, return_index=True)[1]], codes


def has_several_labels(y: object) -> bool:
    """Recognise a list or a set of labels for each row, and a matrix of indicators."""
    shape: tuple[int, ...] = getattr(y, "shape", ())
    if len(shape) == 2:
        return shape[1] > 1
    if not (isinstance(y, list | tuple) or getattr(y, "dtype", None) == np.dtype(object)):
        return False
    is_nested = isinstance(y, list | tuple)  # in an array of objects, a tuple is a label
    kinds = (list, np.ndarray, tuple) if is_nested else (list, np.ndarray)
    return any(
        isinstance(labels, set) or (isinstance(labels, kinds) and not (is_nested and len(labels) == 1))
        for labels in y  # type: ignore[attr-defined]
    )


def is_numeric(y: object) -> bool:
    """Whether y is a vector or a matrix of numbers."""
    values = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)  # rows may differ in length
    return values.dtype.kind in "biuf" or all(isinstance(value, int | float | np.number) for value in values.flat)


def is_missing(label: object) -> bool:
    """Recognise None, NaN, infinity and pandas' NA."""
    if isinstance(label, float | np.floating):
        return not np.isfinite(label)
    return label is None or type(label).__name__ in ("NAType", "NaTType")
