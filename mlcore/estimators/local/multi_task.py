"""LMNN for several related tasks."""

import copy
from collections.abc import Hashable
from dataclasses import KW_ONLY
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from mlcore._checks import check_number
from mlcore._parameters import with_parameters
from mlcore._typing import MatrixLike, Seed
from mlcore.constraints import Chunklets, Constraints
from mlcore.constraints.labels import Classes, encode_labels
from mlcore.constraints.sampling import nearest_positives
from mlcore.distances.frame import Frame, fix_signs
from mlcore.estimators.framed import FramedLearner, first_factor, labelled_part
from mlcore.estimators.neighbors.lmnn import check_margins, start_at_the_margin
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.estimators.unlearned import is_negligible
from mlcore.estimators.validation import check_training_features, warn_of_contradictions
from mlcore.objectives import Frobenius
from mlcore.objectives.large_margin import LargeMarginLoss
from mlcore.objectives.pooled import for_each
from mlcore.solvers.domains import Penalty
from mlcore.solvers.working_set import minimise_margins


class _TaskClasses(Classes):
    def __init__(self, codes: np.ndarray, tasks: np.ndarray) -> None:
        super().__init__(codes)
        self.tasks = tasks

    def _keep(self, rows: np.ndarray) -> None:
        super()._keep(rows)
        self.tasks = self.tasks[rows]


class _TaskLoss(NamedTuple):
    """The LMNN loss on one task's rows in one pool."""

    rows: np.ndarray
    layers: list[int]  # the factors whose metrics add up to the task's: the shared one, then its own
    loss: LargeMarginLoss

    def factor(self, factors: np.ndarray) -> np.ndarray:
        """Stacking factors adds their metrics."""
        return np.vstack(list(factors[self.layers]))


@with_parameters
class MultiTaskLMNN(FramedLearner):
    """`LMNN` for related tasks with the same columns: task t measures by A₀ + Aₜ, so small tasks borrow from the rest.

    Minimises γ₀‖A₀ − I‖² + Σₜ (γ‖Aₜ‖² + task t's LMNN loss) [1]_. `MultiTaskLMNN(max_impostors=None, scale=None)` is
    the paper's form. Rows are compared only within their task. The estimator itself measures by the shared A₀, and
    `for_task` gives a task's metric.

    Parameters
    ----------
    n_components : int or None, default=None
        The rank of A₀ and of each Aₜ. None sets no limit.
    alpha : float, default=5.0
        γ₀, the strength of the pull of A₀ towards I. Unless `scale` is None, I is the multiple of the unlearned metric
        at which the fit starts.
    task_alpha : float, default=5.0
        γ, the strength of the pull of each Aₜ towards 0. The larger it is, the more alike the tasks' metrics.
    {n_neighbors:targets}
    {push}
    {max_impostors}
    {max_samples:pools}
    {scale}
    {normalize}
    {max_iter}
    {tol:hinge}
    {random_state}
    {verbose}

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The factor of the shared A₀, in X's own units.
    {mean_}
    tasks_ : ndarray of shape (n_tasks,)
        The distinct tasks. It is empty if none were given.
    task_components_ : ndarray of shape (n_tasks, n_components, n_features)
        The factor of each Aₜ, in the order of `tasks_`.
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Large margin multi-task metric learning", S. Parameswaran and K. Q. Weinberger, NIPS 2010.

    Examples
    --------
    >>> import numpy as np
    >>> from mlcore import MultiTaskLMNN
    >>> X = np.random.RandomState(0).normal(size=(120, 3))
    >>> tasks = np.repeat(["a", "b"], 60)
    >>> y = np.where(tasks == "a", X[:, 0], X[:, 2]) > 0  # each task depends on its own column
    >>> metric = MultiTaskLMNN(random_state=0).fit(X, y, tasks=tasks)
    >>> [int(metric.for_task(task).get_mahalanobis_matrix().diagonal().argmax()) for task in "ab"]
    [0, 2]
    """

    _constraint_kinds = (Chunklets,)

    n_components: int | None = None
    _: KW_ONLY
    alpha: float = 5.0
    task_alpha: float = 5.0
    n_neighbors: int = 3
    push: float = 0.5
    max_impostors: int | None = 24
    max_samples: int | None = MAX_SAMPLES
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 1000
    tol: float = 3e-3
    random_state: Seed = None
    verbose: bool = False

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike | None = None,
        *,
        constraints: Constraints | None = None,
        tasks: ArrayLike | None = None,
    ) -> Self:
        """Learn the metrics.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows of all tasks.
        y : array-like of shape (n_samples,), default=None
            Class labels of any type. Tasks may have labels of their own.
        constraints : Chunklets, default=None
            The labels of some rows. `constraints` takes precedence over `y`.
        tasks : array-like of shape (n_samples,), default=None
            Each row's task, of any type. Without tasks there is only A₀.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._check_parameters()
        X = check_training_features(self, X)
        supervision = self._read_supervision(X.shape[0], y, constraints)
        if tasks is None:
            self.tasks_: np.ndarray = np.arange(0)
            task_codes = np.zeros(X.shape[0], int)
        else:
            self.tasks_, task_codes = encode_labels(tasks)
        if len(task_codes) != X.shape[0]:
            raise ValueError(f"X has {X.shape[0]} rows but tasks has {len(task_codes)}.")
        if tasks is None:  # one row may well have a different label in each task
            warn_of_contradictions(X, supervision)
        labelled_tasks, classes = labelled_part(task_codes, supervision)
        assert isinstance(classes, Classes)
        labelled_rows, _ = labelled_part(X, supervision)
        self._fit(labelled_rows, _TaskClasses(classes.codes, labelled_tasks))
        if not is_negligible(np.square(self.task_components_).sum(axis=1), np.square(self.components_).sum(axis=0)):
            self._unlearned_cause = None  # a task's own metric was learned, whatever became of the shared one
        self._warn_if_unlearned()
        return self

    def for_task(self, task: Hashable) -> Self:
        """Return a fitted copy that measures by this task's A₀ + Aₜ."""
        check_is_fitted(self)
        known = self.tasks_.tolist()
        if task not in known:
            raise ValueError(f"There is no task {task!r}; the tasks are {known}.")
        stacked = np.vstack([self.components_, self.task_components_[known.index(task)]])
        own = copy.copy(self)
        own.components_ = stacked if len(stacked) <= stacked.shape[1] else fix_signs(np.linalg.qr(stacked)[1])
        own.tasks_ = self.tasks_[:0]
        own.task_components_ = self.task_components_[:0]
        return own

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_margins(self)
        check_number("task_alpha", self.task_alpha)

    def _task_losses(self, points: np.ndarray, classes: Classes, random: np.random.RandomState) -> list[_TaskLoss]:
        tasks = classes.tasks if isinstance(classes, _TaskClasses) else np.zeros_like(classes.codes)
        parts = []
        for pool in classes.pools:
            shuffled = random.permutation(np.arange(len(points))[pool])
            for task in np.unique(tasks[shuffled]):
                rows = shuffled[tasks[shuffled] == task]
                loss = LargeMarginLoss(points[rows], classes.codes[rows], self.push, self.max_impostors)
                loss.set_targets(nearest_positives(loss.points, loss.codes, self.n_neighbors))
                layers = [0, 1 + task] if len(self.tasks_) else [0]
                parts.append(_TaskLoss(rows, layers, loss))
        return parts

    def _solve(self, frame: Frame, supervision: Classes, random: np.random.RandomState) -> np.ndarray:
        if not isinstance(supervision, _TaskClasses):
            self.tasks_ = np.arange(0)
        points = frame.points
        n_tasks = len(self.tasks_)
        parts = self._task_losses(points, supervision, random)
        targets = np.vstack([part.rows[part.loss.target_pairs] for part in parts])
        steps = start_at_the_margin(points, targets, first_factor(points, supervision, self._rank(points)))
        unit = 1.0 if self.scale_ is None else float(np.vdot(steps.x, steps.x)) / len(steps.x)
        steps.x = np.array([steps.x] + [0.3 * steps.x] * n_tasks)  # (1 + n_tasks, rank, n_dimensions)
        shared_penalty = (self.alpha, Penalty(Frobenius(unit), "psd"))
        task_penalty = (self.task_alpha, Penalty(Frobenius(), "psd"))
        penalties = [shared_penalty] + [task_penalty] * n_tasks

        def objective(factors: np.ndarray) -> tuple[float, np.ndarray]:
            value = 0.0
            gradient = np.zeros_like(factors)
            for layer, (strength, penalty) in enumerate(penalties):
                cost, slope = penalty.of_factor(factors[layer])
                value += 2 * strength * cost / unit**2
                gradient[layer] = 2 * strength * slope / unit**2
            found = for_each(parts, lambda part: part.loss.of_factor(part.factor(factors)))
            for part, (cost, slope) in zip(parts, found, strict=True):
                value += cost
                gradient[part.layers] += slope.reshape(-1, *factors.shape[1:])
            return value, gradient

        def refresh(factors: np.ndarray) -> None:
            for_each(parts, lambda part: part.loss.refresh(part.factor(factors)))

        with self._iterations() as progress:
            shared, *own = minimise_margins(steps, objective, refresh, [part.loss for part in parts], progress)
        lifted = np.array([frame.lift(factor) for factor in own])
        self.task_components_ = lifted.reshape(n_tasks, len(shared), frame.n_features)
        return shared
