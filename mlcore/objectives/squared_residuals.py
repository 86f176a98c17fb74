"""LSML's loss: by how much the pair that should be nearer is farther, squared."""

from dataclasses import dataclass

import numpy as np

from mlcore.objectives.pair_sums import pair_forces, pair_products


@dataclass(frozen=True)
class SquaredResiduals:
    """Σ weight · [distance(near) − distance(far)]₊², on distances that are not squared."""

    points: np.ndarray
    pairs: np.ndarray  # (2m, 2): the near pairs, then the far ones
    weights: np.ndarray

    def __call__(self, G: np.ndarray) -> tuple[float, np.ndarray]:
        embedded = self.points @ G.T.astype(self.points.dtype)
        distances = np.sqrt(pair_products(embedded, embedded, self.pairs))
        near, far = distances.reshape(2, -1)
        residuals = np.maximum(near - far, 0)
        slopes = 2 * self.weights * residuals
        pulls = np.concatenate([slopes, -slopes]) / np.where(distances > 0, distances, np.inf)
        gradient = pair_forces(embedded, self.pairs, pulls).T @ self.points
        return float(self.weights @ residuals**2), gradient.astype(np.float64)
