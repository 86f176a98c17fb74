"""Sparse compositional metric learning."""

from dataclasses import KW_ONLY

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from mlcore._checks import check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Chunklets, Constraints, Triplets
from mlcore.constraints.labels import Classes
from mlcore.distances.euclidean import pair_squared_distances
from mlcore.distances.frame import Frame
from mlcore.estimators.framed import FramedLearner
from mlcore.estimators.pairs.bounds import triplets_from, weights_of
from mlcore.objectives import Hinge
from mlcore.objectives.comparisons import ComparisonLoss, Comparisons
from mlcore.solvers.bases import local_discriminants, triplet_directions
from mlcore.solvers.general import sharpening
from mlcore.solvers.lbfgs import LBFGS
from mlcore.solvers.progress import Progress

_NEGLIGIBLE_WEIGHT = 1e-4  # of the largest


@with_parameters
class SCML(FramedLearner):
    """Sparse compositional metric learning: a weighted sum of a few directions, chosen from many local ones.

    Minimises the mean of [1 + d(anchor, closer) − d(anchor, farther)]₊, plus β Σ wₖ, over A = Σ wₖbₖbₖᵀ with w ≥ 0.
    This is the paper's global metric [1]_, and `SCML(shrinkage=0, scale=None)` its form there. Its optimum is found by
    L-BFGS, where the paper takes stochastic steps.

    Takes `Triplets`, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    {n_components:principal}
    beta : float, default=0.001
        β, the price of the weights. A higher one keeps fewer directions. Unless `scale` is None, distances are measured
        in units of the triplets' mean unlearned distance.
    basis : array-like of shape (n_basis, n_features) or None, default=None
        The directions bₖ, in X's own units. By default they are Fisher's discriminants in regions of the data or,
        without labels, the directions along which random sets of triplets hold best.
    n_basis : int, default=200
        About how many directions to make.
    {n_neighbors:triplets}
    {shrinkage:blend}
    {max_samples}
    {scale}
    {normalize}
    {max_iter}
    {tol:hinge}
    {random_state}
    {verbose}

    Attributes
    ----------
    {components_}
    {mean_}
    basis_ : ndarray of shape (n_kept, n_features)
        The directions that have any weight, in X's own units.
    weights_ : ndarray of shape (n_kept,)
        Their weights, before `shrinkage`.
    {shrinkage_}
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Sparse compositional metric learning", Y. Shi, A. Bellet and F. Sha, AAAI 2014.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import SCML
    >>> X, y = load_wine(return_X_y=True)
    >>> scml = SCML(random_state=0).fit(X[::2], y[::2])
    >>> len(scml.weights_) < 50  # of about 200
    True
    >>> scml.score(X[1::2], y[1::2]) > 0.85
    True
    """

    _constraint_kinds = (Triplets, Chunklets)

    n_components: int | None = None
    _: KW_ONLY
    beta: float = 1e-3
    basis: ArrayLike | None = None
    n_basis: int = 200
    n_neighbors: int | None = 3
    shrinkage: float | str = "auto"
    max_samples: int | None = 10_000
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 2000
    tol: float = 1e-3
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("beta", self.beta)
        check_number("n_basis", self.n_basis, 1, whole=True)

    def _may_rotate(self) -> bool:
        return self.basis is None

    def _solve(self, frame: Frame, supervision: Constraints, random: np.random.RandomState) -> np.ndarray:
        given_basis = None if self.basis is None else _in_frame(self.basis, frame)

        def fit(points: np.ndarray, own: Constraints, progress: Progress) -> np.ndarray:
            triplets = triplets_from(points, own, self.n_neighbors, random)
            if given_basis is not None:
                basis = given_basis
            elif isinstance(own, Classes):
                basis = local_discriminants(points, own.codes, self.n_basis, random)
            else:
                basis = triplet_directions(points, triplets.indices, self.n_basis, random)
            weights = self._weigh(points, basis, triplets, progress)
            kept = weights > _NEGLIGIBLE_WEIGHT * weights.max()
            self.basis_, self.weights_ = frame.lift(basis[kept]), weights[kept]
            if not kept.any():
                self._unlearned_cause = f"no direction is worth its price. Lower beta from {self.beta}."
                return np.eye(points.shape[1])
            self._unlearned_cause = None
            return np.linalg.qr(np.sqrt(weights[kept])[:, None] * basis[kept]).R

        return self._fit_and_shrink(fit, frame.points, supervision, self.shrinkage, random)

    def _weigh(self, points: np.ndarray, basis: np.ndarray, triplets: Triplets, progress: Progress) -> np.ndarray:
        """Return w. Along the basis the metric is diagonal, and is solved for by its roots, which keeps w ≥ 0."""
        pairs = np.vstack(triplets._near_and_far())
        unit = 1.0 if self.scale_ is None else float(np.sqrt(pair_squared_distances(points, pairs)).mean()) or 1.0
        along = np.ascontiguousarray(points @ basis.T / unit, dtype=points.dtype)
        shares = weights_of(triplets) / weights_of(triplets).sum()
        comparisons = Comparisons.of_triplets(along, triplets.indices, np.ones(len(shares)), shares)
        if (ComparisonLoss(comparisons, Hinge()).of_matrix(np.zeros(len(basis)))[1] >= -self.beta).all():
            progress.record(1.0)
            progress.converged = True
            return np.zeros(len(basis))

        steps = LBFGS(np.full(len(basis), 1 / np.sqrt(pair_squared_distances(along, pairs).mean())))
        for width in sharpening(progress):

            def objective(roots: np.ndarray, width: float = width) -> tuple[float, np.ndarray]:
                value, slopes = ComparisonLoss(comparisons, Hinge(width)).of_matrix((roots**2).astype(along.dtype))
                return value + self.beta * float(roots @ roots), 2 * roots * (slopes + self.beta)

            progress.converged = steps.run(objective, progress)
        return (steps.x / unit) ** 2


def _in_frame(basis: ArrayLike, frame: Frame) -> np.ndarray:
    """The same directions, for points that the frame has scaled."""
    rows = check_array(basis, input_name="basis")
    if rows.shape[1] != frame.n_features:
        raise ValueError(f"basis must have X's {frame.n_features} columns; got {rows.shape[1]}.")
    return rows[:, frame.chart.columns] / frame.chart.weights
