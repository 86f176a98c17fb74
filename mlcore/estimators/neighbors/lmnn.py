"""Large margin nearest neighbour."""

from dataclasses import KW_ONLY
from typing import Protocol

import numpy as np

from mlcore._checks import check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Triplets
from mlcore.constraints.labels import Classes
from mlcore.constraints.sampling import nearest_positives
from mlcore.distances.euclidean import pair_squared_distances
from mlcore.distances.frame import Chart, column_means
from mlcore.estimators.framed import first_factor, held_near
from mlcore.estimators.hedged import HedgedLearner
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.objectives import Hinge
from mlcore.objectives.comparisons import ComparisonLoss, Comparisons
from mlcore.objectives.large_margin import LargeMarginLoss
from mlcore.objectives.pair_sums import pair_scatter
from mlcore.objectives.pooled import for_each, summed
from mlcore.solvers.general import sharpening
from mlcore.solvers.lbfgs import LBFGS, inverse_curvature
from mlcore.solvers.progress import Progress
from mlcore.solvers.working_set import minimise_margins, minimise_on_working_set

_ROWS_FOR_EARLY_PASSES = 2500


@with_parameters
class LMNN(HedgedLearner):
    """Large margin nearest neighbour: each row's target neighbours come closer, by a margin, than any other class.

    Minimises (1 − μ) Σ d(i, j) + μ Σ [1 + d(i, j) − d(i, l)]₊ over squared distances, for target neighbours j and rows
    l of other classes [1]_. `LMNN(alpha=0, n_passes=1, max_impostors=None, max_samples=None, scale=None)` is the
    paper's form.

    Takes labels, `Chunklets` as the labels of some rows, or `Triplets`, whose (anchor, closer) pairs are then the
    target neighbours.

    Parameters
    ----------
    {n_components:rank}
    {n_neighbors:targets}
    push : float, default=0.5
        μ, the weight of the margin violations, above 0 and at most 1.
    {alpha}
    {hedge}
    n_passes : int, default=3
        How often the target neighbours are chosen: first by the unlearned metric, then by the metric so far. From 5,000
        rows on, the passes before the last see a sample.
    {max_impostors}
    {max_samples:pools}
    {n_principal}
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
    {scale_}
    {shrinkage_:hedge}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Distance metric learning for large margin nearest neighbor classification", K. Q. Weinberger and L. K. Saul,
       JMLR 10, 2009.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import LMNN
    >>> X, y = load_wine(return_X_y=True)
    >>> lmnn = LMNN(n_components=2, random_state=0).fit(X[::2], y[::2])
    >>> lmnn.transform(X).shape
    (178, 2)
    >>> lmnn.score(X[1::2], y[1::2]) > 0.85  # held-out rows' neighbours are of their class
    True
    """

    _constraint_kinds = (Triplets, Chunklets)

    n_components: int | None = None
    _: KW_ONLY
    n_neighbors: int = 3
    push: float = 0.5
    alpha: float = 20.0
    hedge: bool = True
    n_passes: int = 3
    max_impostors: int | None = 24
    max_samples: int | None = MAX_SAMPLES
    n_principal: int | str | None = "auto"
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 1000
    tol: float = 3e-3
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_margins(self)
        check_number("n_passes", self.n_passes, 1, whole=True)

    def _minimise(
        self, points: np.ndarray, supervision: Classes | Triplets, progress: Progress, random: np.random.RandomState
    ) -> np.ndarray:
        start = first_factor(points, supervision, self._rank(points))
        if isinstance(supervision, Triplets):
            return self._solve_triplets(points, supervision, start, progress)
        order = supervision.shuffled(random)
        return self._solve_labels(points[order], supervision[order], start, progress)

    def _solve_labels(self, points: np.ndarray, classes: Classes, start: np.ndarray, progress: Progress) -> np.ndarray:
        if self.n_passes == 1 or len(points) < 2 * _ROWS_FOR_EARLY_PASSES:
            return self._run_passes(points, classes, start, progress, early=self.n_passes - 1, last=True)
        # The early passes serve only to choose the target neighbours, for which a sample will do.
        some = slice(_ROWS_FOR_EARLY_PASSES)
        rough = self._run_passes(points[some], classes[some], start, progress, early=self.n_passes - 1, last=False)
        return self._run_passes(points, classes, start, progress, early=0, last=True, resume=rough)

    def _run_passes(
        self,
        points: np.ndarray,
        classes: Classes,
        start: np.ndarray,
        progress: Progress,
        *,
        early: int,
        last: bool,
        resume: np.ndarray | None = None,
    ) -> np.ndarray:
        pools = classes.pools
        losses = [LargeMarginLoss(points[pool], classes.codes[pool], self.push, self.max_impostors) for pool in pools]

        def choose_targets(factor: np.ndarray | None) -> None:
            for loss in losses:
                embedded = loss.points if factor is None else loss.points @ factor.T
                loss.set_targets(nearest_positives(embedded, loss.codes, self.n_neighbors))
                loss.smoothing = 0.5

        def refresh(factor: np.ndarray) -> None:
            for_each(losses, lambda loss: loss.refresh(factor))

        choose_targets(resume)
        targets = np.vstack([pool.start + loss.target_pairs for pool, loss in zip(pools, losses, strict=True)])
        steps = start_at_the_margin(points, targets, start)
        objective = held_near(summed(losses), steps.x, self.alpha)
        if resume is not None:
            steps.x = resume
        for _ in range(early):
            minimise_on_working_set(steps, objective, refresh, progress, tol=max(10 * self.tol, 1e-2))
            choose_targets(steps.x)
        return minimise_margins(steps, objective, refresh, losses, progress) if last else steps.x

    def _solve_triplets(
        self, points: np.ndarray, triplets: Triplets, start: np.ndarray, progress: Progress
    ) -> np.ndarray:
        weights = np.ones(triplets.n_constraints) if triplets.weights is None else triplets.weights
        indices, weights = triplets.indices[weights > 0], weights[weights > 0]
        targets = np.unique(indices[:, :2], axis=0)
        pull = (1 - self.push) * pair_scatter(points, targets)
        comparisons = Comparisons.of_triplets(points, indices, np.ones(len(indices)), self.push * weights)
        steps = start_at_the_margin(points, targets, start)
        prior = steps.x
        for width in sharpening(progress):

            def objective(factor: np.ndarray, width: float = width) -> tuple[float, np.ndarray]:
                value, gradient = ComparisonLoss(comparisons, Hinge(width)).of_factor(factor)
                pulled = factor @ pull
                return value + float(np.vdot(pulled, factor)), gradient + 2 * pulled

            progress.converged = steps.run(held_near(objective, prior, self.alpha), progress)
        return steps.x


class MarginParameters(Protocol):
    """The parameters that LMNN's relatives share with it."""

    n_neighbors: int
    push: float
    max_impostors: int | None
    max_samples: int | None


def check_margins(method: MarginParameters) -> None:
    """Check the parameters that LMNN's relatives share with it."""
    check_number("n_neighbors", method.n_neighbors, 1, whole=True)
    check_number("push", method.push, 0, 1, above=True)
    check_number("max_impostors", method.max_impostors, 1, whole=True, also=(None,))


def global_chart(
    method: MarginParameters,
    X: Matrix,
    classes: Classes,
    scale: str | None,
    n_basis: int | None,
    random: np.random.RandomState,
) -> tuple[Chart, LMNN]:
    """Fit the plain LMNN that a relative starts from. Return its `n_basis` leading directions, and itself."""
    plain = LMNN(
        n_neighbors=method.n_neighbors,
        push=method.push,
        max_impostors=method.max_impostors,
        max_samples=method.max_samples,
        hedge=False,
        scale=scale,
        random_state=random,
    )
    components = plain._learn_components(X, classes)[:n_basis]
    return Chart(np.arange(X.shape[1]), column_means(X), np.ones(X.shape[1]), components.T), plain


def start_at_the_margin(points: np.ndarray, targets: np.ndarray, directions: np.ndarray) -> LBFGS:
    """Start where a target neighbour is about as far as the margin is wide."""
    distances = pair_squared_distances(points @ directions.T, targets)
    typical = distances[distances > 0].mean() if distances.any() else 1.0
    return LBFGS(directions * np.sqrt(2 / typical), inverse_curvature(pair_scatter(points, targets)))
