"""Sparse counts of named things, such as words and calls."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy import sparse

from pipelines.media.extraction import Features


def count_features(counted: Iterable[Mapping[str, float]], if_empty: str) -> Features:
    """The columns are only a numbering: which of them matter is learned from training items."""
    column_of: dict[str, int] = {}
    counts: list[float] = []
    rows, failures, columns, starts = [], {}, [], [0]
    for row, own in enumerate(counted):
        if not own:
            failures[row] = if_empty
            continue
        rows.append(row)
        columns += [column_of.setdefault(name, len(column_of)) for name in own]
        counts += own.values()
        starts.append(len(columns))
    names = sorted(column_of)
    places = np.argsort(np.array([column_of[name] for name in names], dtype=int))
    matrix = sparse.csr_array((np.array(counts, np.float64), places[columns], starts), shape=(len(rows), len(names)))
    return Features(rows, matrix.sorted_indices(), [len(names)], failures, names)


def renumber(features: Features, known: Sequence[str]) -> tuple[sparse.csr_array, list[str]]:
    """Return the counts under the `known` names followed by the new ones, and that list of names."""
    if not sparse.issparse(features.vectors):
        return features.vectors, list(known)
    column_of = {name: column for column, name in enumerate(known)}
    places = np.array([column_of.setdefault(name, len(column_of)) for name in features.names])
    counts = features.vectors
    shape = (counts.shape[0], len(column_of))
    return sparse.csr_array((counts.data, places[counts.indices], counts.indptr), shape).sorted_indices(), list(
        column_of
    )


def with_width(counts: sparse.csr_array, width: int) -> sparse.csr_array:
    """Drop the columns beyond `width`, or add empty ones."""
    if counts.shape[1] >= width:
        return counts[:, :width] if counts.shape[1] > width else counts
    return sparse.csr_array((counts.data, counts.indices, counts.indptr), shape=(counts.shape[0], width))


def with_data(counts: sparse.csr_array, data: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((data, counts.indices, counts.indptr), shape=counts.shape)


def frequencies(counts: sparse.csr_array) -> np.ndarray:
    """How many rows have each column."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def inverse_frequencies(counts: sparse.csr_array) -> np.ndarray:
    return 1 + np.log((1 + counts.shape[0]) / (1 + frequencies(counts)))
