"""The loss of a similarity xᵀAy over all pairs of a source and a target row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mlcore._parallel import map_blocks
from mlcore.search import highest_scores


@dataclass(frozen=True)
class CrossDomainLoss:
    """Σ [low − s]₊² over pairs of one class and Σ [s − high]₊² over the rest, each kind as a mean.

    The similarity is s = prior + source·B·targetᵀ, where `prior`, of shape (n_source, n_target), may be None.
    """

    source: np.ndarray
    target: np.ndarray
    same: np.ndarray
    prior: np.ndarray | None
    low: float
    high: float
    weight: float = 1.0

    def subset(self, rows: np.ndarray | slice, target_rows: np.ndarray | slice) -> Self:
        prior = None if self.prior is None else self.prior[rows][:, target_rows]
        same = self.same[rows][:, target_rows]
        return replace(self, source=self.source[rows], target=self.target[target_rows], same=same, prior=prior)

    def most_similar(self, B: np.ndarray, k: int) -> np.ndarray:
        """Return each target row's k most similar source rows."""
        scores = self.source @ (B.astype(self.target.dtype) @ self.target.T)
        if self.prior is not None:
            scores = scores + self.prior
        sources, targets = np.arange(len(self.source)), np.arange(len(self.target))
        return highest_scores(lambda j, i: scores.T[np.ix_(j, i)], sources, targets, k=min(k, len(sources)))[1]

    def of_matrix(self, B: np.ndarray) -> tuple[float, np.ndarray]:
        n_same = int(self.same.sum())
        weight_same = 1 / max(n_same, 1)
        weight_other = 1 / max(self.same.size - n_same, 1)
        mapped = B.astype(self.target.dtype) @ self.target.T

        def charge(rows: slice) -> tuple[float, np.ndarray]:
            scores = self.source[rows] @ mapped
            same = self.same[rows]
            if self.prior is not None:
                scores += self.prior[rows]
            errors = np.where(same, np.minimum(scores - self.low, 0), np.maximum(scores - self.high, 0))
            slopes = np.where(same, weight_same * errors, weight_other * errors)
            return float((errors * slopes).sum(dtype=np.float64)), self.source[rows].T @ (slopes @ self.target)

        values, gradients = zip(*map_blocks(charge, len(self.source), max(2**17 // len(self.target), 128)), strict=True)
        return self.weight * sum(values), 2 * self.weight * np.array(gradients, np.float64).sum(axis=0)
