"""The weights with which known photos vote for a query's tags: those of kernel ridge regression.

Unlike a plain vote, this lets a burst of near-identical photos count about once. A higher ridge trusts each photo's
tags less.
"""

from __future__ import annotations

import numpy as np
import scipy

N_NEIGHBORS = 80
_TREND_RIDGE = 3.0  # times the variance of the points


class WholeGalleryVote:
    """The kernel is exp(−d²/b), where b is `reach` times the mean d² between the gallery's points.

    Where those are too few or too alike to tell that mean by, `spread` gives it.
    """

    def __init__(self, points: np.ndarray, reach: float, ridge: float, spread: float | None = None) -> None:
        self._mean, self._reach = points.mean(axis=0), reach
        self._unit = np.float32(np.sqrt(reach * (spread or mean_squared_distance(points))) or 1)
        self._points = (points - self._mean) / self._unit
        kernel = self._kernel(self._points)
        kernel[np.diag_indices(len(points))] += ridge
        self._factor = scipy.linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)

    def weights(self, queries: np.ndarray) -> np.ndarray:
        """Return each entry's weight in each query's vote."""
        kernel = self._kernel((queries - self._mean) / self._unit)
        return scipy.linalg.cho_solve(self._factor, kernel.T, overwrite_b=True, check_finite=False).T

    def weights_without_self(self, entries: np.ndarray) -> np.ndarray:
        """Return the weights in the votes for some of the entries themselves, each as if it had been left out."""
        own = np.arange(len(entries)), entries
        unit_vectors = np.zeros((len(entries), len(self._points)), self._points.dtype)
        unit_vectors[own] = 1
        inverse = scipy.linalg.cho_solve(self._factor, unit_vectors.T, check_finite=False).T
        return unit_vectors - inverse / inverse[own][:, None]

    def weights_for_stranger(self) -> np.ndarray:
        """Return the weights in the vote for a query that lies at the mean distance from every entry."""
        kernel = np.full(len(self._points), np.exp(-1 / self._reach), self._points.dtype)
        return scipy.linalg.cho_solve(self._factor, kernel, check_finite=False)

    def _kernel(self, scaled: np.ndarray) -> np.ndarray:
        exponents = (2 * scaled) @ self._points.T
        exponents -= np.einsum("ij,ij->i", scaled, scaled)[:, None]
        exponents -= np.einsum("ij,ij->i", self._points, self._points)
        return np.exp(np.clip(exponents, -40, 0, out=exponents), out=exponents)  # smaller numbers slow float32 down


def mean_squared_distance(points: np.ndarray) -> float:
    return 2 * points.var(axis=0).sum()


def linear_trend(points: np.ndarray, tags: scipy.sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return the points' mean, and the slopes of a ridge regression from the centred points to the tags.

    The nearest entries alone are too few to show a faint tag, which a direction through all the points does.
    """
    mean = points.mean(axis=0)
    centred = points - mean
    scatter = (centred.T @ centred).astype(float)
    scatter[np.diag_indices(len(scatter))] += _TREND_RIDGE * np.trace(scatter) / len(points) + 1e-12
    return mean, np.linalg.solve(scatter, (tags.T @ centred).T)


def local_weights(
    points: np.ndarray, queries: np.ndarray, neighbors: np.ndarray, ridge: float
) -> scipy.sparse.csr_array:
    """Return (queries, entries), weighting only each query's `neighbors`, by their mean squared distance."""
    offsets = points[neighbors] - queries[:, None]
    products = offsets @ offsets.transpose(0, 2, 1)
    bandwidth = np.einsum("qkk->q", products) / offsets.shape[1]
    products /= np.where(bandwidth > 0, bandwidth, 1)[:, None, None]
    to_query = np.einsum("qkk->qk", products)
    kernel = np.exp(2 * products - to_query[:, :, None] - to_query[:, None, :])
    kernel += ridge * np.eye(offsets.shape[1], dtype=kernel.dtype)
    weights = np.linalg.solve(kernel, np.exp(-to_query)[..., None])[..., 0].astype(np.float64)
    starts = np.arange(len(queries) + 1) * neighbors.shape[1]
    return scipy.sparse.csr_array((weights.ravel(), neighbors.ravel(), starts), shape=(len(queries), len(points)))
