"""Least squared-residual metric learning."""

from dataclasses import KW_ONLY

import numpy as np

from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Chunklets, Constraints, Quadruplets, Triplets
from mlcore.distances.euclidean import pair_squared_distances
from mlcore.distances.frame import Frame
from mlcore.estimators.framed import FramedLearner
from mlcore.estimators.pairs.bounds import triplets_from, weights_of
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.objectives.pair_sums import pair_scatter
from mlcore.objectives.squared_residuals import SquaredResiduals
from mlcore.solvers.lbfgs import inverse_curvature, minimise


@with_parameters
class LSML(FramedLearner):
    """Least squared-residual metric learning, from comparisons of one pair with another.

    Minimises tr A − log det A + λ Σ [distance(a, b) − distance(c, d)]₊², on distances that are not squared [1]_.
    `LSML(scale=None)` is the paper's form. For another prior than the identity, transform X by its root.

    Takes `Quadruplets`, `Triplets`, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    {n_components:principal}
    loss_weight : float, default=1.0
        λ, the weight of the residuals against the regularizer. Unless `scale` is None, they are measured in units of
        the compared pairs' mean unlearned distance.
    {n_neighbors:triplets}
    {max_samples:pools}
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
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Metric learning from relative comparisons by minimizing squared residual", E. Y. Liu, Z. Guo, X. Zhang, V.
       Jojic and W. Wang, ICDM 2012.

    Examples
    --------
    >>> import numpy as np
    >>> from mlcore import LSML, Quadruplets
    >>> X = np.array([[0.0, 0.0], [0.0, 3.0], [5.0, 0.0], [6.0, 0.0]])
    >>> given = Quadruplets([[0, 1, 2, 3]], n_samples=4)  # rows 0 and 1 are nearer than rows 2 and 3
    >>> lsml = LSML(loss_weight=1000.0, scale=None).fit(X, constraints=given)
    >>> lsml.paired_distances(X[[0, 2]], X[[1, 3]]).round(1)
    array([1.3, 1.3])
    """

    _constraint_kinds = (Quadruplets, Triplets, Chunklets)

    n_components: int | None = None
    _: KW_ONLY
    loss_weight: float = 1.0
    n_neighbors: int | None = 3
    max_samples: int | None = MAX_SAMPLES
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 1000
    tol: float = 1e-4
    random_state: Seed = None
    verbose: bool = False

    def _solve(self, frame: Frame, supervision: Constraints, random: np.random.RandomState) -> np.ndarray:
        points = frame.points
        if not isinstance(supervision, Quadruplets):
            given: Quadruplets | Triplets = triplets_from(points, supervision, self.n_neighbors, random)
        else:
            given = supervision
        pairs = np.ascontiguousarray(np.vstack(given._near_and_far()))
        unit = 1.0 if self.scale_ is None else np.sqrt(pair_squared_distances(points, pairs)).mean() or 1.0
        residuals = SquaredResiduals(points, pairs, self.loss_weight * weights_of(given) / unit**2)

        def objective(G: np.ndarray) -> tuple[float, np.ndarray]:
            sign, log_determinant = np.linalg.slogdet(G)
            if sign <= 0:  # a step has crossed a singular metric
                return np.inf, np.zeros_like(G)
            value, gradient = residuals(G)
            return value + np.vdot(G, G) - 2 * log_determinant - len(G), gradient + 2 * (G - np.linalg.inv(G).T)

        with self._iterations() as progress:
            return minimise(
                objective, np.eye(points.shape[1]), progress, inverse_curvature(pair_scatter(points, pairs))
            )
