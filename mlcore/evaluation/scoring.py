"""The scores of queries against a gallery, a block of queries at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import check_array, check_consistent_length

from mlcore._parallel import row_blocks
from mlcore._typing import Matrix, MatrixLike
from mlcore.constraints.labels import encode_labels
from mlcore.distances.euclidean import pairwise_euclidean

_BLOCK_ENTRIES = 2**21


def shared_codes(X: MatrixLike, y: Any, X_query: MatrixLike | None, y_query: Any) -> tuple[np.ndarray, np.ndarray]:
    """Number the gallery's and the queries' labels alike. A label that the gallery lacks gets -1."""
    if (X_query is None) != (y_query is None):
        raise ValueError("The queries and their labels go together: give both or neither.")
    check_consistent_length(X, y)
    labels, codes = encode_labels(y)
    if X_query is None:
        return codes, codes
    check_consistent_length(X_query, y_query)
    places, (asked, asked_codes) = {label: place for place, label in enumerate(labels.tolist())}, encode_labels(y_query)
    return codes, np.array([places.get(label, -1) for label in asked.tolist()])[asked_codes]


def score_blocks(metric: Any, X: MatrixLike, X_query: MatrixLike | None) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield rows of the queries with their scores. Without any, X searches itself, a row's own being NaN."""
    embeds = hasattr(metric, "transform")
    gallery = _as_matrix(metric.transform(X) if embeds else X)
    queries = gallery if X_query is None else _as_matrix(metric.transform(X_query) if embeds else X_query)
    for rows in row_blocks(queries.shape[0], _BLOCK_ENTRIES // gallery.shape[0]):
        scores = (
            -_distances(queries[rows], gallery) if embeds or metric is None else metric._scores(queries[rows], gallery)
        )
        if X_query is None:
            scores[np.arange(len(scores)), np.arange(rows.start, rows.stop)] = np.nan
        yield rows, _restore_ties(scores)


def _as_matrix(X: MatrixLike) -> Matrix:
    return check_array(X, accept_sparse="csr", dtype=np.float64)


def _distances(queries: Matrix, gallery: Matrix) -> np.ndarray:
    if sparse.issparse(queries) or sparse.issparse(gallery):
        return euclidean_distances(queries, gallery)
    return cdist(queries, gallery) if gallery.shape[1] <= 16 else pairwise_euclidean(queries, gallery)


def _restore_ties(scores: np.ndarray) -> np.ndarray:
    """Round to 30 bits, so that distances which are equal but for rounding tie again."""
    fractions, exponents = np.frexp(scores)
    return np.ldexp(np.rint(fractions * 2**30), exponents - 30)
