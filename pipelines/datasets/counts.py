"""Sparse counts of named things, such as words and calls."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import scipy

from pipelines.datasets.features import Features, Matrix


def count_features(counted: Iterable[Mapping[str, float]], if_empty: str) -> Features:
    """The columns are only a numbering: which of them matter is learned from training items."""
    column_of: dict[str, int] = {}
    counts: list[float] = []
    columns: list[int] = []
    rows, failures, starts = [], {}, [0]
    for row, item_counts in enumerate(counted):
        if not item_counts:
            failures[row] = if_empty
            continue
        rows.append(row)
        columns += [column_of.setdefault(name, len(column_of)) for name in item_counts]
        counts += item_counts.values()
        starts.append(len(columns))
    names = sorted(column_of)
    renumbered = np.argsort(np.array([column_of[name] for name in names], dtype=int))
    shape = (len(rows), len(names))
    matrix = scipy.sparse.csr_array((np.array(counts, np.float64), renumbered[columns], starts), shape=shape)
    return Features(rows, matrix.sorted_indices(), [len(names)], failures, names)


class Vocabulary:
    """The names of the columns that a model's counts have."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._column_of = {name: column for column, name in enumerate(names)}

    def renumber(self, features: Features) -> Features:
        """Return the same counts under the known names, followed by the new ones. Others pass through."""
        if not (scipy.sparse.issparse(features.vectors) and features.names):
            return features
        unknown = [name for name in features.names if name not in self._column_of]
        added = {name: column for column, name in enumerate(unknown, start=len(self._names))}
        columns = np.array([self._column_of.get(name, added.get(name)) for name in features.names])
        counts, names = features.vectors, self._names + unknown
        moved = scipy.sparse.csr_array(
            (counts.data, columns[counts.indices], counts.indptr), (counts.shape[0], len(names))
        )
        return replace(features, vectors=moved.sorted_indices(), names=names)


def with_width(counts: scipy.sparse.csr_array, width: int) -> scipy.sparse.csr_array:
    """Drop the columns beyond `width`, or add empty ones."""
    if counts.shape[1] == width:
        return counts
    if counts.shape[1] > width:
        return counts[:, :width]
    return scipy.sparse.csr_array((counts.data, counts.indices, counts.indptr), shape=(counts.shape[0], width))


def with_data(counts: scipy.sparse.csr_array, data: np.ndarray) -> scipy.sparse.csr_array:
    return scipy.sparse.csr_array((data, counts.indices, counts.indptr), shape=counts.shape)


def unit_length(rows: Matrix) -> Matrix:
    """Scale each row of a dense or a sparse matrix to a length of 1."""
    from sklearn.preprocessing import normalize

    return normalize(rows)


def frequencies(counts: scipy.sparse.csr_array) -> np.ndarray:
    """Return how many rows have each column."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def inverse_frequencies(counts: scipy.sparse.csr_array) -> np.ndarray:
    return 1 + np.log((1 + counts.shape[0]) / (1 + frequencies(counts)))


def tag_matrix(tag_lists: Sequence[Sequence[str]], vocabulary: Sequence[str]) -> scipy.sparse.csr_array:
    """Return a row for each item, with 1 under each of its tags."""
    column_of = {tag: column for column, tag in enumerate(vocabulary)}
    columns = np.array([column_of[tag] for tags in tag_lists for tag in tags], dtype=np.int64)
    starts = np.cumsum([0, *map(len, tag_lists)])
    return scipy.sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(tag_lists), len(vocabulary)))
