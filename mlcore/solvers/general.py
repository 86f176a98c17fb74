"""The general model, r(A) + Σ weight·loss(violation), by whichever solver suits its parts."""

from collections.abc import Iterator

import numpy as np

from mlcore.objectives import L1, L21, Hinge, LogDet, Loss, Regularizer, Trace, TraceProduct
from mlcore.objectives.comparisons import ComparisonLoss
from mlcore.objectives.offset_hinge import OffsetHinge
from mlcore.solvers.bregman import project_cyclically
from mlcore.solvers.cutting_planes import cut_planes
from mlcore.solvers.domains import Penalty
from mlcore.solvers.lbfgs import LBFGS, Objective, inverse_curvature
from mlcore.solvers.progress import Progress
from mlcore.solvers.proximal import ProximalGradient, StochasticGradient

SOLVERS = ("lbfgs", "proximal", "bregman", "stochastic", "cutting_planes")
_MOST_BATCHES = 16


def choose_solver(solver: str, loss: Loss, regularizer: Regularizer, domain: str, rank: int | None) -> str:
    """Return the solver to use, or refuse parts that do not fit together, by name."""
    name = type(regularizer).__name__
    needs_psd = getattr(regularizer, "needs_positive", False) or isinstance(regularizer, TraceProduct)
    if domain == "unconstrained" and needs_psd:
        raise ValueError(f"The regularizer {name} has no minimum on domain='unconstrained'; use 'psd' or 'diagonal'.")
    has_prox = hasattr(regularizer, "prox")
    smooth = hasattr(regularizer, "gradient")
    if not (has_prox or smooth):
        raise ValueError(f"The regularizer {name} needs a gradient(A) or a prox(A, step) method.")
    if domain == "diagonal" and isinstance(regularizer, L1 | L21):
        smooth = True
    if domain == "unconstrained" and isinstance(regularizer, Trace):
        smooth = False
    thin_logdet = rank is not None and isinstance(regularizer, LogDet)
    by_factor = [(not thin_logdet, "a regularizer that is finite under a rank limit, which LogDet is not")]
    needs = {
        "lbfgs": [
            (smooth, f"a regularizer that is smooth on the domain, which {name} is not"),
            (rank is None or domain == "psd", "domain='psd' for a rank limit"),
        ],
        "proximal": by_factor,
        "stochastic": by_factor,
        "cutting_planes": [
            (has_prox, f"a regularizer with a prox, which {name} lacks"),
            (rank is None, "no rank limit"),
        ],
        "bregman": [
            (isinstance(regularizer, LogDet), f"the LogDet regularizer, not {name}"),
            (loss == Hinge(), f"the hinge loss, not {type(loss).__name__}"),
            (domain == "psd" and rank is None, "domain='psd' and no rank limit"),
        ],
    }
    if solver == "auto":
        solver = "lbfgs" if all(met for met, _ in needs["lbfgs"]) else "proximal"
    unmet = [need for met, need in needs[solver] if not met]
    if unmet:
        raise ValueError(f"solver={solver!r} needs {unmet[0]}.")
    return solver


def solve(
    solver: str,
    data: ComparisonLoss,
    penalty: Penalty,
    start: np.ndarray,
    progress: Progress,
    random: np.random.RandomState,
) -> np.ndarray:
    """Return A, or its diagonal. `start` is a factor of the first A, with as many rows as the rank may be."""

    def objective(A: np.ndarray) -> float:
        return data.of_matrix(A)[0] + penalty.value(A)

    if solver == "bregman":
        return project_cyclically(data.comparisons, objective, progress, random, soft_bounds=False)
    if solver == "lbfgs":
        return _by_lbfgs(data, penalty, start, progress)
    if penalty.domain == "diagonal":
        first = np.full(start.shape[1], np.mean(start**2) * start.shape[1])
    else:
        first = start.T @ start
    if solver == "cutting_planes":
        return cut_planes(data.of_matrix, penalty, first, progress).A

    if solver == "stochastic":
        return _by_stochastic_gradient(data, penalty, first, progress, random)
    steps = ProximalGradient(first, penalty)
    for loss in smoothings(data, progress):
        progress.converged = steps.run(_smooth_part(data.with_loss(loss), penalty, 1), progress)
    return steps.x


def _by_stochastic_gradient(
    data: ComparisonLoss, penalty: Penalty, first: np.ndarray, progress: Progress, random: np.random.RandomState
) -> np.ndarray:
    steps = StochasticGradient(first, penalty)
    shuffled = random.permutation(len(data.comparisons))
    n_batches = int(np.clip(len(shuffled) // 32, 1, _MOST_BATCHES))
    batches = [data.comparisons.subset(part) for part in np.array_split(shuffled, n_batches)]
    for loss in smoothings(data, progress):
        pieces = [_smooth_part(ComparisonLoss(batch, loss), penalty, 1 / n_batches) for batch in batches]
        progress.converged = steps.run_batches(pieces, progress, random)
    return steps.x


def smoothings(data: ComparisonLoss, progress: Progress) -> Iterator[Loss | OffsetHinge]:
    """The loss itself or, for the hinge, ever sharper smooth versions, down to a width that `tol` sets."""
    if data.loss != Hinge():
        yield data.loss
        return
    unit = float(np.abs(data.comparisons.bounds).mean()) or 1.0
    for width in sharpening(progress):
        yield Hinge(width * unit)


def sharpening(progress: Progress, widest: float = 0.3) -> Iterator[float]:
    """Widths of the hinge's rounded corner, each to be solved to convergence before the next."""
    width = widest
    finest = max(min(100 * progress.tol, widest), 1e-5)
    while True:
        yield width
        if not progress.converged or width <= finest:
            return
        width = max(width / 5, finest)
        progress.converged = False


def _smooth_part(data: ComparisonLoss, penalty: Penalty, share: float) -> Objective:
    return data.of_matrix if penalty.has_prox else _with_regularizer(data, penalty, share)


def _with_regularizer(data: ComparisonLoss, penalty: Penalty, share: float = 1) -> Objective:
    def objective(A: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = data.of_matrix(A)
        return value + share * penalty.value(A), gradient + share * penalty.gradient(A)

    return objective


def on_factor(data: ComparisonLoss, penalty: Penalty) -> Objective:
    """The objective as a function of G, where A = GᵀG."""

    def objective(G: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = data.of_factor(G)
        cost, slope = penalty.of_factor(G)
        return value + cost, gradient + slope

    return objective


def _on_roots(data: ComparisonLoss, penalty: Penalty) -> Objective:
    def objective(roots: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = _with_regularizer(data, penalty)(roots**2)
        return value, 2 * roots * gradient

    return objective


def _by_lbfgs(data: ComparisonLoss, penalty: Penalty, start: np.ndarray, progress: Progress) -> np.ndarray:
    if penalty.domain == "psd":
        steps = LBFGS(start, inverse_curvature(data.comparisons.scatter(data.comparisons.weights)))
        objective_of = on_factor
    elif penalty.domain == "diagonal":
        steps = LBFGS(np.linalg.norm(start, axis=0))
        objective_of = _on_roots
    else:
        steps = LBFGS(start.T @ start)
        objective_of = _with_regularizer
    for loss in smoothings(data, progress):
        progress.converged = steps.run(objective_of(data.with_loss(loss), penalty), progress)
    if penalty.domain == "psd":
        return steps.x.T @ steps.x
    return np.square(steps.x) if penalty.domain == "diagonal" else steps.x
