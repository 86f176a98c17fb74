"""Pairs, triplets and target distances in one form, linear in A."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mlcore._parallel import product
from mlcore.objectives.losses import Loss
from mlcore.objectives.offset_hinge import OffsetHinge
from mlcore.objectives.pair_sums import pair_forces, pair_products, pair_scatter


@dataclass(frozen=True)
class Comparisons:
    """Constraints d(near) − d(far) ≤ bound on squared distances. A missing term is a row paired with itself."""

    points: np.ndarray
    pairs: np.ndarray  # (2m, 2): the near pairs, then the far ones
    bounds: np.ndarray
    weights: np.ndarray

    @classmethod
    def of_pairs(
        cls, points: np.ndarray, pairs: np.ndarray, similar: np.ndarray, bounds: np.ndarray, weights: np.ndarray
    ) -> Self:
        """Similar pairs lie within their squared `bounds`, and dissimilar ones beyond."""
        near = np.where(similar[:, None], pairs, 0)
        far = np.where(similar[:, None], 0, pairs)
        return cls(points, np.vstack([near, far]), np.where(similar, bounds, -bounds), weights)

    @classmethod
    def of_triplets(cls, points: np.ndarray, triplets: np.ndarray, margins: np.ndarray, weights: np.ndarray) -> Self:
        pairs = np.ascontiguousarray(np.vstack([triplets[:, [0, 1]], triplets[:, [0, 2]]]))
        return cls(points, pairs, -margins, weights)

    def __len__(self) -> int:
        return len(self.bounds)

    def subset(self, chosen: np.ndarray) -> Self:
        """The chosen constraints, on just the points that they name."""
        rows, pairs = np.unique(self.pairs[np.concatenate([chosen, chosen + len(self)])], return_inverse=True)
        return type(self)(self.points[rows], pairs.reshape(-1, 2), self.bounds[chosen], self.weights[chosen])

    def violations(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Measure under A, given two images of the points whose products make it: (ZA, Z) or (ZGᵀ, ZGᵀ)."""
        near, far = pair_products(left, right, self.pairs).reshape(2, -1)
        return near - far - self.bounds

    def forces(self, points: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """`pair_forces` for the sum of the violations times `slopes`."""
        return pair_forces(points, self.pairs, np.concatenate([slopes, -slopes]))

    def scatter(self, weights: np.ndarray) -> np.ndarray:
        """The weighted scatter of the near and the far pairs together."""
        return pair_scatter(self.points, self.pairs, np.tile(weights, 2))


@dataclass(frozen=True)
class ComparisonLoss:
    """Σ weight · loss(violation), with its gradient in A, in a factor of A, or in A's diagonal."""

    comparisons: Comparisons
    loss: Loss | OffsetHinge

    def with_loss(self, loss: Loss | OffsetHinge) -> Self:
        return replace(self, loss=loss)

    def of_matrix(self, A: np.ndarray) -> tuple[float, np.ndarray]:
        """A is a matrix, or a vector that holds its diagonal."""
        points = self.comparisons.points
        value, slopes = self._charge(product(points, A) if A.ndim == 2 else points * A, points)
        forces = self.comparisons.forces(points, slopes)
        if A.ndim == 1:
            return value, np.einsum("ij,ij->j", forces, points)
        gradient = product(forces.T, points)
        return value, (gradient + gradient.T) / 2

    def of_factor(self, G: np.ndarray) -> tuple[float, np.ndarray]:
        points = self.comparisons.points
        embedded = product(points, G.T.astype(points.dtype))
        value, slopes = self._charge(embedded, embedded)
        return value, 2.0 * product(self.comparisons.forces(embedded, slopes).T, points).astype(np.float64)

    def _charge(self, left: np.ndarray, right: np.ndarray) -> tuple[float, np.ndarray]:
        violations = self.comparisons.violations(left, right)
        weights = self.comparisons.weights
        if isinstance(self.loss, OffsetHinge):
            return self.loss.charge(violations)
        return float((weights * self.loss.value(violations)).sum()), weights * self.loss.derivative(violations)
