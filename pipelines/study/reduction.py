"""Feature blocks put on one footing, from training rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

_MOST_DIMENSIONS = 512
_MOST_ROWS = 20_000  # enough to fix means, scales and directions


@dataclass(frozen=True)
class Reduction:
    """Centres, gives each block the same variance, and keeps the leading principal directions, unwhitened."""

    mean: np.ndarray
    projection: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, blocks: Sequence[int]) -> Self:
        sample = vectors[:: -(-len(vectors) // _MOST_ROWS)].astype(np.float64)
        mean = sample.mean(axis=0)
        variances = np.add.reduceat(sample.var(axis=0), np.cumsum([0, *blocks[:-1]]))
        weights = np.repeat(np.where(variances > 1e-12 * variances.max(), variances, np.inf) ** -0.5, blocks)
        scaled = (sample - mean) * weights
        wide = scaled.shape[1] > len(scaled)
        energies, directions = np.linalg.eigh(scaled @ scaled.T if wide else scaled.T @ scaled)
        kept = np.flatnonzero(energies >= 1e-9 * energies[-1])[::-1][:_MOST_DIMENSIONS]
        directions = directions[:, kept]
        if wide:
            directions = scaled.T @ directions / np.sqrt(np.maximum(energies[kept], 1e-300))
        return cls(mean.astype(np.float32), (directions * weights[:, None]).astype(np.float32))

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.mean) @ self.projection
