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
    NCA's objective this is convex in A (Globerson and Roweis, NIPS 2005). `MCML(alpha=0, shrinkage=0)` is the
    paper's. Takes labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    n_components : int, optional
        The rank of the metric.
    alpha : float
        The strength of a pull towards the unlearned metric, which matters when rows are few.
    shrinkage : float from 0 to 1, or "auto"
        As for `MMC`. It restores what collapsing loses when a class has several clusters.
    max_samples, scale, normalize, max_iter, tol, random_state, verbose
        As for `LMNN`.

    Attributes
    ----------
    components_, mean_, scale_, shrinkage_, n_iter_, converged_, objective_history_
    """

    _constraint_kinds = (Chunklets,)

    n_components: int | None = None
    _: KW_ONLY
    alpha: float = 1.0
    shrinkage: float | str = "auto"
    max_samples: int | None = MAX_SAMPLES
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
