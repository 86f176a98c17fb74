"""Penalties r(A) on the Mahalanobis matrix."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import wrightomega, xlogy

from mlcore._storable import storable


class Regularizer(ABC):
    """A convex penalty r(A).

    Besides `value`, define `gradient(A)` if it is smooth, or `prox(A, step)`, the B that minimises
    step·r(B) + ½‖B − A‖², or both. Each solver says which one it needs.
    """

    @abstractmethod
    def value(self, A: np.ndarray) -> float:
        """Return r(A)."""


class Spectral(Regularizer):
    """A sum of one function over A's eigenvalues."""

    needs_positive = False  # whether the function exists only for eigenvalues of 0 or more

    @abstractmethod
    def _scalar_value(self, eigenvalues: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _scalar_slope(self, eigenvalues: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _scalar_prox(self, eigenvalues: np.ndarray, step: float) -> np.ndarray: ...

    def value(self, A: np.ndarray) -> float:
        return float(self._scalar_value(np.linalg.eigvalsh(A)).sum())

    def gradient(self, A: np.ndarray) -> np.ndarray:
        """Return the gradient of r at A."""
        return map_spectrum(A, self._scalar_slope)

    def prox(self, A: np.ndarray, step: float) -> np.ndarray:
        """Return the B that minimises step·r(B) + ½‖B − A‖²."""
        return map_spectrum(A, lambda eigenvalues: self._scalar_prox(eigenvalues, step))


def map_spectrum(A: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Apply a function to the eigenvalues, in rising order, of A's symmetric part."""
    eigenvalues, vectors = np.linalg.eigh((A + A.T) / 2)
    return (vectors * function(eigenvalues)) @ vectors.T


@storable("Frobenius")
@dataclass(frozen=True)
class Frobenius(Spectral):
    """½‖A − center·I‖².

    Parameters
    ----------
    center : float, default=0.0
        1 draws A towards the identity, and 0 towards nothing.
    """

    center: float = 0.0

    def _scalar_value(self, eigenvalues: np.ndarray) -> np.ndarray:
        return (eigenvalues - self.center) ** 2 / 2

    def _scalar_slope(self, eigenvalues: np.ndarray) -> np.ndarray:
        return eigenvalues - self.center

    def _scalar_prox(self, eigenvalues: np.ndarray, step: float) -> np.ndarray:
        return (eigenvalues + step * self.center) / (1 + step)

    def value(self, A: np.ndarray) -> float:
        return float(np.sum(self.gradient(A) ** 2) / 2)

    def gradient(self, A: np.ndarray) -> np.ndarray:
        """Return the gradient of r at A."""
        return A - self.center * np.eye(len(A))


@storable("Trace")
@dataclass(frozen=True)
class Trace(Spectral):
    """tr A, which favours a low rank. Off the PSD cone it is the sum of the eigenvalues' sizes."""

    def _scalar_value(self, eigenvalues: np.ndarray) -> np.ndarray:
        return np.abs(eigenvalues)

    def _scalar_slope(self, eigenvalues: np.ndarray) -> np.ndarray:
        return np.where(eigenvalues < -1e-12 * np.abs(eigenvalues).max(), -1.0, 1.0)

    def _scalar_prox(self, eigenvalues: np.ndarray, step: float) -> np.ndarray:
        return _soft_threshold(eigenvalues, step)


@storable("LogDet")
@dataclass(frozen=True)
class LogDet(Spectral):
    """tr A − log det A − d, the LogDet divergence from the identity."""

    needs_positive = True

    def _scalar_value(self, eigenvalues: np.ndarray) -> np.ndarray:
        return eigenvalues - np.log(np.maximum(eigenvalues, 1e-300)) - 1

    def _scalar_slope(self, eigenvalues: np.ndarray) -> np.ndarray:
        return 1 - 1 / np.maximum(eigenvalues, 1e-30)

    def _scalar_prox(self, eigenvalues: np.ndarray, step: float) -> np.ndarray:
        shifted = eigenvalues - step
        total = np.sqrt(shifted**2 + 4 * step) + np.abs(shifted)
        return np.where(shifted > 0, total / 2, 2 * step / total)  # the form that does not cancel


@storable("VonNeumann")
@dataclass(frozen=True)
class VonNeumann(Spectral):
    """tr(A log A − A) + d, the von Neumann divergence from the identity."""

    needs_positive = True

    def _scalar_value(self, eigenvalues: np.ndarray) -> np.ndarray:
        clipped = np.maximum(eigenvalues, 0)
        return xlogy(clipped, clipped) - clipped + 1

    def _scalar_slope(self, eigenvalues: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(eigenvalues, 1e-30))

    def _scalar_prox(self, eigenvalues: np.ndarray, step: float) -> np.ndarray:
        return step * wrightomega(eigenvalues / step - np.log(step))  # solves x + step·log x = eigenvalue


@storable("TraceProduct")
@dataclass(frozen=True, eq=False)
class TraceProduct(Regularizer):
    """tr(AC).

    Parameters
    ----------
    C : array of shape (n_features, n_features), default=None
        Positive semi-definite, in X's own units. By default, the similar pairs' scatter.
    """

    C: np.ndarray | None = None

    def value(self, A: np.ndarray) -> float:
        return float(np.sum(A * self.gradient(A)))

    def gradient(self, A: np.ndarray) -> np.ndarray:
        """Return the gradient of r at A."""
        return np.asarray(self.C)

    def prox(self, A: np.ndarray, step: float) -> np.ndarray:
        """Return the B that minimises step·r(B) + ½‖B − A‖²."""
        return A - step * self.gradient(A)


@storable("L1")
@dataclass(frozen=True)
class L1(Regularizer):
    """The sum of the sizes of A's entries, which zeroes interactions between columns."""

    def value(self, A: np.ndarray) -> float:
        return float(np.abs(A).sum())

    def prox(self, A: np.ndarray, step: float) -> np.ndarray:
        """Return the B that minimises step·r(B) + ½‖B − A‖²."""
        return _soft_threshold(A, step)


@storable("L21")
@dataclass(frozen=True)
class L21(Regularizer):
    """The sum of the lengths of A's rows, which drops whole columns of X."""

    def value(self, A: np.ndarray) -> float:
        return float(np.linalg.norm(A, axis=1).sum())

    def prox(self, A: np.ndarray, step: float) -> np.ndarray:
        """Return the B that minimises step·r(B) + ½‖B − A‖²."""
        return A * (1 - step / np.maximum(np.linalg.norm(A, axis=1, keepdims=True), step))


def _soft_threshold(values: np.ndarray, amount: float) -> np.ndarray:
    return np.sign(values) * np.maximum(np.abs(values) - amount, 0)


REGULARIZERS: dict[str, Regularizer] = {
    "frobenius": Frobenius(),
    "trace": Trace(),
    "trace_product": TraceProduct(),
    "logdet": LogDet(),
    "von_neumann": VonNeumann(),
    "l1": L1(),
    "l21": L21(),
}
