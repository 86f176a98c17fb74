"""The general model: any loss, regularizer, domain and solver that fit together."""

from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import TypeVar

import numpy as np

from mlcore._checks import check_choice
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.estimators.pairs.general import GeneralModel
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.objectives import Loss, Regularizer
from mlcore.objectives.losses import LOSSES
from mlcore.objectives.regularizers import REGULARIZERS
from mlcore.solvers.domains import DOMAINS
from mlcore.solvers.general import SOLVERS, choose_solver

_Part = TypeVar("_Part", Loss, Regularizer)


def _resolve(name: str, part: str | _Part, named: Mapping[str, _Part], base: type) -> _Part:
    """Return the loss or regularizer that a parameter names, or is."""
    if isinstance(part, str):
        if part in named:
            return named[part]
    elif isinstance(part, base):
        return part
    raise ValueError(
        f"{name} must be one of {', '.join(map(repr, named))}, or an instance of "
        f"mlcore.objectives.{base.__name__}; got {part!r}."
    )


@with_parameters
class RegularizedMetric(GeneralModel):
    """The general model of metric learning: minimise r(A) + λ Σ loss(violation of each constraint).

    Many linear methods are special cases of it [1]_.

    Takes `Pairs` (with target distances too), `Triplets`, labels, or `Chunklets` as the labels of some rows. With
    `scale=None` the objective is exactly that, on X as it is. Otherwise A refers to the scaled columns, and violations
    are measured in units of the mean bound, so that one `loss_weight` suits data in any units.

    Parameters
    ----------
    n_components : int or None, default=None
        A limit on the rank of A, which makes the problem non-convex. None sets no limit.
    loss : {"hinge", "squared_hinge", "logistic", "squared"} or Loss, default="hinge"
        The cost of a violation, by name or as an instance of `mlcore.objectives.Loss`.
    regularizer : str or Regularizer, default="logdet"
        r(A): "logdet", "von_neumann", "frobenius", "trace", "trace_product", "l1", "l21", or an instance of
        `mlcore.objectives.Regularizer`.
    domain : {"psd", "diagonal", "unconstrained"}, default="psd"
        The matrices that A ranges over. An unconstrained A gives scores, but neither distances nor `transform`.
    solver : {"auto", "lbfgs", "proximal", "bregman", "stochastic", "cutting_planes"}, default="auto"
        L-BFGS on G needs a smooth regularizer. Proximal gradient on A (projected gradient, for a regularizer without a
        prox) and its stochastic form take any. Bregman projections need LogDet and the hinge. Cutting planes need a
        prox. "auto" is L-BFGS where it applies, else proximal gradient.
    loss_weight : float, default=0.05
        λ, the weight of the loss against the regularizer.
    {bounds}
    {margin}
    {n_neighbors:general}
    {max_samples:pools}
    {n_principal}
    {scale}
    {normalize}
    {max_iter}
    {tol:solvers}
    {random_state}
    {verbose}

    Attributes
    ----------
    {components_}
    {mean_}
    {signs_}
    {scale_}
    {solver_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Metric learning: a survey", B. Kulis, Foundations and Trends in Machine Learning 5(4), 2013, section 2.3.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import RegularizedMetric
    >>> X, y = load_wine(return_X_y=True)
    >>> metric = RegularizedMetric(loss="squared_hinge", regularizer="von_neumann", random_state=0)
    >>> metric.fit(X[::2], y[::2]).solver_
    'lbfgs'
    >>> metric.score(X[1::2], y[1::2]) > 0.85
    True
    """

    n_components: int | None = None
    _: KW_ONLY
    loss: str | Loss = "hinge"
    regularizer: str | Regularizer = "logdet"
    domain: str = "psd"
    solver: str = "auto"
    loss_weight: float = 0.05
    bounds: tuple[float, float] | None = None
    margin: float | None = None
    n_neighbors: int | None = 3
    max_samples: int | None = MAX_SAMPLES
    n_principal: int | str | None = "auto"
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 2000
    tol: float = 1e-4
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("domain", self.domain, DOMAINS)
        check_choice("solver", self.solver, ("auto", *SOLVERS))
        choose_solver(self.solver, *self._parts(), self.domain, self.n_components)

    def _parts(self) -> tuple[Loss, Regularizer]:
        loss = _resolve("loss", self.loss, LOSSES, Loss)
        regularizer = _resolve("regularizer", self.regularizer, REGULARIZERS, Regularizer)
        return loss, regularizer

    def _instead_of_zero(self, points: np.ndarray) -> np.ndarray:
        raise ValueError(f"The regularizer shrank the metric to zero. Raise loss_weight from {self.loss_weight}.")
