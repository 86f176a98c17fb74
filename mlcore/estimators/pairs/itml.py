"""Information-theoretic metric learning."""

from collections.abc import Callable
from dataclasses import KW_ONLY

import numpy as np
from numpy.typing import ArrayLike

from mlcore._checks import check_choice, check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Constraints, Pairs, Triplets
from mlcore.distances.frame import Frame, build_frame
from mlcore.estimators.base import MetricLearner
from mlcore.estimators.framed import FramedLearner, factor_of
from mlcore.estimators.pairs.bounds import bound_pairs, bound_triplets, check_bounds, is_local, pairs_from, reweighted
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.estimators.unlearned import is_multiple_of_identity, stayed_at_start
from mlcore.solvers.information_theoretic import solve_itml


class InformationTheoretic(MetricLearner):
    """The constraints and the solve that ITML and its kernel form share."""

    _constraint_kinds = (Pairs, Triplets, Chunklets)
    gamma: float
    bounds: tuple[float, float] | None
    solver: str

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("gamma", self.gamma, above=True)
        check_bounds(self.bounds)
        check_choice("solver", self.solver, ("auto", "bregman", "lbfgs"))
        if self.solver == "lbfgs" and np.isinf(self.gamma):
            raise ValueError("solver='lbfgs' needs slack; hard constraints (gamma=inf) take solver='bregman'.")

    def _solve_in(
        self,
        points: np.ndarray,
        supervision: Constraints,
        n_neighbors: int | None,
        random: np.random.RandomState,
        *,
        may_stretch: bool,
        outside: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> tuple[np.ndarray, float]:
        """Return G, and the factor by which the prior was stretched.

        `outside` returns the part of each pair's squared distance that lies outside the span of the points.
        """
        triplets = isinstance(supervision, Triplets)
        if isinstance(supervision, Triplets):
            comparisons, stretch = bound_triplets(points, supervision, None, may_stretch=False)
            comparisons = reweighted(comparisons, -1 / comparisons.bounds)  # slack as a share of the margin
        else:
            pairs = pairs_from(points, supervision, n_neighbors, random)
            local = is_local(supervision, n_neighbors)
            spent = None if outside is None else outside(pairs.indices)
            comparisons, stretch = bound_pairs(
                points, pairs, self.bounds, local=local, may_stretch=may_stretch, spent=spent
            )
        solver = self.solver
        if solver == "auto":
            solver = "bregman" if np.isinf(self.gamma) else "lbfgs"
        with self._iterations() as progress:
            A = solve_itml(reweighted(comparisons, self.gamma), solver, progress, random, triplets=triplets)
        self._unlearned_cause = stayed_at_start(self) if is_multiple_of_identity(A) else None
        return stretch * factor_of(A), stretch


@with_parameters
class ITML(InformationTheoretic, FramedLearner):
    """Information-theoretic metric learning: the least change to a prior metric that meets the constraints.

    Minimises D(A, A₀) + γ·D(slack bounds, bounds) in LogDet divergence, with similar pairs within their bounds and
    dissimilar ones beyond [1]_. `ITML(bounds=(u, l), n_neighbors=None, scale=None, solver="bregman")` is the paper's
    form.

    Takes labels, `Chunklets` as the labels of some rows, `Pairs` (with target distances too), or `Triplets`, which must
    hold by half their mean squared distance and pay for slack by the hinge.

    Parameters
    ----------
    {n_components:principal}
    {gamma}
    bounds : (float, float) or None, default=None
        The distances, not squared, that similar pairs should stay within and dissimilar pairs beyond. None sets them
        from the data: given labels and `n_neighbors`, the squared bounds are 0.7 and 1.4 times each row's own mean
        squared distance to the rows it is paired with.
    {n_neighbors:pairs}
    prior : "covariance", array-like of shape (n_features, n_features) or None, default=None
        A₀: the inverse covariance, or this matrix, either of which takes precedence over `scale`. None is the identity
        on the columns as `scale` leaves them.
    {solver}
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
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Information-theoretic metric learning", J. V. Davis, B. Kulis, P. Jain, S. Sra and I. S. Dhillon, ICML 2007.

    Examples
    --------
    >>> import numpy as np
    >>> from mlcore import ITML, Pairs
    >>> X = np.array([[0.0, 0.0], [0.0, 3.0], [1.0, 0.0], [1.0, 3.0]])
    >>> pairs = Pairs([[0, 1], [0, 2]], [True, False], n_samples=4)
    >>> itml = ITML(gamma=1000.0, bounds=(1, 2), scale=None, random_state=0).fit(X, constraints=pairs)
    >>> itml.paired_distances(X[[0, 0]], X[[1, 2]]).round(1)  # 3 and 1 before learning
    array([1., 2.])
    """

    n_components: int | None = None
    _: KW_ONLY
    gamma: float = 1.0
    bounds: tuple[float, float] | None = None
    n_neighbors: int | None = 3
    prior: str | ArrayLike | None = None
    solver: str = "auto"
    max_samples: int | None = MAX_SAMPLES
    n_principal: int | str | None = None
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 1000
    tol: float = 1e-4
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.prior is not None and np.ndim(self.prior) == 0:
            check_choice("prior", self.prior, (None, "covariance"))

    def _frame(self, X: Matrix, supervision: Constraints, random: np.random.RandomState) -> Frame:
        """Coordinates in which the prior is the identity."""
        if self.prior is None:
            return super()._frame(X, supervision, random)
        self.scale_ = "standard" if isinstance(self.prior, str) else None
        frame = build_frame(X, self.scale_, rotate=isinstance(self.prior, str))
        if isinstance(self.prior, str):
            variances, vectors = np.linalg.eigh(frame.points.T @ frame.points / len(frame.points))
            kept = variances > 1e-10 * variances[-1]
            root = vectors[:, kept] / np.sqrt(variances[kept])
        else:
            root = _prior_root(np.asarray(self.prior, dtype=np.float64), X.shape[1])
        return frame.turned(root)

    def _solve(self, frame: Frame, supervision: Constraints, random: np.random.RandomState) -> np.ndarray:
        may_stretch = self.scale_ is not None and self.prior is None

        def solve(points: np.ndarray) -> np.ndarray:
            return self._solve_in(points, supervision, self.n_neighbors, random, may_stretch=may_stretch)[0]

        return self._narrowly(solve, frame.points, supervision)


def _prior_root(prior: np.ndarray, n_features: int) -> np.ndarray:
    if prior.shape != (n_features, n_features) or not np.isfinite(prior).all() or not np.allclose(prior, prior.T):
        raise ValueError(f"prior must be a finite symmetric matrix of shape ({n_features}, {n_features}).")
    try:
        return np.linalg.cholesky(prior)
    except np.linalg.LinAlgError:
        raise ValueError("prior must be positive definite.") from None
