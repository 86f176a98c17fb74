"""Maps that scikit-learn fits to some landmarks, held as plain arrays and extended to new rows."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from mlcore._parallel import row_blocks
from mlcore._storable import storable
from mlcore.distances.euclidean import pairwise_euclidean
from mlcore.distances.frame import fix_signs
from mlcore.search import nearest_neighbors

_MAJORIZATIONS = 100


@storable("Manifold")
@dataclass(frozen=True, eq=False)
class Manifold:
    """`coordinates` holds the landmarks' embedding or, for kernel PCA and Isomap, the dual coefficients."""

    method: str
    landmarks: np.ndarray
    coordinates: np.ndarray
    n_neighbors: int
    extras: dict[str, Any]

    @classmethod
    def fit(cls, method: str, landmarks: np.ndarray, rank: int, k: int, gamma: float | None, seed: int) -> "Manifold":
        coordinates, extras = _FITS[method](landmarks, rank, k, gamma, seed)
        return cls(method, landmarks, fix_signs(coordinates.T).T, k, extras)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        extend = _EXTENSIONS[self.method]
        return np.concatenate([extend(self, points[rows]) for rows in row_blocks(len(points), 256)])

    def neighbors(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return nearest_neighbors(self.landmarks, points, k=self.n_neighbors)

    def from_kernel(self, values: np.ndarray) -> np.ndarray:
        centred = values - self.extras["kernel_means"]
        return (centred - centred.mean(axis=1, keepdims=True)) @ self.coordinates


def _dual_form(gram: np.ndarray, rank: int) -> tuple[np.ndarray, dict[str, Any]]:
    from sklearn.decomposition import KernelPCA

    found = KernelPCA(rank, kernel="precomputed", eigen_solver="dense").fit(gram)
    return _dual_coefficients(found.eigenvalues_, found.eigenvectors_), {"kernel_means": gram.mean(axis=0)}


def _dual_coefficients(eigenvalues: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Scale the eigenvectors, largest first. Dividing by infinity zeroes those of a negligible eigenvalue."""
    kept = eigenvalues > 1e-10 * eigenvalues[0]
    return vectors / np.sqrt(np.where(kept, eigenvalues, np.inf))


def _fit_kernel_pca(points: np.ndarray, rank: int, k: int, gamma: float | None, seed: int) -> tuple[np.ndarray, dict]:
    squares = pairwise_euclidean(points, points) ** 2
    gamma = gamma or 1 / squares.mean()
    coefficients, extras = _dual_form(np.exp(-gamma * squares), rank)
    return coefficients, extras | {"gamma": gamma}


def _fit_isomap(points: np.ndarray, rank: int, k: int, gamma: float | None, seed: int) -> tuple[np.ndarray, dict]:
    from sklearn import manifold

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it joins a graph's separate parts by their nearest rows, and says so
        geodesics = manifold.Isomap(n_neighbors=k, n_components=1, eigen_solver="dense").fit(points).dist_matrix_
    gram = -(geodesics**2) / 2
    means = gram.mean(axis=0)
    # Geodesics are not quite Euclidean, and KernelPCA refuses the negative eigenvalues that this brings.
    eigenvalues, vectors = np.linalg.eigh(gram - means - means[:, None] + means.mean())
    coefficients = _dual_coefficients(eigenvalues[::-1][:rank], vectors[:, ::-1][:, :rank])
    return coefficients, {"kernel_means": means, "geodesics": geodesics}


def _fit_mds(points: np.ndarray, rank: int, k: int, gamma: float | None, seed: int) -> tuple[np.ndarray, dict]:
    from sklearn import manifold
    from sklearn.decomposition import PCA

    classical = PCA(min(rank, *points.shape), svd_solver="full").fit_transform(points)
    start = np.pad(classical, ((0, 0), (0, rank - classical.shape[1])))
    distances = pairwise_euclidean(points, points)
    coordinates, _ = manifold.smacof(distances, n_components=rank, init=start, n_init=1, max_iter=50, eps=1e-4)
    return coordinates, {}


def _fit_lle(points: np.ndarray, rank: int, k: int, gamma: float | None, seed: int) -> tuple[np.ndarray, dict]:
    from sklearn import manifold

    rank = min(rank, points.shape[1])
    coordinates, _ = manifold.locally_linear_embedding(points, n_neighbors=k, n_components=rank, eigen_solver="dense")
    return coordinates, {}


def _fit_eigenmaps(points: np.ndarray, rank: int, k: int, gamma: float | None, seed: int) -> tuple[np.ndarray, dict]:
    from sklearn import manifold

    distances, neighbors = nearest_neighbors(points, k=k)
    graph = np.zeros((len(points), len(points)))
    np.put_along_axis(graph, neighbors, 0.5, axis=1)
    graph += graph.T + 1e-6 * (1 - np.eye(len(points)))  # faint links join any separate parts
    vectors = manifold.spectral_embedding(graph, n_components=min(rank, max(len(points) - 3, 1)), random_state=seed)
    degrees = graph.sum(axis=1)[:, None]
    eigenvalues = (vectors * (graph @ vectors)).sum(axis=0) / (degrees * vectors**2).sum(axis=0)
    return vectors, {"eigenvalues": eigenvalues, "radii": distances[:, -1]}


def _extend_by_kernel(fitted: Manifold, points: np.ndarray) -> np.ndarray:
    return fitted.from_kernel(np.exp(-fitted.extras["gamma"] * pairwise_euclidean(points, fitted.landmarks) ** 2))


def _extend_by_geodesics(fitted: Manifold, points: np.ndarray) -> np.ndarray:
    distances, neighbors = fitted.neighbors(points)
    geodesics = (fitted.extras["geodesics"][neighbors] + distances[:, :, None]).min(axis=1)
    return fitted.from_kernel(-(geodesics**2) / 2)


def _extend_by_stress(fitted: Manifold, points: np.ndarray) -> np.ndarray:
    """Minimise each new row's stress against the fixed landmarks, by majorization from the nearest."""
    wanted = pairwise_euclidean(points, fitted.landmarks)
    anchors = fitted.coordinates
    embedded = anchors[wanted.argmin(axis=1)]
    for _ in range(_MAJORIZATIONS):
        present = cdist(embedded, anchors) if anchors.shape[1] < 8 else pairwise_euclidean(embedded, anchors)
        ratios = np.divide(wanted, present, out=np.zeros_like(wanted), where=present > 0)
        embedded = anchors.mean(axis=0) + (ratios.sum(axis=1)[:, None] * embedded - ratios @ anchors) / len(anchors)
    return _keep_landmarks(fitted, points, embedded)


def _extend_by_reconstruction(fitted: Manifold, points: np.ndarray) -> np.ndarray:
    neighbors = fitted.neighbors(points)[1]
    gaps = fitted.landmarks[neighbors] - points[:, None]
    gram = gaps @ gaps.transpose(0, 2, 1)
    sizes = np.trace(gram, axis1=1, axis2=2)
    gram += 1e-3 * np.where(sizes > 0, sizes, 1)[:, None, None] * np.eye(gram.shape[1])
    weights = np.linalg.solve(gram, np.ones((*neighbors.shape, 1)))
    return _keep_landmarks(fitted, points, (weights * fitted.coordinates[neighbors]).sum(axis=1) / weights.sum(axis=1))


def _extend_by_nystrom(fitted: Manifold, points: np.ndarray) -> np.ndarray:
    """Bengio, Paiement and Vincent, NIPS 2003: the eigenvector's equation, read at the new row's own edges."""
    edges = np.where(pairwise_euclidean(points, fitted.landmarks) <= fitted.extras["radii"], 0.5, 0.0)
    edges[np.arange(len(points))[:, None], fitted.neighbors(points)[1]] += 0.5
    averages = edges @ fitted.coordinates / edges.sum(axis=1, keepdims=True)
    return _keep_landmarks(fitted, points, averages / np.maximum(fitted.extras["eigenvalues"], 0.1))


def _keep_landmarks(fitted: Manifold, points: np.ndarray, embedded: np.ndarray) -> np.ndarray:
    distances, nearest = nearest_neighbors(fitted.landmarks, points)
    return np.where(distances == 0, fitted.coordinates[nearest[:, 0]], embedded)


_FITS = {
    "mds": _fit_mds,
    "kernel_pca": _fit_kernel_pca,
    "isomap": _fit_isomap,
    "lle": _fit_lle,
    "eigenmaps": _fit_eigenmaps,
}
_EXTENSIONS = {
    "mds": _extend_by_stress,
    "kernel_pca": _extend_by_kernel,
    "isomap": _extend_by_geodesics,
    "lle": _extend_by_reconstruction,
    "eigenmaps": _extend_by_nystrom,
}
MANIFOLDS = tuple(_FITS)
