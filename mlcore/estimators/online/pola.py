"""The pseudo-metric online learning algorithm."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from mlcore._checks import check_choice
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Constraints, Pairs
from mlcore.estimators.kernel_space import OptionallyKernel
from mlcore.estimators.online.base import OnlineMahalanobis
from mlcore.solvers.online import Stream, pola_steps

_FIRST_THRESHOLD = 2.0


@with_parameters
class POLA(OptionallyKernel, OnlineMahalanobis):
    """Online learning of a metric and a threshold b: similar pairs lie within b − 1, and dissimilar ones beyond b + 1.

    A pair that breaks this moves A and b as little as mends it, and then A is projected on the PSD cone and b on
    b ≥ 1 (Shalev-Shwartz, Singer and Ng, ICML 2004). `POLA(learning_rate=inf, prior="zero", average=False,
    scale=None)` is the paper's. Takes `Pairs`, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    n_components : int, optional
        Keep the directions of largest weight.
    learning_rate : float
        The price of the squared violation that a step leaves, against half its own squared size. Infinity leaves none.
    prior : {"identity", "zero"}
        Where A starts.
    kernel, kernel_gamma, degree, n_landmarks
        As for `Kernelized`. The landmarks come from the first batch. With a nonlinear kernel, `components_` and `mean_`
        refer to its `n_basis` principal components.
    average, n_passes, n_neighbors, n_basis, scale, normalize, random_state
        As for `LEGO`.

    Attributes
    ----------
    threshold_ : float
        b, in squared distance.
    components_, mean_, scale_, n_steps_
    """

    n_components: int | None = None
    _: KW_ONLY
    learning_rate: float = 0.03
    prior: str = "identity"
    kernel: Any = "linear"
    kernel_gamma: float | None = None
    degree: int = 2
    n_landmarks: int | None = 1000
    average: bool = True
    n_passes: int = 3
    n_neighbors: int | None = 3
    n_basis: int | None = 100
    scale: str | None = "auto"
    normalize: bool = False
    random_state: Seed = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("prior", self.prior, ("identity", "zero"))

    def _learn(self, X: Matrix, supervision: Constraints, *, first: bool, whole: bool) -> None:
        super()._learn(
            self._into_kernel_space(X, supervision) if first else self._mapped(X), supervision, first=first, whole=whole
        )
        self.threshold_ = self._stream.result(self.average)[1]

    def _start(self, points: np.ndarray, pairs: Pairs) -> Stream:
        size = _FIRST_THRESHOLD * (self.prior == "identity")
        return Stream.starting_at(size * np.eye(points.shape[1]), max(size, 1))

    def _advance(self, points: np.ndarray, columns: list[np.ndarray]) -> None:
        self._stream.advance(pola_steps, points, columns, float(self.learning_rate))
