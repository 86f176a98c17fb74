"""Euclidean distances between embedded points."""

from collections.abc import Callable

import numpy as np

from mlcore._parallel import row_blocks

_CANCELLATION = 1e-6  # below this share of the squared norms, the product has lost ten digits
_CACHED = 2**16  # numbers, which fit in a core's cache


def pairwise_euclidean(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return all distances, accurate far from the origin too, and exactly 0 between equal rows."""
    if len(first) == 1 and second.size > _CACHED:  # centring would copy the whole gallery for one query
        blocks = row_blocks(len(second), _CACHED // second.shape[1])
        return np.sqrt(np.concatenate([squared_norms(second[rows] - first) for rows in blocks]))[None]
    return distances_to(second)(first)


def distances_to(second: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """`pairwise_euclidean` for many blocks of rows against one gallery, which is centred once."""
    centre = second.mean(axis=0)
    right = second - centre
    right_norms = squared_norms(right)

    def measure(first: np.ndarray) -> np.ndarray:
        left = first - centre
        left_norms = squared_norms(left)
        distances = left @ right.T
        for rows in row_blocks(len(left), 2**20 // max(len(right), 1)):
            block = distances[rows]
            norms = left_norms[rows, None] + right_norms
            block *= -2
            block += norms
            i, j = np.nonzero(block < _CANCELLATION * norms)
            for part in row_blocks(len(i), 2**20 // left.shape[1]):
                block[i[part], j[part]] = squared_norms(first[rows][i[part]] - second[j[part]])
        return np.sqrt(distances, out=distances)

    return measure


def squared_norms(points: np.ndarray) -> np.ndarray:
    """Return each row's squared length."""
    return np.einsum("ij,ij->i", points, points)


def pair_squared_distances(points: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return the squared distance of each pair of row numbers, without holding all the differences."""
    distances = np.empty(len(pairs))
    for part in row_blocks(len(pairs), 2**18 // points.shape[1]):
        distances[part] = squared_norms(points[pairs[part, 0]] - points[pairs[part, 1]])
    return distances


def unit_rows(points: np.ndarray) -> np.ndarray:
    """Scale rows to unit length. A row of zeros stays as it is."""
    lengths = np.sqrt(squared_norms(points))[:, None]
    return points / np.where(lengths > 0, lengths, 1)


def without_rounding(squares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Zero the squared distances that are only what rounding left of terms of these sizes."""
    return np.where(squares > 1e-13 * np.abs(sizes), squares, 0)
