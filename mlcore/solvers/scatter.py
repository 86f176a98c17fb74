"""Scatter within and between chunklets, and the directions that tell chunklets apart."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg, sparse

from mlcore._parallel import own_threads, product
from mlcore._typing import Matrix

_SHRINKAGE_IF_SINGULAR = 1e-6


class Scatter:
    """Second moments of points under memberships whose rows sum to 1."""

    def __init__(self, points: np.ndarray, memberships: Matrix, moment: np.ndarray | None = None) -> None:
        self.shares = np.asarray(memberships.sum(axis=0)).ravel() / len(points)
        sums = memberships.T @ points / len(points)
        self.means = sums / np.where(self.shares > 0, self.shares, 1)[:, None]
        self.moment = points.T @ points / len(points) if moment is None else moment
        # Σᵢₖ pᵢₖ(xᵢ − μₖ)(xᵢ − μₖ)ᵀ = XᵀX − Σₖ nₖμₖμₖᵀ, which spares a pass over X for each chunklet.
        self.within = self.moment - sums.T @ self.means

    def between(self, links: np.ndarray | None = None) -> np.ndarray:
        """The scatter of the means about their centre, or of their differences along `links`."""
        if links is not None:
            links = links[(self.shares[links] > 0).all(axis=1)]
        if links is None or len(links) == 0:
            spread = (self.means - self.shares @ self.means) * np.sqrt(self.shares)[:, None]
            return spread.T @ spread
        signs = np.tile([1.0, -1.0], len(links))
        incidence = sparse.csr_array(
            (signs, (np.arange(len(links)).repeat(2), links.ravel())), shape=(len(links), len(self.means))
        )
        return self.means.T @ ((incidence.T @ incidence) @ self.means) / len(links)

    def root_of(self, between: np.ndarray) -> np.ndarray:
        """An R with RRᵀ = `between`, which has no more columns than there are chunklets."""
        span = np.linalg.qr(self.means.T).Q
        sizes, mixtures = np.linalg.eigh(span.T @ between @ span)
        return span @ mixtures * np.sqrt(np.where(sizes > 1e-14 * sizes[-1], sizes, 0))

    def shrinkage_terms(self, shrinkage: float) -> tuple[float, float]:
        """Return (a, b) such that the shrunk scatter is a·within + b·I, which is never singular."""
        dimension = len(self.within)
        variance = max(np.trace(self.within), 1e-9 * np.trace(self.moment), 1e-300) / dimension
        if shrinkage < _SHRINKAGE_IF_SINGULAR and np.linalg.eigvalsh(self.within)[0] < 1e-12 * dimension * variance:
            shrinkage = _SHRINKAGE_IF_SINGULAR
        return 1 - shrinkage, shrinkage * variance

    def shrunk(self, terms: tuple[float, float]) -> np.ndarray:
        """Apply `shrinkage_terms`."""
        return terms[0] * self.within + terms[1] * np.eye(len(self.within))


def discriminant_directions(within: np.ndarray, between: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ratios of between to within variance, falling, and rows G with G·within·Gᵀ = I."""
    # numpy throughout: scipy has a BLAS of its own, and the two pools' idle threads spin against each other.
    whitener = np.linalg.inv(np.linalg.cholesky(within))
    ratios, rotation = np.linalg.eigh(whitener @ between @ whitener.T)
    ratios[ratios < 1e-10 * max(ratios[-1], 0)] = 0
    return ratios[::-1], (rotation.T @ whitener)[::-1]


def directions_from_root(within: np.ndarray, root: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`discriminant_directions` for between = root·rootᵀ, which is several times faster if the root is thin."""
    with own_threads():
        lower = linalg.cholesky(within, lower=True, check_finite=False)
        whitener = linalg.lapack.dtrtri(lower, lower=True, overwrite_c=True)[0]
        (reflectors, sizes), triangle = linalg.qr(whitener @ root, mode="raw", check_finite=False)
        directions = linalg.lapack.dormqr("L", "T", reflectors, sizes, whitener, 64 * len(within), overwrite_c=True)[0]
        n_spanned = root.shape[1]
        ratios = np.zeros(len(within))
        spanned, rotation = np.linalg.eigh(triangle @ triangle.T)
        ratios[:n_spanned] = spanned[::-1]
        directions[:n_spanned] = rotation.T[::-1] @ directions[:n_spanned]
    ratios[ratios < 1e-10 * ratios[0]] = 0
    return ratios, directions


class Whitenings:
    """The points under the metric of each shrinkage and emphasis, up to a rotation, from one decomposition."""

    def __init__(self, points: np.ndarray, scatter: Scatter, between: np.ndarray) -> None:
        self._scatter = scatter
        self._variances, axes = np.linalg.eigh(scatter.within)
        self._points = product(points, axes)
        self._root_of_between = axes.T @ scatter.root_of(between)

    def embeddings(self, shrinkage: float, emphases: Sequence[float]) -> Iterator[np.ndarray]:
        """Yield what `discriminant_directions` and `emphasise` make of the points."""
        kept, added = self._scatter.shrinkage_terms(shrinkage)
        deviations = np.sqrt(kept * self._variances + added)
        directions, spread, _ = np.linalg.svd(self._root_of_between / deviations[:, None], full_matrices=False)
        whitened = (self._points / deviations).astype(np.float32)
        directions = directions.astype(np.float32)
        along = whitened @ directions
        for emphasis in emphases:
            if emphasis == 0 or not spread.any():
                yield whitened
                continue
            plain = math.sqrt(1 - emphasis)
            weights = 1 - emphasis + emphasis * spread * len(deviations) / spread.sum()
            yield plain * whitened + (along * (np.sqrt(weights) - plain).astype(np.float32)) @ directions.T


def emphasise(ratios: np.ndarray, directions: np.ndarray, emphasis: float | None) -> np.ndarray:
    """Move the share `emphasis` of the metric's weight onto directions, by their spread between chunklets.

    None keeps the directions along which chunklets differ, unweighted, and drops the rest.
    """
    if not ratios.any():
        return directions
    if emphasis is None:
        return directions[ratios > 0]
    spread = np.sqrt(ratios)
    weights = 1 - emphasis + emphasis * spread / spread.mean()
    return (directions * np.sqrt(weights)[:, None])[weights > 0]
