"""A regularizer together with the set of matrices that A may come from."""

import numpy as np

from mlcore.objectives.regularizers import (
    L1,
    L21,
    Frobenius,
    LogDet,
    Regularizer,
    Spectral,
    Trace,
    TraceProduct,
    map_spectrum,
)

DOMAINS = ("psd", "diagonal", "unconstrained")
_MOST_ALTERNATIONS = 100


class Penalty:
    """r(A) on a domain, with a limit on the rank. On the diagonal domain A is the vector of its diagonal."""

    def __init__(self, regularizer: Regularizer, domain: str, rank: int | None = None) -> None:
        self.regularizer = regularizer
        self.domain = domain
        self.rank = rank
        self.has_prox = hasattr(regularizer, "prox")
        self._correction: np.ndarray | float = 0.0

    def identity(self, dimension: int) -> np.ndarray:
        return np.ones(dimension) if self.domain == "diagonal" else np.eye(dimension)

    def value(self, A: np.ndarray) -> float:
        if A.ndim == 2 and self.domain == "psd" and type(self.regularizer) is Trace:
            return float(np.trace(A))  # which needs no eigenvalues
        if A.ndim == 2:
            return float(self.regularizer.value(A))
        if isinstance(self.regularizer, Spectral):
            return float(self.regularizer._scalar_value(A).sum())
        if isinstance(self.regularizer, L1 | L21):
            return float(np.abs(A).sum())
        return float(self.regularizer.value(np.diag(A)))

    def gradient(self, A: np.ndarray) -> np.ndarray:
        if A.ndim == 1 and isinstance(self.regularizer, Spectral):
            return self.regularizer._scalar_slope(A)
        if A.ndim == 1 and isinstance(self.regularizer, L1 | L21):
            return np.ones_like(A)
        gradient = self.regularizer.gradient(A if A.ndim == 2 else np.diag(A))  # type: ignore[attr-defined]
        return (gradient + gradient.T) / 2 if A.ndim == 2 else np.diag(gradient)

    def of_factor(self, G: np.ndarray) -> tuple[float, np.ndarray]:
        """r(GᵀG) and its gradient in G. A spectral r of a thin G is taken over the non-zero eigenvalues."""
        if isinstance(self.regularizer, LogDet):
            inner = G @ G.T
            sign, log_determinant = np.linalg.slogdet(inner)
            if sign <= 0:
                return np.inf, G
            return float(np.trace(inner) - log_determinant - len(G)), 2 * (G - np.linalg.solve(inner, G))
        if isinstance(self.regularizer, Spectral):
            return self.value(G @ G.T), 2 * self.gradient(G @ G.T) @ G
        return self.value(G.T @ G), 2 * G @ self.gradient(G.T @ G)

    def prox(self, A: np.ndarray, step: float) -> np.ndarray:
        """The B in the domain that minimises step·r(B) + ½‖B − A‖²; for an r without a prox, the projection."""
        regularizer = self.regularizer
        if isinstance(regularizer, Frobenius) and self.domain == "unconstrained" and self.rank is None:
            return (A + step * regularizer.center * np.eye(len(A))) / (1 + step)
        if isinstance(regularizer, Spectral):

            def shrink(eigenvalues: np.ndarray) -> np.ndarray:
                return self._allowed(regularizer._scalar_prox(eigenvalues, step))

            return shrink(A) if A.ndim == 1 else map_spectrum(A, shrink)
        if not self.has_prox:
            return self._project(A)
        if isinstance(regularizer, TraceProduct) or (A.ndim == 1 and isinstance(regularizer, L1 | L21)):
            return self._project(A - step * self.gradient(A))
        if A.ndim == 1:
            return np.diag(self._alternate(np.diag(A), step)).copy()
        return self._alternate(A, step)

    def _allowed(self, eigenvalues: np.ndarray) -> np.ndarray:
        allowed = eigenvalues.copy() if self.domain == "unconstrained" else np.maximum(eigenvalues, 0)
        if self.rank is not None:
            allowed[np.argsort(-np.abs(allowed), kind="stable")[self.rank :]] = 0
        return allowed

    def _project(self, A: np.ndarray) -> np.ndarray:
        if A.ndim == 1:
            return self._allowed(A)
        if self.domain == "diagonal":
            return np.diag(self._allowed(np.diag(A)))
        if self.domain == "unconstrained" and self.rank is None:
            return (A + A.T) / 2
        return map_spectrum(A, self._allowed)

    def _alternate(self, A: np.ndarray, step: float) -> np.ndarray:
        """Dykstra's method between r's prox and the domain. It starts from the last call's correction."""
        correction = self._correction * step
        for _ in range(_MOST_ALTERNATIONS):
            shrunk = self.regularizer.prox(A - correction, step)  # type: ignore[attr-defined]
            projected = self._project(shrunk + correction)
            correction = correction + shrunk - projected
            if np.linalg.norm(shrunk - projected) <= 1e-5 * np.linalg.norm(A - shrunk) + 1e-14:
                break
        self._correction = correction / step
        kept = shrunk.any(axis=1)  # a column that r drops stays dropped, which keeps the matrix in the domain
        return projected * np.outer(kept, kept)
