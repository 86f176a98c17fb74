"""The general model: any loss, regularizer, domain and solver that fit together."""

from typing import Any

import numpy as np

from mlcore._checks import check_choice, check_number
from mlcore._typing import Seed
from mlcore.constraints import Chunklets, Pairs, Triplets
from mlcore.constraints.labels import Classes
from mlcore.constraints.sampling import local_triplets
from mlcore.distances.frame import Frame
from mlcore.estimators.framed import factor_of, first_factor
from mlcore.estimators.pairs.bounds import Bounded, bound_pairs, bound_triplets, check_bounds, pairs_from, reweighted
from mlcore.estimators.pairs.indefinite import PossiblyIndefinite
from mlcore.objectives import Loss, Regularizer, TraceProduct
from mlcore.objectives.comparisons import ComparisonLoss, Comparisons
from mlcore.objectives.losses import LOSSES
from mlcore.objectives.pair_sums import pair_scatter
from mlcore.objectives.regularizers import REGULARIZERS, Spectral
from mlcore.solvers.domains import DOMAINS, Penalty
from mlcore.solvers.general import SOLVERS, choose_solver, solve


class RegularizedMetric(PossiblyIndefinite):
    """The general model of metric learning: minimise r(A) + λ Σ loss(violation of each constraint).

    See Kulis, "Metric Learning: A Survey", 2013, section 2.3. Takes `Pairs` (with target distances too),
    `Triplets`, labels, or `Chunklets` as the labels of some rows. With `scale=None` the objective is
    exactly that, on X as it is. Otherwise A refers to the scaled columns, and violations are measured in
    units of the mean bound, so that one `loss_weight` suits data in any units.

    Parameters
    ----------
    n_components : int, optional
        A limit on the rank of A, which makes the problem non-convex.
    loss : {"hinge", "squared_hinge", "logistic", "squared"} or `mlcore.objectives.Loss`
    regularizer : str or `mlcore.objectives.Regularizer`
        "logdet", "von_neumann", "frobenius", "trace", "trace_product", "l1" or "l21".
    domain : {"psd", "diagonal", "unconstrained"}
        An unconstrained A gives scores, but neither distances nor `transform`.
    solver : {"auto", "lbfgs", "proximal", "bregman", "stochastic", "cutting_planes"}
        L-BFGS on G needs a smooth regularizer. Proximal gradient on A (projected gradient, for a
        regularizer without a prox) and its stochastic form take any. Bregman projections need LogDet and the
        hinge. Cutting planes need a prox. "auto" is L-BFGS where it applies, else proximal gradient.
    loss_weight : float
        λ.
    bounds : (float, float), optional
        The distances, not squared, for similar and for dissimilar pairs. By default they follow the data.
    margin : float, optional
        The triplets' margin in squared distance. By default half of each one's mean squared distance.
    n_neighbors : int or None
        Labels give triplets of each row's nearest friends and strangers. None draws random pairs.
    scale, normalize, max_iter, tol, random_state, verbose
        As for `LMNN`.

    Attributes
    ----------
    signs_ : array of shape (n_components,)
        If unconstrained: A is `components_.T * signs_ @ components_`.
    components_, mean_, scale_, solver_, n_iter_, converged_, objective_history_
    """

    _constraint_kinds = (Pairs, Triplets, Chunklets)

    def __init__(
        self,
        n_components: int | None = None,
        *,
        loss: str | Loss = "hinge",
        regularizer: str | Regularizer = "logdet",
        domain: str = "psd",
        solver: str = "auto",
        loss_weight: float = 0.05,
        bounds: tuple[float, float] | None = None,
        margin: float | None = None,
        n_neighbors: int | None = 3,
        scale: str | None = "auto",
        normalize: bool = False,
        max_iter: int = 2000,
        tol: float = 1e-4,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.loss = loss
        self.regularizer = regularizer
        self.domain = domain
        self.solver = solver
        self.loss_weight = loss_weight
        self.bounds = bounds
        self.margin = margin
        self.n_neighbors = n_neighbors
        self.scale = scale
        self.normalize = normalize
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("domain", self.domain, DOMAINS)
        check_choice("solver", self.solver, ("auto", *SOLVERS))
        check_number("loss_weight", self.loss_weight, 0, 1e300, above=True)
        check_number("margin", self.margin, above=True, also=(None,))
        check_number("n_neighbors", self.n_neighbors, 1, whole=True, also=(None,))
        check_bounds(self.bounds)
        choose_solver(self.solver, *self._parts(), self.domain, self.n_components)

    def _parts(self) -> tuple[Loss, Regularizer]:
        parts = []
        for name, part, named, base in (
            ("loss", self.loss, LOSSES, Loss),
            ("regularizer", self.regularizer, REGULARIZERS, Regularizer),
        ):
            if not isinstance(part, base) and not (isinstance(part, str) and part in named):
                raise ValueError(
                    f"{name} must be one of {', '.join(map(repr, named))}, or an instance of "
                    f"mlcore.objectives.{base.__name__}; got {part!r}."
                )
            parts.append(named[part] if isinstance(part, str) else part)
        return parts[0], parts[1]  # type: ignore[return-value]

    def _may_rotate(self) -> bool:
        return self.domain != "diagonal" and isinstance(self._parts()[1], Spectral)

    def _solve(self, frame: Frame, supervision: Any, random: np.random.RandomState) -> np.ndarray:
        loss, regularizer = self._parts()
        comparisons, stretch = self._comparisons(frame.points, supervision, loss, random)
        unit = 1.0 if self.scale_ is None else float(np.abs(comparisons.bounds).mean())
        points = comparisons.points / float(np.sqrt(unit))
        comparisons = Comparisons(points, comparisons.pairs, comparisons.bounds / unit, comparisons.weights)
        if isinstance(regularizer, TraceProduct):
            regularizer = TraceProduct(_matrix_in_frame(regularizer.C, frame, stretch, comparisons))

        rank = self._rank(points)
        limit = rank if rank < points.shape[1] else None
        self.solver_ = choose_solver(self.solver, loss, regularizer, self.domain, limit)
        start = first_factor(points, supervision, rank if self.solver_ == "lbfgs" else points.shape[1])
        if self.solver_ != "lbfgs":
            comparisons = Comparisons(
                points.astype(np.float64), comparisons.pairs, comparisons.bounds, comparisons.weights
            )
        data = ComparisonLoss(reweighted(comparisons, self.loss_weight), loss)
        with self._iterations() as progress:
            A = solve(self.solver_, data, Penalty(regularizer, self.domain, limit), start, progress, random)
        if np.abs(A).max() < 1e-9:
            raise ValueError(f"The regularizer shrank the metric to zero. Raise loss_weight from {self.loss_weight}.")
        return stretch * (self._signed_factor(A) if self.domain == "unconstrained" else factor_of(A))

    def _comparisons(self, points: np.ndarray, supervision: Any, loss: Loss, random: np.random.RandomState) -> Bounded:
        may_stretch = self.scale_ is not None
        if isinstance(supervision, Classes) and self.n_neighbors is not None and self.bounds is None:
            supervision = local_triplets(points, supervision.codes, self.n_neighbors)
        if isinstance(supervision, Triplets):
            return bound_triplets(points, supervision, self.margin, may_stretch=may_stretch)
        pairs = pairs_from(points, supervision, self.n_neighbors, random)
        return bound_pairs(points, pairs, self.bounds, local=False, may_stretch=may_stretch, one_sided=loss.symmetric)


def _matrix_in_frame(C: np.ndarray | None, frame: Frame, stretch: float, comparisons: Comparisons) -> np.ndarray:
    if C is None:
        return pair_scatter(comparisons.points, np.unique(comparisons.pairs[: len(comparisons)], axis=0))
    matrix = np.asarray(C, dtype=np.float64)
    if matrix.shape != (frame.n_features,) * 2 or not np.isfinite(matrix).all():
        raise ValueError(f"TraceProduct's C must be finite and of shape {(frame.n_features,) * 2}.")
    to_frame = stretch * frame.lift(np.eye(frame.points.shape[1]))
    eigenvalues = np.linalg.eigvalsh(matrix := (matrix + matrix.T) / 2)
    if eigenvalues[0] < -1e-9 * abs(eigenvalues[-1]):
        raise ValueError("TraceProduct's C must be positive semi-definite.")
    return to_frame @ matrix @ to_frame.T
