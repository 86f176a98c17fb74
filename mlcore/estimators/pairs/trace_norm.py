"""Low-rank metrics by the trace norm."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Constraints
from mlcore.estimators.kernel_space import OptionallyKernel
from mlcore.estimators.pairs.general import GeneralModel
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.objectives import Hinge, Loss, Regularizer, Trace


@with_parameters
class TraceNormMetric(OptionallyKernel, GeneralModel):
    """Supervised dimensionality reduction: the trace norm leaves only the directions that the constraints need.

    Minimises tr A + λ Σ [violation]₊, on the columns or in a kernel's feature space (Jain, Kulis and Dhillon,
    NIPS 2010). `TraceNormMetric(bounds=(u, l), n_neighbors=None, scale=None)` is the paper's. Takes what
    `RegularizedMetric` takes.

    Parameters
    ----------
    n_components : int, optional
        A limit on the rank, which makes the problem non-convex. By default the rank is what the optimum has.
    loss_weight, bounds, margin, n_neighbors
        As for `RegularizedMetric`. A smaller `loss_weight` gives a lower rank.
    kernel, kernel_gamma, degree, n_landmarks, n_basis
        As for `Kernelized`. With a nonlinear kernel, `components_` and `mean_` refer to its principal components.
    max_samples, scale, normalize, max_iter, tol, random_state, verbose
        As for `LMNN`.

    Attributes
    ----------
    components_, mean_, scale_, n_iter_, converged_, objective_history_
    """

    n_components: int | None = None
    _: KW_ONLY
    loss_weight: float = 0.3
    bounds: tuple[float, float] | None = None
    margin: float | None = None
    n_neighbors: int | None = 3
    kernel: Any = "linear"
    kernel_gamma: float | None = None
    degree: int = 2
    n_landmarks: int | None = 1000
    n_basis: int | None = 200
    max_samples: int | None = MAX_SAMPLES
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 2000
    tol: float = 1e-4
    random_state: Seed = None
    verbose: bool = False

    def _parts(self) -> tuple[Loss, Regularizer]:
        return Hinge(), Trace()

    def _fit(self, X: Matrix, supervision: Constraints) -> None:
        super()._fit(self._into_kernel_space(X, supervision), supervision)

    def _ordered(self, factor: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The solver leaves a trace of the directions that the optimum drops."""
        sizes, directions = np.linalg.eigh(factor @ factor.T)
        return super()._ordered(directions[:, sizes > max(self.tol, 1e-5) * sizes[-1]].T @ factor, points)
