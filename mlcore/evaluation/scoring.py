"""The scores of queries against a gallery, a block of queries at a time."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import check_array, check_consistent_length

from mlcore._checks import embeds_both_sides
from mlcore._parallel import row_blocks
from mlcore._typing import Matrix, MatrixLike
from mlcore.constraints.labels import encode_labels
from mlcore.distances.euclidean import distances_to
from mlcore.search import nearest_neighbors

_BLOCK_ENTRIES = 2**21
_FEWEST_TO_SHORTLIST = 4000
_SPARE_FOR_TIES = 16


def shared_codes(
    X: MatrixLike, y: ArrayLike, X_query: MatrixLike | None, y_query: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    """Number the gallery's and the queries' labels alike. A label that the gallery lacks gets -1."""
    if (X_query is None) != (y_query is None):
        raise ValueError("The queries and their labels go together: give both or neither.")
    check_consistent_length(X, y)
    labels, codes = encode_labels(y)
    if X_query is None:
        return codes, codes
    check_consistent_length(X_query, y_query)
    code_of = {label: code for code, label in enumerate(labels.tolist())}
    query_labels, query_codes = encode_labels(y_query)
    return codes, np.array([code_of.get(label, -1) for label in query_labels.tolist()])[query_codes]


def score_blocks(
    metric: BaseEstimator | None, X: MatrixLike, X_query: MatrixLike | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield rows of the queries with their scores. Without any, X searches itself, a row's own being NaN."""
    metric, gallery, queries = _prepared(metric, X, X_query)
    n_queries = gallery.shape[0] if queries is None else queries.shape[0]
    return _full_blocks(metric, gallery, queries, np.arange(n_queries))


def best_score_blocks(
    metric: BaseEstimator | None, X: MatrixLike, X_query: MatrixLike | None, k: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield rows of the queries, their scores, and the gallery rows scored: at least all that tie with the k best."""
    metric, gallery, queries = _prepared(metric, X, X_query)
    remaining = np.arange(gallery.shape[0] if queries is None else queries.shape[0])
    dense = not (sparse.issparse(gallery) or sparse.issparse(queries))
    if metric is None and dense and len(gallery) > _FEWEST_TO_SHORTLIST + 2 * k:
        distances, found = nearest_neighbors(gallery, queries, k=k + _SPARE_FOR_TIES)
        scores = _restore_ties(-distances)
        settled = np.flatnonzero(scores[:, -1] < scores[:, k - 1])
        for part in row_blocks(len(settled), 1024):
            yield settled[part], scores[settled[part]], found[settled[part]]
        remaining = np.setdiff1d(remaining, settled)
        if len(remaining) == 0:
            return
    for rows, scores in _full_blocks(metric, gallery, queries, remaining):
        yield rows, scores, np.broadcast_to(np.arange(scores.shape[1]), scores.shape)


def _prepared(
    metric: BaseEstimator | None, X: MatrixLike, X_query: MatrixLike | None
) -> tuple[BaseEstimator | None, Matrix, Matrix | None]:
    """An embedding is applied here, which leaves the Euclidean distance: a metric of None."""
    if metric is not None and embeds_both_sides(metric):
        X = metric.transform(X)
        if X_query is not None:
            X_query = metric.transform(X_query)
        metric = None
    gallery = check_array(X, accept_sparse="csr", dtype=float)
    queries = None if X_query is None else check_array(X_query, accept_sparse="csr", dtype=float)
    return metric, gallery, queries


def _full_blocks(
    metric: BaseEstimator | None, gallery: Matrix, queries: Matrix | None, chosen: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    asked = gallery if queries is None else queries
    if metric is None:
        distances = _measure_against(gallery, asked)
    for part in row_blocks(len(chosen), _BLOCK_ENTRIES // gallery.shape[0]):
        rows = chosen[part]
        scores = -distances(asked[rows]) if metric is None else metric._scores(asked[rows], gallery)
        if queries is None:
            scores[np.arange(len(rows)), rows] = np.nan
        yield rows, _restore_ties(scores)


def _measure_against(gallery: Matrix, queries: Matrix) -> Callable[[Matrix], np.ndarray]:
    if sparse.issparse(queries) or sparse.issparse(gallery):
        return partial(euclidean_distances, Y=gallery)
    return partial(cdist, XB=gallery) if gallery.shape[1] <= 16 else distances_to(gallery)


def _restore_ties(scores: np.ndarray) -> np.ndarray:
    """Round to 30 bits, so that distances which are equal but for rounding tie again."""
    fractions, exponents = np.frexp(scores)
    return np.ldexp(np.rint(fractions * 2**30), exponents - 30)
