"""Methods whose A may be left unconstrained, when it gives scores but neither a distance nor an embedding."""

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mlcore._typing import MatrixLike
from mlcore.estimators.base import check_paired
from mlcore.estimators.framed import FramedLearner


class PossiblyIndefinite(FramedLearner):
    """With domain="unconstrained", A is Gᵀ·diag(`signs_`)·G and a score is −(x − y)ᵀA(x − y)."""

    domain: str

    def get_mahalanobis_matrix(self) -> np.ndarray:
        """Return A, of shape (n_features, n_features): the squared distance is (x − y)ᵀA(x − y)."""
        check_is_fitted(self)
        return (self.components_.T * self._signs()) @ self.components_

    def pairwise_scores(self, A: MatrixLike, B: MatrixLike | None = None) -> np.ndarray:
        """Return how close each row of A is to each row of B (by default A); higher is closer."""
        if self._has_embedding():
            return super().pairwise_scores(A, B)
        first = self._embed_for_distances(A)
        second = first if B is None else self._embed_for_distances(B)
        signs = self._signs()
        scores = (2 * first * signs) @ second.T
        scores -= (first**2 @ signs)[:, None]
        scores -= second**2 @ signs
        return scores

    def paired_scores(self, A: MatrixLike, B: MatrixLike) -> np.ndarray:
        """Return how close each row of A is to the same row of B; higher is closer."""
        return super().paired_scores(A, B) if self._has_embedding() else -self._paired_form(A, B)

    def _paired_form(self, A: MatrixLike, B: MatrixLike) -> np.ndarray:
        first, second = self._embed_for_distances(A), self._embed_for_distances(B)
        check_paired(len(first), len(second))
        return (first - second) ** 2 @ self._signs()

    def _has_embedding(self) -> bool:
        return not (isinstance(self.domain, str) and self.domain == "unconstrained")

    def _signs(self) -> np.ndarray:
        count = len(self.components_)
        return np.ones(count) if self._has_embedding() else np.pad(self.signs_, (0, count))[:count]

    def _signed_factor(self, A: np.ndarray) -> np.ndarray:
        eigenvalues, vectors = np.linalg.eigh(A)
        order = np.argsort(-np.abs(eigenvalues), kind="stable")[: self.n_components]
        self.signs_ = np.sign(eigenvalues[order])
        return (vectors * np.sqrt(np.abs(eigenvalues))).T[order]

    def _ordered(self, factor: np.ndarray, points: np.ndarray) -> np.ndarray:
        return super()._ordered(factor, points) if self._has_embedding() else factor
