"""Class labels, in the form that estimators receive them."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import column_or_1d

from mlcore.constraints.base import Constraints


class Classes(Constraints):
    """Every row's class, numbered from 0. Rows of one class are similar and all others dissimilar."""

    def __init__(self, codes: np.ndarray) -> None:
        super().__init__(len(codes))
        self.codes = codes

    @property
    def n_constraints(self) -> int:
        return self.n_samples

    def _take(self, rows: np.ndarray) -> Self:
        return type(self)(np.unique(self.codes[rows], return_inverse=True)[1])

    def _contradictions(self, row_ids: np.ndarray) -> int:
        order = np.argsort(row_ids, kind="stable")
        ids, codes = row_ids[order], self.codes[order]
        return int(((ids[1:] == ids[:-1]) & (codes[1:] != codes[:-1])).sum())


class Targets(Constraints):
    """Every row's numeric targets, as a matrix. `classes` names its columns where they stand for labels."""

    def __init__(self, values: np.ndarray, *, flat: bool = False, classes: np.ndarray | None = None) -> None:
        super().__init__(len(values))
        self.values, self.flat, self.classes = values, flat, classes

    @property
    def n_constraints(self) -> int:
        return self.n_samples

    def _take(self, rows: np.ndarray) -> Self:
        return type(self)(self.values[rows], flat=self.flat, classes=self.classes)

    def _contradictions(self, row_ids: np.ndarray) -> int:
        # Repeated measurements of a number differ as a matter of course; labels should not.
        whole = np.array_equal(self.values, self.values.round())
        return Classes(np.unique(self.values, axis=0, return_inverse=True)[1])._contradictions(row_ids) if whole else 0


def encode_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct labels, sorted where they can be, and each row's place among them."""
    labels = column_or_1d(y, warn=True)
    if labels.dtype.kind in "fO" and any(map(is_missing, labels.tolist())):
        raise ValueError(
            "y contains NaN, infinity or a missing label. Every label value is a class: "
            "give partial supervision through constraints=."
        )
    try:
        return np.unique(labels, return_inverse=True)
    except TypeError:  # labels of several types have no order
        places: dict[Any, int] = {}
        codes = np.array([places.setdefault(label, len(places)) for label in labels])
        return labels[np.unique(codes, return_index=True)[1]], codes


def is_missing(label: Any) -> bool:
    """Recognise None, NaN, infinity and pandas' NA."""
    if isinstance(label, float | np.floating):
        return not np.isfinite(label)
    return label is None or type(label).__name__ in ("NAType", "NaTType")
