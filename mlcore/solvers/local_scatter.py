"""The scatter matrices of local Fisher discriminant analysis (Sugiyama, JMLR 2007)."""

import numpy as np

from mlcore._parallel import row_blocks
from mlcore.distances.euclidean import distances_to
from mlcore.search import nearest_neighbors


def local_scatters(points: np.ndarray, codes: np.ndarray, n_neighbors: int) -> tuple[np.ndarray, np.ndarray]:
    """Return ½ Σ Wᵢⱼ(xᵢ − xⱼ)(xᵢ − xⱼ)ᵀ within classes, and between them.

    With Aᵢⱼ the affinity of two of the m rows of a class, Wᵢⱼ is Aᵢⱼ/m within and Aᵢⱼ(1/n − 1/m) between. For rows of
    different classes it is 0 within and 1/n between.
    """
    n_rows = len(points)
    centred = points - points.mean(axis=0)
    within = np.zeros((points.shape[1],) * 2)
    between = centred.T @ centred  # all pairs at 1/n, from which those within each class are taken out below
    for code in np.flatnonzero(np.bincount(codes) > 1):
        members = points[codes == code]
        members = members - members.mean(axis=0)
        local = _affinity_scatter(members, n_neighbors)
        within += local / len(members)
        between += local * (1 / n_rows - 1 / len(members)) - members.T @ members * len(members) / n_rows
    return within, between


def _affinity_scatter(members: np.ndarray, n_neighbors: int) -> np.ndarray:
    """½ Σ Aᵢⱼ(xᵢ − xⱼ)(xᵢ − xⱼ)ᵀ, which is XᵀLX for the affinities' Laplacian L."""
    reach = nearest_neighbors(members, k=min(n_neighbors, len(members) - 1))[0][:, -1]
    distances = distances_to(members)
    scatter = np.zeros((members.shape[1],) * 2)
    for rows in row_blocks(len(members), 2**21 // len(members)):
        squares = distances(members[rows]) ** 2
        widths = np.outer(reach[rows], reach)  # 0 for a row among its own copies, which then has no affinities
        affinities = np.exp(-np.divide(squares, widths, out=np.full_like(squares, np.inf), where=widths > 0))
        scatter += members[rows].T @ (affinities.sum(axis=1)[:, None] * members[rows] - affinities @ members)
    return (scatter + scatter.T) / 2
