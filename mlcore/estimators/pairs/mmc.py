"""Mahalanobis metric learning for clustering."""

from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np

from mlcore._checks import check_choice
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Chunklets, Pairs
from mlcore.constraints.labels import Classes
from mlcore.distances.euclidean import pair_squared_distances
from mlcore.distances.frame import Frame
from mlcore.estimators.framed import FramedLearner
from mlcore.estimators.pairs.bounds import pairs_from, require_both_kinds, weights_of
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.objectives import Loss
from mlcore.objectives.comparisons import ComparisonLoss, Comparisons
from mlcore.objectives.pair_sums import pair_scatter
from mlcore.solvers.lbfgs import inverse_curvature, minimise
from mlcore.solvers.progress import Progress


@dataclass(frozen=True)
class _NegatedRoot(Loss):
    """−√v, for v a squared distance."""

    def value(self, violations: np.ndarray) -> np.ndarray:
        return -np.sqrt(np.maximum(violations, 0))

    def derivative(self, violations: np.ndarray) -> np.ndarray:
        return -0.5 / np.sqrt(np.maximum(violations, 1e-12))


@with_parameters
class MMC(FramedLearner):
    """Xing's method, also called PGDM: draw similar pairs together while dissimilar pairs stay apart.

    Minimises the similar pairs' mean squared distance, subject to a mean distance of 1 between dissimilar pairs [1]_.
    `MMC(shrinkage=0, n_neighbors=None, scale=None)` is the paper's form.

    Takes labels, `Chunklets` as the labels of some rows, or `Pairs` of both kinds.

    Parameters
    ----------
    {n_components:principal}
    diagonal : bool, default=False
        Learn a weight for each column only.
    {shrinkage:blend}
    {n_neighbors:pairs}
    {max_samples:pools}
    {n_principal}
    {scale}
    {normalize}
    {max_iter}
    {tol}
    {random_state}
    {verbose}

    Attributes
    ----------
    {components_}
    {mean_}
    {shrinkage_}
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Distance metric learning, with application to clustering with side-information", E. P. Xing, A. Y. Ng, M. I.
       Jordan and S. Russell, NIPS 2002.

    Examples
    --------
    >>> import numpy as np
    >>> from mlcore import MMC
    >>> X = np.random.RandomState(0).normal(size=(100, 4))
    >>> y = X[:, 2] > 0
    >>> mmc = MMC(diagonal=True, shrinkage=0.1, random_state=0).fit(X, y)
    >>> int(mmc.get_mahalanobis_matrix().diagonal().argmax())  # the column that tells the classes apart
    2
    """

    _constraint_kinds = (Pairs, Chunklets)

    n_components: int | None = None
    _: KW_ONLY
    diagonal: bool = False
    shrinkage: float | str = "auto"
    n_neighbors: int | None = 3
    max_samples: int | None = MAX_SAMPLES
    n_principal: int | str | None = "auto"
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 1000
    tol: float = 1e-4
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("diagonal", self.diagonal, (False, True))

    def _may_rotate(self) -> bool:
        return not self.diagonal

    def _solve(self, frame: Frame, supervision: Classes | Pairs, random: np.random.RandomState) -> np.ndarray:
        if isinstance(supervision, Pairs):
            require_both_kinds("MMC", supervision)
        return self._fit_and_shrink(partial(self._optimum, random), frame.points, supervision, self.shrinkage, random)

    def _optimum(
        self, random: np.random.RandomState, points: np.ndarray, supervision: Classes | Pairs, progress: Progress
    ) -> np.ndarray:
        pairs = pairs_from(points, supervision, self.n_neighbors, random)
        similar = require_both_kinds("MMC", pairs)
        weights = weights_of(pairs)
        apart = pairs.indices[~similar]
        shares = weights[~similar] / weights[~similar].sum()
        scatter = pair_scatter(points, pairs.indices[similar], weights[similar] / weights[similar].sum())
        # Where no similar pair differs along some direction, the problem would have no minimum.
        scatter += np.diag(1e-6 * points.var(axis=0, dtype=np.float64) + 1e-30)
        push = ComparisonLoss(
            Comparisons.of_pairs(points, apart, np.ones(len(apart), bool), np.zeros(len(apart)), shares), _NegatedRoot()
        )

        def mean_distance(factor: np.ndarray) -> float:
            return float(shares @ np.sqrt(pair_squared_distances(points @ factor.T, apart)))

        def objective(factor: np.ndarray) -> tuple[float, np.ndarray]:
            """The Lagrangian. Both terms are homogeneous, so its minimum is the optimum up to scale."""
            if self.diagonal:
                value, slope = push.of_matrix(factor**2)
                gradient = 2 * factor * slope
                pulled = factor * np.diag(scatter)
            else:
                value, gradient = push.of_factor(factor)
                pulled = factor @ scatter
            return value + float(np.vdot(pulled, factor)) / 2, gradient + pulled

        spread = mean_distance(np.eye(len(scatter)))
        if spread == 0:
            raise ValueError("Every dissimilar pair joins identical rows, so MMC's constraint cannot be met.")
        start = np.full(len(scatter), spread / np.trace(scatter))
        if self.diagonal:
            factor = np.diag(minimise(objective, start, progress, np.diag(1 / np.diag(scatter))))
        else:
            factor = minimise(
                objective, np.diag(start), progress, inverse_curvature(scatter, 0.1 if self.shrinkage else 1e-6)
            )
        return factor / mean_distance(factor)
