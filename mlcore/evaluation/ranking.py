"""Measures of rankings. Tied scores count as their mean over every order of the tie, so no order is favoured."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from mlcore._checks import check_number
from mlcore._compiling import compiled
from mlcore._parallel import row_blocks
from mlcore._typing import MatrixLike
from mlcore.evaluation.scoring import score_blocks, shared_codes

_NAMES = (
    "precision",
    "recall",
    "average_precision",
    "reciprocal_rank",
    "ndcg",
    "auc",
    "r_precision",
    "map_at_r",
    "recall_at_1",
)


def ranking_measures(relevance: ArrayLike, scores: ArrayLike, *, k: int | None = 10) -> dict[str, np.ndarray]:
    """Measure each query's ranking of the items.

    Parameters
    ----------
    relevance : array of shape (n_queries, n_items) or (n_items,)
        Grades. Any above 0 is relevant, and NDCG takes them as its gains.
    scores : array of shape (n_queries, n_items) or (n_items,)
        Higher ranks first. An item whose score is NaN takes no part.
    k : int or None, default=10
        The depth of precision, recall and NDCG. None is the whole list.

    Returns
    -------
    dict of arrays of shape (n_queries,)
        "precision", "recall", "average_precision", "reciprocal_rank", "ndcg", "auc", "r_precision", "map_at_r" and
        "recall_at_1". A query without a relevant item has NaN throughout, and one without an irrelevant item has it
        for "auc".
    """
    check_number("k", k, 1, whole=True, also=(None,))
    grades, values = np.atleast_2d(relevance), np.atleast_2d(scores)
    if grades.shape != values.shape or grades.ndim != 2:
        raise ValueError(
            f"relevance and scores must have one shape, of 1 or 2 axes; got {grades.shape}, {values.shape}."
        )
    table = np.empty((len(values), len(_NAMES)))
    for rows in row_blocks(len(values), 2**20 // max(values.shape[1], 1)):
        gains = np.array(grades[rows], np.float64, order="C")
        block = np.array(values[rows], np.float64, order="C")
        if not (np.isfinite(gains) & (gains >= 0)).all():
            raise ValueError("relevance must be finite and not negative.")
        _measure(gains, block, falling_order(block), k or 0, table[rows])
    return dict(zip(_NAMES, table.T, strict=True))


def falling_order(scores: np.ndarray) -> np.ndarray:
    """Return each row's indices from its highest score down, with NaN last.

    numpy's sort is several times slower with a NaN or with many ties, such as the zeros of a search by words. So it
    gets neither those nor the scores that tie for the lowest.
    """
    order = np.empty(scores.shape, np.intp)
    for own, values in zip(order, scores, strict=True):
        lowest = np.fmin.reduce(values, initial=np.inf)
        above = np.flatnonzero(values > lowest)
        rest = np.flatnonzero(values == lowest), np.flatnonzero(np.isnan(values))
        np.concatenate([above[np.argsort(-values[above])], *rest], out=own)
    return order


def retrieval_measures(
    X: MatrixLike,
    y: ArrayLike,
    X_query: MatrixLike | None = None,
    y_query: ArrayLike | None = None,
    *,
    metric: BaseEstimator | None = None,
    k: int | None = 10,
) -> dict[str, np.ndarray]:
    """`ranking_measures` of searching X for each query's class, a block of queries at a time.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features)
        The gallery.
    y : array of shape (n_samples,)
        Its classes. The rows of a query's class are relevant to it.
    X_query : array or sparse matrix of shape (n_queries, n_features), default=None
        The queries. By default, each row of X searches the others, leaving itself out. To judge a learned metric,
        give held-out rows as X and no queries: a gallery that the metric was fitted on flatters it.
    y_query : array of shape (n_queries,), default=None
        The classes of `X_query`.
    metric : estimator, default=None
        A fitted method. By default, the Euclidean distance.
    k : int or None, default=10
        The depth of precision, recall and NDCG. None is the whole list.
    """
    codes, query_codes = shared_codes(X, y, X_query, y_query)
    blocks = [
        ranking_measures(query_codes[rows, None] == codes, scores, k=k)
        for rows, scores in score_blocks(metric, X, X_query)
    ]
    return {name: np.concatenate([block[name] for block in blocks]) for name in _NAMES}


def precision_at_k(relevance: ArrayLike, scores: ArrayLike, k: int) -> float:
    """The share of the top k that is relevant, as a mean over the queries.

    Parameters
    ----------
    relevance : array of shape (n_queries, n_items) or (n_items,)
        Grades. Any above 0 is relevant.
    scores : array of shape (n_queries, n_items) or (n_items,)
        Higher ranks first. An item whose score is NaN takes no part.
    k : int
        The number of top items that count.
    """
    return _mean("precision", relevance, scores, k)


def recall_at_k(relevance: ArrayLike, scores: ArrayLike, k: int) -> float:
    """The share of the relevant items that is in the top k.

    Parameters
    ----------
    relevance : array of shape (n_queries, n_items) or (n_items,)
        Grades. Any above 0 is relevant.
    scores : array of shape (n_queries, n_items) or (n_items,)
        Higher ranks first. An item whose score is NaN takes no part.
    k : int
        The number of top items that count.
    """
    return _mean("recall", relevance, scores, k)


def mean_average_precision(relevance: ArrayLike, scores: ArrayLike) -> float:
    """The precision at each relevant item, averaged over them.

    Parameters
    ----------
    relevance : array of shape (n_queries, n_items) or (n_items,)
        Grades. Any above 0 is relevant.
    scores : array of shape (n_queries, n_items) or (n_items,)
        Higher ranks first. An item whose score is NaN takes no part.
    """
    return _mean("average_precision", relevance, scores, None)


def r_precision(relevance: ArrayLike, scores: ArrayLike) -> float:
    """The share of the top R that is relevant, where R is the query's number of relevant items.

    Parameters
    ----------
    relevance : array of shape (n_queries, n_items) or (n_items,)
        Grades. Any above 0 is relevant.
    scores : array of shape (n_queries, n_items) or (n_items,)
        Higher ranks first. An item whose score is NaN takes no part.
    """
    return _mean("r_precision", relevance, scores, None)


def map_at_r(relevance: ArrayLike, scores: ArrayLike) -> float:
    """The precision at each relevant item in the top R, summed and divided by R, the number of relevant items.

    Parameters
    ----------
    relevance : array of shape (n_queries, n_items) or (n_items,)
        Grades. Any above 0 is relevant.
    scores : array of shape (n_queries, n_items) or (n_items,)
        Higher ranks first. An item whose score is NaN takes no part.

    References
    ----------
    Musgrave, Belongie and Lim, "A metric learning reality check", ECCV 2020.
    """
    return _mean("map_at_r", relevance, scores, None)


def recall_at_1(relevance: ArrayLike, scores: ArrayLike) -> float:
    """The share of the queries whose first item is relevant.

    This is the sense that the name has in metric learning. It equals `precision_at_k` at 1, not `recall_at_k`.

    Parameters
    ----------
    relevance : array of shape (n_queries, n_items) or (n_items,)
        Grades. Any above 0 is relevant.
    scores : array of shape (n_queries, n_items) or (n_items,)
        Higher ranks first. An item whose score is NaN takes no part.
    """
    return _mean("recall_at_1", relevance, scores, None)


def mean_reciprocal_rank(relevance: ArrayLike, scores: ArrayLike) -> float:
    """1 over the rank of the first relevant item.

    Parameters
    ----------
    relevance : array of shape (n_queries, n_items) or (n_items,)
        Grades. Any above 0 is relevant.
    scores : array of shape (n_queries, n_items) or (n_items,)
        Higher ranks first. An item whose score is NaN takes no part.
    """
    return _mean("reciprocal_rank", relevance, scores, None)


def ndcg(relevance: ArrayLike, scores: ArrayLike, k: int | None = None) -> float:
    """The grades in the top k, discounted by log₂(rank + 1), as a share of the best ranking's.

    Parameters
    ----------
    relevance : array of shape (n_queries, n_items) or (n_items,)
        Grades, which serve as the gains.
    scores : array of shape (n_queries, n_items) or (n_items,)
        Higher ranks first. An item whose score is NaN takes no part.
    k : int, default=None
        The number of top items that count. By default, all.
    """
    return _mean("ndcg", relevance, scores, k)


def _mean(name: str, relevance: ArrayLike, scores: ArrayLike, k: int | None) -> float:
    values = ranking_measures(relevance, scores, k=k)[name]
    if np.isnan(values).all():
        raise ValueError("No query has a relevant item.")
    return float(np.nanmean(values))


@compiled()
def _measure(grades: np.ndarray, scores: np.ndarray, falling: np.ndarray, depth: int, out: np.ndarray) -> None:
    """The expectations follow McSherry and Najork, ECIR 2008."""
    gains, values = np.empty(scores.shape[1]), np.empty(scores.shape[1])  # in the order of the ranking
    ideal = np.empty(scores.shape[1])
    for query in range(len(scores)):
        n = n_relevant = 0
        for item in falling[query]:
            if np.isnan(scores[query, item]):  # NaN sorts last
                break
            gains[n] = grades[query, item]
            values[n] = scores[query, item]
            if gains[n] > 0:
                ideal[n_relevant] = gains[n]
                n_relevant += 1
            n += 1
        k = depth or n
        if n_relevant == 0:
            out[query] = np.nan
            continue
        hits = precisions = reciprocal = gained = inversions = 0.0
        hits_in_r = precisions_in_r = first_hit = 0.0
        start = found = 0
        while start < n:
            # The items from start to stop have one score. `tied` of them are relevant, and their grades sum to `gain`.
            stop = start
            tied = 0
            gain = 0.0
            while stop < n and values[stop] == values[start]:
                tied += gains[stop] > 0
                gain += gains[stop]
                stop += 1
            size = stop - start
            if tied:
                none_yet = 1.0 if found == 0 else 0.0
                for step in range(size):
                    rank = start + step + 1
                    precision_if_hit = tied / size * (found + 1 + step * (tied - 1) / max(size - 1, 1)) / rank
                    precisions += precision_if_hit
                    reciprocal += none_yet * tied / (size - step) / rank
                    none_yet *= max(1 - tied / (size - step), 0)
                    if rank <= k:
                        hits += tied / size
                        gained += gain / size / np.log2(rank + 1)
                    if rank <= n_relevant:
                        hits_in_r += tied / size
                        precisions_in_r += precision_if_hit
                    if rank == 1:
                        first_hit = tied / size
            inversions += tied * (start - found + (size - tied) / 2)
            start = stop
            found += tied
        ideal[:n_relevant].sort()
        ideal_gained = 0.0
        for rank in range(1, min(k, n_relevant) + 1):
            ideal_gained += ideal[n_relevant - rank] / np.log2(rank + 1)
        out[query, 0] = hits / k
        out[query, 1] = hits / n_relevant
        out[query, 2] = precisions / n_relevant
        out[query, 3] = reciprocal
        out[query, 4] = gained / ideal_gained
        out[query, 5] = 1 - inversions / (n_relevant * (n - n_relevant)) if n > n_relevant else np.nan
        out[query, 6] = hits_in_r / n_relevant
        out[query, 7] = precisions_in_r / n_relevant
        out[query, 8] = first_hit
