"""One number for how well a metric agrees with any kind of supervision. It guides automatic choices."""

from collections.abc import Callable

import numpy as np
from scipy import sparse, stats

from mlcore._parallel import row_blocks
from mlcore._typing import Matrix
from mlcore.constraints import Chunklets, Constraints, Pairs, Relevance
from mlcore.constraints.chunklets import as_chunklets
from mlcore.constraints.labels import Classes, Targets
from mlcore.constraints.sampling import triplets_from_relevance
from mlcore.constraints.triplets import RelativeComparisons
from mlcore.distances.euclidean import pair_squared_distances
from mlcore.search import highest_scores, nearest_neighbors

_N_NEIGHBORS = 7
_MAX_QUERIES = 2000
_Lookup = Callable[[np.ndarray], np.ndarray]
_Scores = Callable[[Matrix, Matrix], np.ndarray]


def agreement(points: np.ndarray, supervision: Constraints, queries: np.ndarray | None = None) -> float:
    """Score an embedding from 0 to 1, higher being better. `queries` limits the rows whose neighbours count."""
    return _agreement(
        lambda pairs: pair_squared_distances(points, pairs),
        lambda rows: neighbors_of(points, rows, _N_NEIGHBORS),
        supervision,
        queries,
    )


def agreement_of_scores(
    X: Matrix, pairwise: _Scores, paired: _Scores, supervision: Constraints, queries: np.ndarray | None = None
) -> float:
    """The same for a metric that has no embedding."""

    def dissimilarity(pairs: np.ndarray) -> np.ndarray:
        return -np.concatenate([paired(X[pairs[part, 0]], X[pairs[part, 1]]) for part in row_blocks(len(pairs), 4096)])

    def neighbors(rows: np.ndarray) -> np.ndarray:
        found = highest_scores(pairwise, X, X[rows], k=min(_N_NEIGHBORS + 1, X.shape[0]))[1]
        itself_last = np.argsort(found == rows[:, None], axis=1, kind="stable")
        return np.take_along_axis(found, itself_last, axis=1)[:, :-1]

    return _agreement(dissimilarity, neighbors, supervision, queries)


def neighbors_of(points: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    """Return the nearest other rows of the rows `queries`.

    Rounding to float32 is faster, and makes the answer the same for data that differ by rounding alone.
    """
    rounded = points.astype(np.float32, copy=False)
    exclude = (np.arange(len(points)), queries)
    return nearest_neighbors(rounded, rounded[queries], k=min(k, len(points) - 1), exclude=exclude)[1]


def _agreement(dissimilarity: _Lookup, nearest: _Lookup, supervision: Constraints, queries: np.ndarray | None) -> float:
    if isinstance(supervision, Relevance):
        supervision = triplets_from_relevance(supervision, np.random.RandomState(0))
    if isinstance(supervision, Pairs):
        return _pair_agreement(dissimilarity, supervision)
    if isinstance(supervision, RelativeComparisons):
        near, far = map(dissimilarity, supervision._near_and_far())
        weights = supervision.weights if np.any(supervision.weights) else None
        return float(np.average((1 + np.sign(far - near)) / 2, weights=weights))
    if queries is None:
        queries = np.random.default_rng(0).permutation(supervision.n_samples)[:_MAX_QUERIES]
    neighbors = nearest(queries)
    if isinstance(supervision, Targets):
        spread = supervision.values.std(axis=0)
        values = supervision.values / np.where(spread > 0, spread, np.inf)
        return float(1 / (1 + np.mean((values[neighbors].mean(axis=1) - values[queries]) ** 2)))
    if isinstance(supervision, Classes):
        matches = supervision.codes[neighbors] == supervision.codes[queries, None]
    else:
        matches = _shared_membership(as_chunklets(supervision), queries, neighbors)
    return float(np.average(matches.mean(axis=0), weights=1 / np.arange(1, neighbors.shape[1] + 1)))


def _shared_membership(chunklets: Chunklets, queries: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    own = chunklets.memberships[queries]
    product = own.multiply if sparse.issparse(own) else own.__mul__
    return np.column_stack([product(chunklets.memberships[rows]).sum(axis=1) for rows in neighbors.T])


def _pair_agreement(dissimilarity: _Lookup, pairs: Pairs) -> float:
    """The area under the ROC curve, or the rank correlation with target distances moved onto [0, 1]."""
    indices, similar = pairs.indices, pairs.similar
    if similar is not None and len(set(similar)) < 2:  # random pairs stand in for the missing kind
        others = np.random.default_rng(0).integers(pairs.n_samples, size=indices.shape)
        indices = np.vstack([indices, others])
        similar = np.concatenate([similar, ~similar])
    ranks = stats.rankdata(dissimilarity(indices).astype(np.float32))
    if similar is None:
        targets = stats.rankdata(pairs.distances)
        if np.ptp(ranks) == 0 or np.ptp(targets) == 0:
            return 0.5
        return float(1 + np.corrcoef(ranks, targets)[0, 1]) / 2
    return float(0.5 + (ranks[~similar].mean() - ranks[similar].mean()) / len(ranks))
