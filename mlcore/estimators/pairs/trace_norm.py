"""Low-rank metrics by the trace norm."""

from dataclasses import KW_ONLY

import numpy as np

from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Constraints
from mlcore.estimators.kernel_space import KernelLike, OptionallyKernel
from mlcore.estimators.pairs.general import GeneralModel
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.objectives import Hinge, Loss, Regularizer, Trace


@with_parameters
class TraceNormMetric(OptionallyKernel, GeneralModel):
    """Supervised dimensionality reduction: the trace norm leaves only the directions that the constraints need.

    Minimises tr A + λ Σ [violation]₊, on the columns or in a kernel's feature space [1]_.
    `TraceNormMetric(bounds=(u, l), n_neighbors=None, scale=None)` is the paper's form.

    Takes `Pairs`, `Triplets`, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    n_components : int or None, default=None
        A limit on the rank, which makes the problem non-convex. None gives the rank that the optimum has.
    loss_weight : float, default=0.3
        λ, the weight of the violations. A smaller one gives a lower rank.
    {bounds}
    {margin}
    {n_neighbors:general}
    {kernel}
    {kernel_gamma}
    {degree}
    {n_landmarks}
    n_basis : int or None, default=200
        How many of a nonlinear kernel's principal components to keep. None keeps all.
    {max_samples:pools}
    {n_principal}
    {scale:kernel}
    {normalize}
    {max_iter}
    {tol:hinge}
    {random_state}
    {verbose}

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The linear map G. With a nonlinear kernel, its columns are the kernel's principal components.
    mean_ : ndarray of shape (n_features,)
        The mean of the training rows, on the same columns as `components_`.
    {scale_}
    {solver_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Inductive regularized learning of kernel functions", P. Jain, B. Kulis and I. S. Dhillon, NIPS 2010.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import TraceNormMetric
    >>> X, y = load_wine(return_X_y=True)
    >>> metric = TraceNormMetric(loss_weight=0.03, random_state=0).fit(X[::2], y[::2])
    >>> len(metric.components_) < X.shape[1]  # some directions are dropped
    True
    >>> metric.score(X[1::2], y[1::2]) > 0.85
    True
    """

    n_components: int | None = None
    _: KW_ONLY
    loss_weight: float = 0.3
    bounds: tuple[float, float] | None = None
    margin: float | None = None
    n_neighbors: int | None = 3
    kernel: KernelLike = "linear"
    kernel_gamma: float | None = None
    degree: int = 2
    n_landmarks: int | None = 1000
    n_basis: int | None = 200
    max_samples: int | None = MAX_SAMPLES
    n_principal: int | str | None = "auto"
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
        """Drop the directions that are zero at the optimum, on which the solver leaves a little weight."""
        sizes, directions = np.linalg.eigh(factor @ factor.T)
        return super()._ordered(directions[:, sizes > max(self.tol, 1e-5) * sizes[-1]].T @ factor, points)
