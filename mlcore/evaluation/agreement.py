"""One number for how well an embedding agrees with any kind of supervision. It guides automatic choices."""

import numpy as np
from scipy import sparse, stats

from mlcore.constraints import Chunklets, Constraints, Pairs, Triplets
from mlcore.constraints.chunklets import as_chunklets
from mlcore.constraints.labels import Classes
from mlcore.distances.euclidean import pair_squared_distances
from mlcore.search import nearest_neighbors

_N_NEIGHBORS = 7
_MAX_QUERIES = 2000


def agreement(points: np.ndarray, supervision: Constraints, queries: np.ndarray | None = None) -> float:
    """Score from 0 to 1, higher being better. `queries` limits the rows whose neighbours are judged."""
    if isinstance(supervision, Pairs):
        return _pair_agreement(points, supervision)
    if isinstance(supervision, Triplets):
        near, far = (pair_squared_distances(points, supervision.indices[:, [0, side]]) for side in (1, 2))
        return float(np.average((1 + np.sign(far - near)) / 2, weights=supervision.weights))
    if queries is None:
        queries = np.random.default_rng(0).permutation(len(points))[:_MAX_QUERIES]
    neighbors = neighbors_of(points, queries, _N_NEIGHBORS)
    if isinstance(supervision, Classes):
        matches = supervision.codes[neighbors] == supervision.codes[queries, None]
    else:
        matches = _shared_membership(as_chunklets(supervision), queries, neighbors)
    return float(np.average(matches.mean(axis=0), weights=1 / np.arange(1, neighbors.shape[1] + 1)))


def neighbors_of(points: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    """Return the nearest other rows of the rows `queries`.

    Rounding to float32 is faster, and makes the answer the same for data that differ by rounding alone.
    """
    rounded = points.astype(np.float32, copy=False)
    exclude = (np.arange(len(points)), queries)
    return nearest_neighbors(rounded, rounded[queries], k=min(k, len(points) - 1), exclude=exclude)[1]


def _shared_membership(chunklets: Chunklets, queries: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    own = chunklets.memberships[queries]
    product = own.multiply if sparse.issparse(own) else own.__mul__
    return np.column_stack([product(chunklets.memberships[rows]).sum(axis=1) for rows in neighbors.T])


def _pair_agreement(points: np.ndarray, pairs: Pairs) -> float:
    """The area under the ROC curve, or the rank correlation with target distances moved onto [0, 1]."""
    ranks = stats.rankdata(pair_squared_distances(points, pairs.indices).astype(np.float32))
    if pairs.similar is None:
        targets = stats.rankdata(pairs.distances)
        return float(1 + np.corrcoef(ranks, targets)[0, 1]) / 2 if np.ptp(ranks) * np.ptp(targets) else 0.5
    if pairs.similar.all() or not pairs.similar.any():
        # With one kind of pair, random pairs stand in for the other.
        others = np.random.default_rng(0).integers(len(points), size=pairs.indices.shape)
        similar = np.concatenate([pairs.similar, ~pairs.similar])
        return _pair_agreement(points, Pairs(np.vstack([pairs.indices, others]), similar, n_samples=len(points)))
    return float(0.5 + (ranks[~pairs.similar].mean() - ranks[pairs.similar].mean()) / len(ranks))
