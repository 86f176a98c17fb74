"""A kernel's principal components, in which a linear method learns a nonlinear metric."""

import math
from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np
from sklearn.utils import Tags, check_random_state

from mlcore._typing import Matrix, MatrixLike, Seed
from mlcore.constraints import Constraints
from mlcore.distances.frame import fix_signs
from mlcore.distances.kernels import Kernel, KernelMap, check_kernel
from mlcore.estimators.base import LinearLearner
from mlcore.estimators.framed import labelled_part
from mlcore.estimators.selection import choose_scale

KernelLike: TypeAlias = str | Callable[[Matrix, Matrix], np.ndarray]


class KernelParameters(Protocol):
    """The parameters that describe a kernel's principal components."""

    kernel: KernelLike
    kernel_gamma: float | None
    degree: int
    n_landmarks: int | None
    n_basis: int | None
    scale: str | None


def principal_map(
    method: KernelParameters, X: Matrix, supervision: Constraints, random: np.random.RandomState
) -> tuple[KernelMap, str | None]:
    """Return the map that the method's kernel parameters describe, and the scale of the columns under it."""
    unscaled = callable(method.kernel) or method.kernel == "chi2"
    scale = None if unscaled else choose_scale(*labelled_part(X, supervision), method.scale, random)
    kernel = Kernel.fit(X, method.kernel, scale, method.kernel_gamma, method.degree)
    landmarks = np.sort(random.permutation(X.shape[0])[: method.n_landmarks])
    span = KernelMap.spanning(kernel, X, landmarks)
    stride = math.ceil(X.shape[0] / 5000)
    points = span(X[::stride])
    points -= points.mean(axis=0)
    energies, directions = np.linalg.eigh(points.T @ points)
    largest_first = directions[:, energies > 1e-9 * energies[-1]].T[::-1]
    return span.then(fix_signs(largest_first).T[:, : method.n_basis]), scale


class OptionallyKernel(LinearLearner):
    """A linear method that, given a nonlinear `kernel`, takes the kernel's principal components as its columns."""

    kernel: KernelLike
    kernel_gamma: float | None
    degree: int
    n_landmarks: int | None
    n_basis: int | None
    scale: str | None
    random_state: Seed

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.kernel == "chi2"
        return tags

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_kernel(self.kernel, self.kernel_gamma, self.degree)

    def _into_kernel_space(self, X: Matrix, supervision: Constraints) -> Matrix:
        self._map = None
        if self.kernel != "linear":
            self._map = principal_map(self, X, supervision, check_random_state(self.random_state))[0]
        return self._mapped(X)

    def _mapped(self, X: Matrix) -> Matrix:
        return X if self._map is None else self._map(X)

    def _checked(self, X: MatrixLike) -> Matrix:
        return self._mapped(super()._checked(X))

    def _wanted_scale(self) -> str | None:
        if self.scale and self.kernel != "linear":
            return "uniform"  # principal components already have their right sizes
        return self.scale
