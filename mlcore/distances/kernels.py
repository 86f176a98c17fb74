"""Kernels on scaled rows, and explicit coordinates for them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import additive_chi2_kernel

from mlcore._checks import check_choice, check_number
from mlcore._limits import require_room
from mlcore._parallel import row_blocks
from mlcore._storable import storable
from mlcore._typing import Matrix
from mlcore.distances.euclidean import squared_norms
from mlcore.distances.frame import column_moments, fix_signs

KERNELS = ("linear", "polynomial", "rbf", "chi2")
KernelFunction: TypeAlias = Callable[[Matrix, Matrix], Matrix]


def check_kernel(kernel: object, width: object, degree: object, also: tuple[str, ...] = ()) -> None:
    if not callable(kernel):
        check_choice("kernel, unless it is a function,", kernel, (*KERNELS, *also))
    check_number("kernel_gamma", width, above=True, also=(None,))
    check_number("degree", degree, 1, whole=True)


@storable("Kernel")
@dataclass(frozen=True, eq=False)
class Kernel:
    """A named kernel of z = (x − mean)·weights, at unit length if `unit`; or the user's own, of x itself."""

    name: str | KernelFunction
    mean: np.ndarray
    weights: np.ndarray
    gamma: float = 1.0
    degree: int = 2
    unit: bool = False

    @classmethod
    def fit(
        cls,
        X: Matrix,
        name: str | KernelFunction,
        scale: str | None,
        gamma: float | None,
        degree: int,
        unit: bool = False,
    ) -> "Kernel":
        """Without a `gamma`, the width is set by the mean distance between rows."""
        mean, deviation = column_moments(X)
        if not deviation.any():
            raise ValueError("All rows of X are identical, so there is no distance to learn.")
        weights = np.ones(len(mean))
        if scale is not None and name != "chi2":
            spread = deviation if scale == "standard" else np.sqrt(np.mean(deviation[deviation > 0] ** 2))
            weights = np.divide(1, spread, out=np.zeros(len(mean)), where=deviation > 0)
        centred = scale is not None or name == "rbf" or unit
        kernel = cls(name, mean if centred else np.zeros(len(mean)), weights, gamma or 1.0, degree, unit)
        if gamma is not None:
            return kernel
        if name == "chi2":
            sample = X[:: math.ceil(X.shape[0] / 200)]
            return replace(kernel, gamma=1 / (_chi2_distances(sample, sample).mean() or 1))
        variance = 1.0 if unit else float(np.sum((deviation * weights) ** 2))
        return replace(kernel, gamma=1 / (2 * variance if name == "rbf" else variance))

    def gram(self, A: Matrix, B: Matrix, of_B: "Kernel | None" = None) -> np.ndarray:
        """The kernel of each row of A with each row of B, which `of_B` may centre and scale in its own way."""
        if callable(self.name):
            values = _dense(self.name(A, B))
            if values.shape != (A.shape[0], B.shape[0]) or not np.isfinite(values).all():
                raise ValueError("A kernel function must take two matrices and return a finite (len(A), len(B)) one.")
            return values
        if self.name == "chi2":
            return np.exp(-self.gamma * _chi2_distances(A, B))
        left, left_shift = self._scaled(A)
        right, right_shift = (of_B or self)._scaled(B)
        products = left @ right.T
        if sparse.issparse(products):
            products = products.toarray()
        products += left_shift @ right_shift - (left @ right_shift)[:, None] - right @ left_shift
        return self._finish(products, _squares(left, left_shift)[:, None], _squares(right, right_shift))

    def paired(self, A: Matrix, B: Matrix, of_B: "Kernel | None" = None) -> np.ndarray:
        """The diagonal of `gram`."""
        return np.concatenate([np.diag(self.gram(A[rows], B[rows], of_B)) for rows in row_blocks(A.shape[0], 64)])

    def project(self, X: Matrix, directions: np.ndarray) -> np.ndarray:
        """z @ directions: the linear kernel's own coordinates."""
        scaled, shift = self._scaled(X)
        points = scaled @ directions - shift @ directions
        return points / _lengths(_squares(scaled, shift))[:, None] if self.unit else points

    def _scaled(self, X: Matrix) -> tuple[Matrix, np.ndarray]:
        """A matrix and a row whose difference is z. A sparse matrix cannot be centred in place."""
        if sparse.issparse(X):
            return X @ sparse.diags_array(self.weights), self.mean * self.weights
        return (X - self.mean) * self.weights, np.zeros(len(self.mean))

    def _finish(self, products: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        if self.unit:
            products /= _lengths(left) * _lengths(right)
            left, right = np.where(left > 0, 1.0, 0.0), np.where(right > 0, 1.0, 0.0)
        if self.name == "polynomial":
            return (self.gamma * products + 1) ** self.degree
        if self.name == "rbf":
            return np.exp(-self.gamma * np.maximum(left + right - 2 * products, 0))
        return products


@storable("KernelMap")
@dataclass(frozen=True, eq=False)
class KernelMap:
    """Coordinates along orthonormal directions of a kernel's feature space.

    They are the kernel with the `landmarks` times `projection`. Without landmarks they are z times it, and
    without a kernel the input holds kernel values, of which `landmarks` picks the columns.
    """

    kernel: Kernel | None
    landmarks: Matrix | None
    projection: np.ndarray

    @classmethod
    def spanning(cls, kernel: Kernel | None, X: Matrix, rows: np.ndarray) -> "KernelMap":
        """The span of the given rows. Repeated rows add nothing to it, and do no harm."""
        require_room(len(rows), len(rows), "The kernel matrix", "Give a smaller n_landmarks")
        if kernel is None:
            landmarks = rows
            gram = _dense(X[rows][:, rows])
        else:
            landmarks = X[rows]
            gram = kernel.gram(X[rows], X[rows])
        eigenvalues, vectors = np.linalg.eigh((gram + gram.T) / 2)
        if eigenvalues[-1] <= 0 or eigenvalues[0] < -1e-4 * eigenvalues[-1]:
            raise ValueError("The kernel matrix is not positive semi-definite, or is zero.")
        kept = np.flatnonzero(eigenvalues > 1e-10 * eigenvalues[-1])[::-1]
        return cls(kernel, landmarks, fix_signs(vectors[:, kept].T).T / np.sqrt(eigenvalues[kept]))

    def then(self, matrix: np.ndarray) -> "KernelMap":
        return replace(self, projection=self.projection @ matrix)

    def __call__(self, X: Matrix) -> np.ndarray:
        points = np.empty((X.shape[0], self.projection.shape[1]))
        block_size = 2**21 // len(self.projection)
        if sparse.issparse(X):
            block_size = max(block_size, 1024)
        for rows in row_blocks(X.shape[0], block_size):
            if self.kernel is None:
                points[rows] = X[rows][:, self.landmarks] @ self.projection
            elif self.landmarks is None:
                points[rows] = self.kernel.project(X[rows], self.projection)
            else:
                points[rows] = self.kernel.gram(X[rows], self.landmarks) @ self.projection
        return points


def _dense(X: Matrix) -> np.ndarray:
    return np.array(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)


def _squares(scaled: Matrix, shift: np.ndarray) -> np.ndarray:
    own = scaled.multiply(scaled).sum(axis=1) if sparse.issparse(scaled) else squared_norms(scaled)
    return np.maximum(own - 2 * (scaled @ shift) + shift @ shift, 0)


def _lengths(squares: np.ndarray) -> np.ndarray:
    return np.sqrt(np.where(squares > 0, squares, 1))


def _chi2_distances(A: Matrix, B: Matrix) -> np.ndarray:
    if min(A.min(), B.min()) < 0:
        raise ValueError("Negative values in data: the χ² kernel needs non-negative input, such as histograms.")
    distances = np.empty((A.shape[0], B.shape[0]))
    size = 2**21 // A.shape[1]
    for rows in row_blocks(A.shape[0], size):
        for others in row_blocks(B.shape[0], size):
            distances[rows, others] = -additive_chi2_kernel(_dense(A[rows]), _dense(B[others]))
    return distances
