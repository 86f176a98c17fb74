"""Maximally collapsing metric learning."""

from dataclasses import KW_ONLY

import numpy as np

from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Chunklets
from mlcore.constraints.labels import Classes
from mlcore.distances.frame import Frame
from mlcore.estimators.framed import FramedLearner, first_factor, held_near
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.objectives.all_pairs import CollapseLoss
from mlcore.objectives.pooled import summed
from mlcore.solvers.lbfgs import inverse_curvature, minimise
from mlcore.solvers.progress import Progress
from mlcore.solvers.scatter import Scatter


@with_parameters
class MCML(FramedLearner):
    """Maximally collapsing metric learning: each class should shrink to a point, far from the others.

    Minimises Σ KL(p₀ ‖ p), where p is `NCA`'s chance that a row picks another and p₀ is even over its class. Unlike
    NCA's objective this is convex in A [1]_. `MCML(alpha=0, shrinkage=0)` is the paper's form.

    Takes labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    {n_components:rank}
    {alpha}
    shrinkage : float or "auto", default="auto"
        The share, from 0 to 1, of the embedding's variance that is given back to the unlearned metric. It restores what
        collapsing loses when a class has several clusters. "auto" chooses it on held-out rows.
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
    .. [1] "Metric learning by collapsing classes", A. Globerson and S. Roweis, NIPS 2005.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import MCML
    >>> X, y = load_wine(return_X_y=True)
    >>> mcml = MCML(random_state=0).fit(X[::2], y[::2])
    >>> mcml.score(X[1::2], y[1::2]) > 0.85  # held-out rows' neighbours are of their class
    True
    """

    _constraint_kinds = (Chunklets,)

    n_components: int | None = None
    _: KW_ONLY
    alpha: float = 1.0
    shrinkage: float | str = "auto"
    max_samples: int | None = MAX_SAMPLES
    n_principal: int | str | None = "auto"
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 300
    tol: float = 1e-3
    random_state: Seed = None
    verbose: bool = False

    def _solve(self, frame: Frame, supervision: Classes, random: np.random.RandomState) -> np.ndarray:
        return self._fit_and_shrink(self._optimum, frame.points, supervision, self.shrinkage, random)

    def _optimum(self, points: np.ndarray, classes: Classes, progress: Progress) -> np.ndarray:
        losses = [CollapseLoss(points[pool], classes.codes[pool]) for pool in classes.pools]
        directions = first_factor(points, classes, self._rank(points))
        within = Scatter(points.astype(np.float64), Chunklets(classes.codes).memberships).within
        start = directions / np.sqrt(max(np.vdot(directions @ within, directions), 1e-6 * np.mean(points**2)))
        return minimise(held_near(summed(losses), start, self.alpha), start, progress, inverse_curvature(within))
