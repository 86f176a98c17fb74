"""The base of the iterative linear methods: choose a frame, solve in it, and lift the result back."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from mlcore._checks import check_number
from mlcore._parallel import own_threads, product
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Constraints
from mlcore.constraints.labels import Classes, Targets
from mlcore.distances.frame import Frame, build_frame, fix_signs
from mlcore.estimators.base import LinearLearner
from mlcore.estimators.narrowing import FEWEST_PRINCIPAL, Subspace, telling_subspace
from mlcore.estimators.pooling import pooled
from mlcore.estimators.selection import best_on_holdouts, choose_scale
from mlcore.estimators.unlearned import is_multiple_of_identity, is_negligible, stayed_at_start
from mlcore.solvers.lbfgs import Objective
from mlcore.solvers.progress import Progress
from mlcore.solvers.scatter import Scatter, discriminant_directions

_SHRINKAGES = (0.95, 0.75, 0.5, 0.25, 0.1, 0.02, 0.0)
_FINEST_TOL_FOR_FLOAT32 = 1e-6


class FramedLearner(LinearLearner):
    """Subclasses write `_solve`, for points that are dense, centred and of unit scale."""

    scale: str | None
    max_iter: int
    tol: float
    random_state: Seed

    _wanted_principal: ClassVar[int] = FEWEST_PRINCIPAL

    @abstractmethod
    def _solve(self, frame: Frame, supervision: Any, random: np.random.RandomState) -> np.ndarray:
        """Return G for the frame's points."""

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("n_principal", getattr(self, "n_principal", None), 1, whole=True, also=("auto", None))

    def _frame(self, X: Matrix, supervision: Constraints, random: np.random.RandomState) -> Frame:
        self.scale_ = choose_scale(X, supervision, self._wanted_scale(), random)
        return build_frame(X, self.scale_, rotate=self._may_rotate())

    def _row_limit(self) -> int | None:
        return self.get_params(deep=False).get("max_samples")

    def _may_rotate(self) -> bool:
        """Whether the method is indifferent to a rotation of the columns."""
        return True

    def _learn_components(self, X: Matrix, supervision: Constraints) -> np.ndarray:
        random = check_random_state(self.random_state)
        X, supervision = pooled(*labelled_part(X, supervision), self._row_limit(), random)
        with own_threads():
            frame = self._frame(X, supervision, random).rounded(working_dtype(self.scale_, self.tol))
            factor = self._solve_and_check(frame, supervision, random)
            return fix_signs(frame.lift(self._ordered(factor, frame.points)))

    def _solve_and_check(self, frame: Frame, supervision: Constraints, random: np.random.RandomState) -> np.ndarray:
        """`_solve`, noting whether it learned anything."""
        self._unlearned_cause = None  # `_solve` may know a more exact one
        factor = self._solve(frame, supervision, random)
        if self._unlearned_cause is None and _is_unlearned(factor, frame.points, supervision):
            self._unlearned_cause = stayed_at_start(self)
        return factor

    def _subspace(self, points: np.ndarray, supervision: Constraints) -> Subspace | None:
        """The directions to which `n_principal` confines the fit, for a method that has this parameter."""
        parameters = self.get_params(deep=False)
        n_principal = parameters.get("n_principal")
        is_exact = self.scale is None or parameters.get("alpha") == 0 or parameters.get("bounds") is not None
        if not self._may_rotate() or (is_exact and n_principal == "auto"):
            return None
        return telling_subspace(points, supervision, n_principal, self.n_components, self._wanted_principal)

    def _narrowly(
        self, fit: Callable[[np.ndarray], np.ndarray], points: np.ndarray, supervision: Constraints
    ) -> np.ndarray:
        """Return `fit`'s G for the points, having shown it only those directions."""
        subspace = self._subspace(points, supervision)
        return fit(points) if subspace is None else subspace.widen(fit(subspace.narrow(points)))

    def _ordered(self, factor: np.ndarray, points: np.ndarray) -> np.ndarray:
        return principal_rows(factor, points)

    def _rank(self, points: np.ndarray) -> int:
        return min(self.n_components or points.shape[1], points.shape[1])

    def _trial_progress(self) -> Progress:
        """Limits for a fit that only serves to compare settings."""
        return Progress(self.max_iter, max(10 * self.tol, 1e-3))

    def _fit_and_shrink(
        self,
        fit: Callable[[np.ndarray, Any, Progress], np.ndarray],
        points: np.ndarray,
        supervision: Constraints,
        shrinkage: float | str,
        random: np.random.RandomState,
    ) -> np.ndarray:
        """Fit, then give the share `shrinkage` of the embedding's variance back to the unlearned metric."""

        def optimum(some_points: np.ndarray, some_supervision: Constraints, progress: Progress) -> np.ndarray:
            return self._narrowly(lambda shown: fit(shown, some_supervision, progress), some_points, some_supervision)

        def trial(some_points: np.ndarray, some_supervision: Constraints) -> Iterable[np.ndarray]:
            with self._trial_progress() as progress:
                factor = optimum(some_points, some_supervision, progress)
            if self.n_components is None:
                return _blends(factor, points)
            return [self._ordered(shrink(factor, points, share), points)[: self.n_components] for share in _SHRINKAGES]

        if isinstance(shrinkage, str):
            self.shrinkage_ = _SHRINKAGES[best_on_holdouts(points, supervision, trial, random)]
        else:
            self.shrinkage_ = float(shrinkage)
        with self._iterations() as progress:
            factor = optimum(points, supervision, progress)
        return shrink(factor, points, self.shrinkage_)


def working_dtype(scale: str | None, tol: float) -> type:
    """float32 doubles the speed, and is safe for scaled data unless the tolerance is tight."""
    return np.float32 if scale is not None and tol >= _FINEST_TOL_FOR_FLOAT32 else np.float64


def labelled_part(X: Matrix, supervision: Constraints) -> tuple[Matrix, Constraints]:
    """Read chunklets as the classes of some rows: each row in one gets its likeliest."""
    if not isinstance(supervision, Chunklets):
        return X, supervision
    rows = np.flatnonzero(supervision.assigned)
    likeliest = np.asarray(supervision.memberships.argmax(axis=1)).ravel()
    classes = Classes(likeliest)[rows]
    if not 0 < classes.codes.max() < len(rows) - 1:
        raise ValueError("The method needs at least two chunklets, one of them with two rows.")
    return X[rows], classes


def principal_rows(factor: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Rotate the embedding, which keeps its distances, so that its variance falls from row to row."""
    stride = math.ceil(len(points) / 20_000)
    embedded = product(points[::stride], factor.T)
    if (np.count_nonzero(factor, axis=1) <= 1).all():  # a diagonal metric is only reordered
        return factor[np.argsort(-np.einsum("ij,ij->j", embedded, embedded), kind="stable")]
    return np.linalg.eigh(embedded.T @ embedded)[1].T[::-1] @ factor


def factor_of(A: np.ndarray) -> np.ndarray:
    """A square G with GᵀG = A, for a positive semi-definite A or the vector of a diagonal one."""
    if A.ndim == 1:
        return np.diag(np.sqrt(np.maximum(A, 0)))
    used = np.flatnonzero(A.any(axis=0))  # so that a dropped column's weights are exactly 0
    eigenvalues, vectors = np.linalg.eigh(A[np.ix_(used, used)])
    factor = np.zeros_like(A)
    factor[: len(used), used] = (vectors * np.sqrt(np.maximum(eigenvalues, 0))).T[::-1]
    return factor


def shrink(factor: np.ndarray, points: np.ndarray, share: float) -> np.ndarray:
    """Blend A with the multiple of the identity that spreads the points as much."""
    if share == 0:
        return factor
    moment = (points.T @ points).astype(np.float64)
    A = factor.T @ factor
    multiple = np.vdot(A, moment) / np.trace(moment) or 1
    blended = (1 - share) * A + share * multiple * np.eye(len(A))
    is_diagonal = np.array_equal(A, np.diag(np.diag(A)))
    return factor_of(np.diag(blended) if is_diagonal else blended)


def _blends(factor: np.ndarray, points: np.ndarray) -> Iterator[np.ndarray]:
    """What `shrink` gives for each of the shrinkages, up to a rotation. A Cholesky factor is much the cheapest."""
    A = factor.T @ factor
    moment = (points.T @ points).astype(np.float64)
    unlearned = (np.vdot(A, moment) / np.trace(moment) or 1) * np.eye(len(A))
    for share in _SHRINKAGES:
        yield np.linalg.cholesky((1 - share) * A + share * unlearned).T if share else factor


def first_factor(points: np.ndarray, supervision: Constraints, rank: int) -> np.ndarray:
    """The identity or, for a lower rank, orthonormal rows along which the classes or targets differ most."""
    if rank == points.shape[1]:
        return np.eye(rank)
    exact = points.astype(np.float64)
    within = np.eye(points.shape[1])
    between = exact.T @ exact / len(exact)
    if isinstance(supervision, Classes):
        scatter = Scatter(exact, Chunklets(supervision.codes).memberships)
        within = scatter.shrunk(scatter.shrinkage_terms(0.3))
        # A little of the total scatter orders the directions along which the classes do not differ.
        between = scatter.between() + 1e-3 * between
    elif isinstance(supervision, Targets):
        trends = exact.T @ (supervision.values - supervision.values.mean(axis=0))
        between = between / np.trace(between) + trends @ trends.T / (np.sum(trends**2) or 1)
    _, directions = discriminant_directions(within, between)
    orthonormal, _ = np.linalg.qr(directions[:rank].T)
    return fix_signs(orthonormal.T)


def _is_unlearned(factor: np.ndarray, points: np.ndarray, supervision: Constraints) -> bool:
    """Whether G is, up to its size and a rotation, the identity or the leading principal directions."""
    if len(factor) >= points.shape[1]:
        return is_multiple_of_identity(factor.T @ factor)
    if isinstance(supervision, Classes | Targets):  # these choose the directions that a lower rank starts from
        return False
    start = first_factor(points, supervision, len(factor))
    size = np.vdot(factor, factor) / len(factor)
    return is_negligible(np.linalg.norm(factor.T @ factor - size * start.T @ start), size)


def held_near(objective: Objective, start: np.ndarray, strength: float) -> Objective:
    """Add strength·‖G − start‖², measured in units of the mean squared length of the start's rows."""
    weight = strength * (start.size // start.shape[-1]) / np.vdot(start, start)

    def held(factor: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(factor)
        gap = factor - start
        return value + weight * float(np.vdot(gap, gap)), gradient + 2 * weight * gap

    return held if strength else objective


def labelled_sample(
    X: Matrix, supervision: Constraints, max_samples: int | None, random: np.random.RandomState
) -> tuple[Matrix, Constraints]:
    """The rows to learn from, in random order if they are labelled, as sampling impostors needs."""
    X, supervision = pooled(*labelled_part(X, supervision), max_samples, random)
    if not isinstance(supervision, Classes):
        return X, supervision
    order = supervision.shuffled(random)
    return X[order], supervision[order]
