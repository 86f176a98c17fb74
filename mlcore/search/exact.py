"""Exact search: a matrix product a tile, and a running list of each query's best."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from mlcore._checks import check_number
from mlcore._compiling import compiled
from mlcore._parallel import map_blocks, row_blocks
from mlcore._typing import Matrix

_QUERY_BLOCK = 256
_GALLERY_BLOCK = 1024  # a float32 tile fits a core's own cache
_SPARE_CANDIDATES = 4  # the product's rounding can swap near-ties at the cut
_SMALL_GALLERY = 2**21  # numbers
_NO_GROUPS = np.empty(0, dtype=np.intp)


def nearest_neighbors(
    gallery: ArrayLike,
    queries: ArrayLike | None = None,
    *,
    k: int = 1,
    exclude: tuple[ArrayLike, ArrayLike] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Find each query's `k` nearest gallery rows by Euclidean distance.

    Parameters
    ----------
    gallery : array of shape (n, d)
        The rows to search.
    queries : array of shape (m, d), default=None
        The rows to search for. By default the gallery itself, where no row is its own neighbour.
    k : int, default=1
        The number of neighbours of each query.
    exclude : (array of shape (n,), array of shape (m,)), default=None
        Integer groups of the gallery's rows and of the queries. No query is answered from its own group.

    Returns
    -------
    distances, indices : arrays of shape (m, k)
        Nearest first; of rows at one distance, the lowest first. Where `exclude` leaves fewer than `k`
        rows, the rest are infinity and -1. The search runs in float32 if both inputs are float32.
    """
    stored = _check_points(gallery, "gallery")
    asked = stored if queries is None else _check_points(queries, "")
    if asked.shape[1] != stored.shape[1]:
        raise ValueError(f"The queries have {asked.shape[1]} columns and the gallery has {stored.shape[1]}.")
    check_number("k", k, 1, len(stored) - 1 if queries is None else len(stored), whole=True)
    if exclude is not None:
        groups = [np.ascontiguousarray(values, dtype=np.intp) for values in exclude]
        if [values.shape for values in groups] != [(len(stored),), (len(asked),)]:
            raise ValueError("exclude needs one group for each gallery row, and one for each query.")
        gallery_groups, query_groups = groups
    elif queries is None:
        gallery_groups = query_groups = np.arange(len(stored))
    else:
        gallery_groups = query_groups = _NO_GROUPS
    dtype = np.result_type(stored, asked)
    stored, asked = np.ascontiguousarray(stored, dtype), np.ascontiguousarray(asked, dtype)
    if len(asked) == 1 and not len(query_groups) and stored.size <= _SMALL_GALLERY:
        return _search_for_one(stored, asked[0], k)
    return _search(stored, asked, k, gallery_groups, query_groups)


def highest_scores(
    score: Callable[[Matrix, Matrix], np.ndarray], gallery: Matrix, queries: Matrix, *, k: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Find each query's `k` best gallery rows under any similarity, such as a metric's `pairwise_scores`.

    Parameters
    ----------
    score : callable
        Given some queries and the gallery, it returns their matrix of scores. Higher is closer.
    gallery : array or sparse matrix of shape (n, d)
        The rows to search.
    queries : array or sparse matrix of shape (m, d)
        The rows to search for.
    k : int, default=1
        The number of rows to find for each query.

    Returns
    -------
    scores, indices : arrays of shape (m, k)
        Highest first; of rows with one score, the lowest first.
    """
    check_number("k", k, 1, gallery.shape[0], whole=True)
    costs = np.full((queries.shape[0], k), np.inf)
    indices = np.full(costs.shape, -1, dtype=np.intp)
    for rows in row_blocks(len(costs), 4 * _QUERY_BLOCK):
        for part in row_blocks(gallery.shape[0], 4 * _GALLERY_BLOCK):
            tile = np.ascontiguousarray(score(queries[rows], gallery[part]), dtype=np.float64)
            offsets = np.zeros(tile.shape[1])
            _keep_best(tile, offsets, part.start, _NO_GROUPS, _NO_GROUPS, costs[rows], indices[rows])
    return -costs, indices


def best_of_candidates(
    queries: np.ndarray, gallery: np.ndarray, found: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Measure each query's candidates exactly, and keep the k nearest. A candidate of −1 is none."""
    distances = _distances_to(queries, gallery, found)
    indices = found.copy()
    _sort_candidates(distances, indices)
    return distances[:, :k].copy(), indices[:, :k].copy()


def _check_points(points: ArrayLike, name: str) -> np.ndarray:
    """`check_array` takes longer than a small search, of which a fit makes hundreds, so a sound array skips it."""
    floats = (np.float64, np.float32)
    is_matrix = type(points) is np.ndarray and points.ndim == 2 and points.size > 0 and points.dtype in floats
    if is_matrix:
        array = np.asarray(points)
        if math.isfinite(array.min()) and math.isfinite(array.max()):
            return array
    return check_array(points, dtype=floats, input_name=name)


def _search_for_one(gallery: np.ndarray, query: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """With no compiled loop, since loading the first takes far longer than this."""
    distances = np.sqrt(np.square(gallery - query, dtype=np.float64).sum(axis=1))
    nearest = np.argsort(distances, kind="stable")[:k]
    return distances[None, nearest], nearest[None]


def _search(
    gallery: np.ndarray, queries: np.ndarray, k: int, gallery_groups: np.ndarray, query_groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    # Far from the origin, ‖g‖²/2 − q·g would cancel away the digits that tell neighbours apart.
    centre = gallery.mean(axis=0, dtype=np.float64).astype(gallery.dtype)
    centred = gallery - centre
    half_norms = 0.5 * np.einsum("ij,ij->i", centred, centred)
    n_candidates = min(k + _SPARE_CANDIDATES, len(gallery))
    distances = np.empty((len(queries), k))
    indices = np.empty((len(queries), k), dtype=np.intp)

    def search_block(rows: slice) -> None:
        block = queries[rows] - centre
        costs = np.full((len(block), n_candidates), np.inf, dtype=gallery.dtype)
        found = np.full(costs.shape, -1, dtype=np.intp)
        for part in row_blocks(len(gallery), _GALLERY_BLOCK):
            tile = block @ centred[part].T
            _keep_best(tile, half_norms[part], part.start, gallery_groups, query_groups[rows], costs, found)
        distances[rows], indices[rows] = best_of_candidates(queries[rows], gallery, found, k)

    map_blocks(search_block, len(queries), _QUERY_BLOCK)
    return distances, indices


@compiled()
def _keep_best(
    tile: np.ndarray,
    offsets: np.ndarray,
    first_row: int,
    gallery_groups: np.ndarray,
    query_groups: np.ndarray,
    costs: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Merge the costs `offsets - tile` into each query's sorted list of the lowest."""
    last = costs.shape[1] - 1
    for query in range(len(tile)):
        worst = costs[query, last]
        for start in range(0, tile.shape[1], 64):
            products = tile[query, start : start + 64]
            shifts = offsets[start : start + 64]
            any_better = False  # this test vectorises, and most runs fail it
            for j in range(len(products)):
                any_better |= shifts[j] - products[j] < worst
            if not any_better:
                continue
            for j in range(len(products)):
                cost = shifts[j] - products[j]
                row = first_row + start + j
                if not cost < worst or (len(query_groups) and gallery_groups[row] == query_groups[query]):
                    continue
                rank = last
                while rank > 0 and costs[query, rank - 1] > cost:
                    costs[query, rank] = costs[query, rank - 1]
                    indices[query, rank] = indices[query, rank - 1]
                    rank -= 1
                costs[query, rank] = cost
                indices[query, rank] = row
                worst = costs[query, last]


@compiled()
def _sort_candidates(distances: np.ndarray, indices: np.ndarray) -> None:
    """Sort each query's candidates by distance and then by row. They come nearly sorted, which suits insertion."""
    for query in range(len(distances)):
        for unsorted in range(1, distances.shape[1]):
            distance, row = distances[query, unsorted], indices[query, unsorted]
            rank = unsorted
            while rank > 0 and (distance, row) < (distances[query, rank - 1], indices[query, rank - 1]):
                distances[query, rank] = distances[query, rank - 1]
                indices[query, rank] = indices[query, rank - 1]
                rank -= 1
            distances[query, rank] = distance
            indices[query, rank] = row


@compiled(fastmath={"reassoc", "contract"})
def _distances_to(queries: np.ndarray, gallery: np.ndarray, found: np.ndarray) -> np.ndarray:
    distances = np.empty(found.shape)
    for query in range(len(found)):
        for candidate in range(found.shape[1]):
            row = found[query, candidate]
            total = 0.0
            for j in range(queries.shape[1]):
                total += np.float64(queries[query, j] - gallery[row, j]) ** 2
            distances[query, candidate] = np.sqrt(total) if row >= 0 else np.inf
    return distances
