"""The fitted steps that the heads of several encoders share."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from mlcore import toolkit
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Matrix
from pipelines.options.setup import Choice

DIRECTIONS = Choice("n_directions")  # how many principal directions are kept. 0 asks for no reduction
WHITEN = Choice("whiten", 0, 1)  # 1 gives the directions one variance, and then each row a length of 1
_MOST_DIMENSIONS = 512
_MOST_ROWS = 20_000  # enough to fix means, scales and directions
_MOST_STANDARDISED = 512
_DIRECTIONS_OF_WIDE_VECTORS = 100


class Transformer(Protocol):
    """A fitted step. It is a `storable` dataclass, as models hold it."""

    def apply(self, X: Matrix, /) -> Matrix: ...


def apply_steps(steps: Iterable[Transformer], X: Matrix) -> Matrix:
    for step in steps:
        X = step.apply(X)
    return X


@toolkit.storable("Scaling")
@dataclass(frozen=True, eq=False)
class Scaling:
    weights: np.ndarray

    @classmethod
    def to_unit_deviation(cls, X: np.ndarray) -> Self:
        """Scale each column to unit deviation. One that never varies is left out."""
        spreads = X.std(axis=0)
        varies = spreads > 1e-12 * np.abs(X).max(axis=0)
        return cls(1 / np.where(varies, spreads, np.inf))

    def apply(self, X: np.ndarray) -> np.ndarray:
        return X * self.weights


@toolkit.storable("UnitLength")
@dataclass(frozen=True, eq=False)
class UnitLength:
    def apply(self, X: np.ndarray) -> np.ndarray:
        return toolkit.unit_rows(X.astype(np.float64))


@toolkit.storable("ColumnRange")
@dataclass(frozen=True, eq=False)
class ColumnRange:
    start: int
    stop: int

    def apply(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.start : self.stop]


@toolkit.storable("Projection")
@dataclass(frozen=True, eq=False)
class Projection:
    """Centres the vectors, and multiplies them by a matrix."""

    mean: np.ndarray
    matrix: np.ndarray  # (columns, directions)

    def leading(self, count: int | None) -> Self:
        return type(self)(self.mean, self.matrix[:, : count or None])

    def apply(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean) @ self.matrix


@toolkit.storable("Centring")
@dataclass(frozen=True, eq=False)
class Centring:
    mean: np.ndarray

    def apply(self, X: np.ndarray) -> np.ndarray:
        return X - self.mean


def principal_directions(train: Subset, n_blocks: int | None = None) -> Projection:
    """Give each block of features the same variance, and keep the leading principal directions, unwhitened.

    With `n_blocks`, the blocks after so many are left out.
    """
    return principal_directions_of(train.vectors, train.examples.features.blocks, n_blocks)


def principal_directions_of(vectors: np.ndarray, blocks: Sequence[int], n_blocks: int | None = None) -> Projection:
    sample = _some_rows(vectors).astype(np.float64)
    mean = sample.mean(axis=0)
    weights = _block_weights(sample.var(axis=0), blocks)
    weights[sum(blocks[:n_blocks]) :] = 0
    scaled = (sample - mean) * weights
    wide = scaled.shape[1] > len(scaled)
    energies, directions = np.linalg.eigh(scaled @ scaled.T if wide else scaled.T @ scaled)
    kept = np.flatnonzero(energies >= 1e-9 * energies[-1])[::-1][:_MOST_DIMENSIONS]
    directions = directions[:, kept]
    if wide:
        directions = scaled.T @ directions / np.sqrt(np.maximum(energies[kept], 1e-300))
    return Projection(mean.astype(np.float32), (directions * weights[:, None]).astype(np.float32))


def few_principal_directions(train: Subset, count: int) -> tuple[Projection, np.ndarray]:
    """Return `count` principal directions of very wide vectors, and their deviations, by a randomized SVD."""
    from sklearn.utils.extmath import randomized_svd

    sample = _some_rows(train.vectors)
    mean = sample.mean(axis=0)
    scaled = sample - mean
    weights = _block_weights(np.einsum("ij,ij->j", scaled, scaled) / len(scaled), train.examples.features.blocks)
    scaled *= weights
    _, sizes, directions = randomized_svd(scaled, min(count, *scaled.shape), n_iter=2, random_state=0)
    kept = sizes >= 1e-4 * sizes[0]
    return Projection(mean, (directions[kept] * weights).T.astype(np.float32)), sizes[kept] / np.sqrt(len(scaled))


def standardised_or_reduced(train: Subset) -> Projection:
    """Standardised columns, or if those are many their principal directions."""
    if train.vectors.shape[1] > _MOST_STANDARDISED:
        return few_principal_directions(train, _DIRECTIONS_OF_WIDE_VECTORS)[0]
    return standardising(train.vectors)


def standardising(vectors: np.ndarray) -> Projection:
    """Gives each column that varies a mean of 0 and a deviation of 1."""
    spreads = vectors.std(axis=0, dtype=np.float64)
    varies = spreads > 1e-6 * np.abs(vectors).max(axis=0)
    return Projection(vectors.mean(axis=0), (np.eye(len(spreads))[:, varies] / spreads[varies]).astype(np.float32))


def _some_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors[:: math.ceil(len(vectors) / _MOST_ROWS)]


def _block_weights(variances: np.ndarray, blocks: Sequence[int]) -> np.ndarray:
    totals = np.add.reduceat(variances, np.cumsum([0, *blocks[:-1]]))
    return np.repeat(np.where(totals > 1e-12 * totals.max(), totals, np.inf) ** -0.5, blocks)
