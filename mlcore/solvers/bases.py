"""The directions that SCML weighs: each tells rows apart in one region, or for a few triplets."""

import math

import numpy as np

from mlcore.constraints import Chunklets
from mlcore.distances.euclidean import squared_norms, unit_rows
from mlcore.solvers.scatter import Scatter, discriminant_directions

_NEAREST_OF_A_CLASS = (10, 20, 50)
_MOST_CLASSES = 20  # the nearest ones make a region
_SHRINKAGE = 0.3
_MOST_ROWS = 10_000


def local_discriminants(points: np.ndarray, codes: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    """About `count` unit rows: Fisher's directions among each class's nearest rows to the centres of k-means."""
    from sklearn.cluster import KMeans

    some = random.permutation(len(points))[:_MOST_ROWS]
    points, codes = points[some].astype(np.float64), np.unique(codes[some], return_inverse=True)[1]
    n_directions = max(min(codes.max(), _MOST_CLASSES - 1, points.shape[1]), 1)
    n_regions = min(math.ceil(count / n_directions / len(_NEAREST_OF_A_CLASS)), len(np.unique(points, axis=0)))
    regions = {}  # on a small table, several centres have the same rows
    for centre in KMeans(n_regions, n_init=1, max_iter=20, random_state=random).fit(points).cluster_centers_:
        by_distance = np.argsort(squared_norms(points - centre).astype(np.float32), kind="stable")
        nearest_classes = list(dict.fromkeys(codes[by_distance].tolist()))[:_MOST_CLASSES]
        for size in _NEAREST_OF_A_CLASS:
            rows = np.concatenate([by_distance[codes[by_distance] == code][:size] for code in nearest_classes])
            regions[np.sort(rows).tobytes()] = rows
    basis = [_fisher_directions(points[rows], codes[rows])[:n_directions] for rows in regions.values()]
    return unit_rows(np.vstack(basis))


def triplet_directions(
    points: np.ndarray, triplets: np.ndarray, count: int, random: np.random.RandomState
) -> np.ndarray:
    """`count` unit rows: those along which random sets of triplets hold best."""
    size = min(max(points.shape[1], 10), len(triplets))
    basis: list[np.ndarray] = []
    while len(basis) < count:
        anchors, closer, farther = points[triplets[random.choice(len(triplets), size, replace=False)].T]
        near, far = (anchors - closer).astype(np.float64), (anchors - farther).astype(np.float64)
        gains, directions = np.linalg.eigh(far.T @ far - near.T @ near)
        basis.extend(directions.T[::-1][: max(np.count_nonzero(gains > 0.1 * gains[-1]), 1)])
    return np.array(basis[:count])


def _fisher_directions(points: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Best first. They lie in the span of the rows, which for wide data is far smaller than that of the columns."""
    centred = points - points.mean(axis=0)
    span = np.linalg.qr(centred.T)[0]
    scatter = Scatter(centred @ span, Chunklets(codes).memberships)
    _, directions = discriminant_directions(scatter.shrunk(scatter.shrinkage_terms(_SHRINKAGE)), scatter.between())
    return directions @ span.T
