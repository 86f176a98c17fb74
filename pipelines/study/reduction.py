"""Feature blocks put on one footing, from training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from mlcore._storable import storable

_MOST_DIMENSIONS = 512
_MOST_ROWS = 20_000  # enough to fix means, scales and directions


@storable("Reduction")
@dataclass(frozen=True)
class Reduction:
    """Centres, gives each block the same variance, and keeps the leading principal directions, unwhitened."""

    mean: np.ndarray
    projection: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, blocks: Sequence[int]) -> Self:
        sample = vectors[:: -(-len(vectors) // _MOST_ROWS)].astype(np.float64)
        mean = sample.mean(axis=0)
        weights = _block_weights(sample.var(axis=0), blocks)
        scaled = (sample - mean) * weights
        wide = scaled.shape[1] > len(scaled)
        energies, directions = np.linalg.eigh(scaled @ scaled.T if wide else scaled.T @ scaled)
        kept = np.flatnonzero(energies >= 1e-9 * energies[-1])[::-1][:_MOST_DIMENSIONS]
        directions = directions[:, kept]
        if wide:
            directions = scaled.T @ directions / np.sqrt(np.maximum(energies[kept], 1e-300))
        return cls(mean.astype(np.float32), (directions * weights[:, None]).astype(np.float32))

    @classmethod
    def fit_few(cls, vectors: np.ndarray, blocks: Sequence[int], count: int) -> tuple[Self, np.ndarray]:
        """The same for `count` directions of very wide vectors, by a randomized SVD. Also returns their deviations."""
        sample = vectors[:: -(-len(vectors) // _MOST_ROWS)]
        mean = sample.mean(axis=0)
        scaled = sample - mean
        scaled *= (weights := _block_weights(np.einsum("ij,ij->j", scaled, scaled) / len(scaled), blocks))
        _, sizes, directions = randomized_svd(scaled, min(count, *scaled.shape), n_iter=2, random_state=0)
        kept = sizes >= 1e-4 * sizes[0]
        return cls(mean, (directions[kept] * weights).T.astype(np.float32)), sizes[kept] / np.sqrt(len(scaled))

    def leading(self, count: int) -> Self:
        return type(self)(self.mean, self.projection[:, :count])

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.mean) @ self.projection


def _block_weights(variances: np.ndarray, blocks: Sequence[int]) -> np.ndarray:
    totals = np.add.reduceat(variances, np.cumsum([0, *blocks[:-1]]))
    return np.repeat(np.where(totals > 1e-12 * totals.max(), totals, np.inf) ** -0.5, blocks)


def standardising(vectors: np.ndarray) -> Reduction:
    """Gives each column that varies a deviation of 1."""
    spreads = vectors.std(axis=0, dtype=np.float64)
    varies = spreads > 1e-6 * np.abs(vectors).max(axis=0)
    return Reduction(vectors.mean(axis=0), (np.eye(len(spreads))[:, varies] / spreads[varies]).astype(np.float32))
