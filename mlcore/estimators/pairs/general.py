"""r(A) + λ Σ loss(violation), for `RegularizedMetric` and the methods that are special cases of it."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from mlcore._checks import check_number
from mlcore.constraints import Chunklets, Constraints, Pairs, Triplets
from mlcore.constraints.labels import Classes
from mlcore.constraints.sampling import local_triplets
from mlcore.distances.frame import Frame
from mlcore.estimators.framed import factor_of, first_factor
from mlcore.estimators.narrowing import OUTSIDE_SHARE
from mlcore.estimators.pairs.bounds import Bounded, bound_pairs, bound_triplets, check_bounds, pairs_from, reweighted
from mlcore.estimators.pairs.indefinite import PossiblyIndefinite
from mlcore.estimators.unlearned import shrank_to_zero
from mlcore.objectives import Loss, Regularizer, TraceProduct
from mlcore.objectives.comparisons import ComparisonLoss, Comparisons
from mlcore.objectives.pair_sums import pair_scatter
from mlcore.objectives.regularizers import Spectral, Trace
from mlcore.solvers.domains import Penalty
from mlcore.solvers.general import choose_solver, solve


class GeneralModel(PossiblyIndefinite):
    """Subclasses name the parts, and fix whichever of these settings they do not offer as parameters."""

    _constraint_kinds: ClassVar[tuple[type[Constraints], ...]] = (Pairs, Triplets, Chunklets)
    domain: str = "psd"
    solver: str = "auto"
    bounds: tuple[float, float] | None = None
    margin: float | None
    loss_weight: float
    n_neighbors: int | None

    @abstractmethod
    def _parts(self) -> tuple[Loss, Regularizer]: ...

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("margin", self.margin, above=True, also=(None,))
        check_bounds(self.bounds)

    def _may_rotate(self) -> bool:
        return self.domain != "diagonal" and isinstance(self._parts()[1], Spectral)

    def _solve(self, frame: Frame, supervision: Constraints, random: np.random.RandomState) -> np.ndarray:
        subspace = self._subspace(frame.points, supervision) if self.domain == "psd" else None
        if subspace is None:
            return self._optimum(frame, supervision, random)
        factor = self._optimum(frame.turned(subspace.inside).rounded(frame.points.dtype.type), supervision, random)
        # The trace takes all weight from a direction that no constraint needs.
        return subspace.widen(factor, 0 if isinstance(self._parts()[1], Trace) else OUTSIDE_SHARE)

    def _optimum(self, frame: Frame, supervision: Constraints, random: np.random.RandomState) -> np.ndarray:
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
        if np.abs(A).max() < 1e-7:
            A = self._instead_of_zero(points)
        return stretch * (self._signed_factor(A) if self.domain == "unconstrained" else factor_of(A))

    def _instead_of_zero(self, points: np.ndarray) -> np.ndarray:
        self._unlearned_cause = shrank_to_zero(self.loss_weight)
        self.converged_ = False  # what is kept is not the optimum
        return np.eye(points.shape[1])

    def _comparisons(
        self, points: np.ndarray, supervision: Constraints, loss: Loss, random: np.random.RandomState
    ) -> Bounded:
        may_stretch = self.scale_ is not None
        if isinstance(supervision, Classes) and self.n_neighbors is not None and self.bounds is None:
            supervision = local_triplets(points, supervision, self.n_neighbors)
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
    matrix = (matrix + matrix.T) / 2
    eigenvalues = np.linalg.eigvalsh(matrix)
    if eigenvalues[0] < -1e-9 * abs(eigenvalues[-1]):
        raise ValueError("TraceProduct's C must be positive semi-definite.")
    return to_frame @ matrix @ to_frame.T
