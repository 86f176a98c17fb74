"""LMNN for several related tasks."""

import copy
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mlcore._checks import check_number
from mlcore._parameters import with_parameters
from mlcore._typing import MatrixLike, Seed
from mlcore.constraints import Chunklets, Constraints
from mlcore.constraints.labels import Classes, encode_labels
from mlcore.constraints.sampling import nearest_friends
from mlcore.distances.frame import Frame, fix_signs
from mlcore.estimators.framed import FramedLearner, first_factor, labelled_part
from mlcore.estimators.neighbors.lmnn import check_margins, start_at_the_margin
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.estimators.validation import check_features, warn_of_contradictions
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
    .. [1] S. Parameswaran and K. Q. Weinberger, "Large margin multi-task metric learning", NIPS 2010.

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

    def fit(self, X: MatrixLike, y: Any = None, *, constraints: Constraints | None = None, tasks: Any = None) -> Self:
        """Learn the metrics.

        Parameters
        ----------
        X, y
            As for `LMNN`. Tasks may have labels of their own.
        constraints : Chunklets, optional
            The labels of some rows.
        tasks : array of shape (n_samples,), optional
            Each row's task, of any type. Without tasks there is only A₀.
        """
        self._check_parameters()
        X = check_features(self, X, reset=True)
        supervision = self._read_supervision(X.shape[0], y, constraints)
        self.tasks_: np.ndarray
        self.tasks_, task_codes = (np.arange(0), np.zeros(X.shape[0], int)) if tasks is None else encode_labels(tasks)
        if len(task_codes) != X.shape[0]:
            raise ValueError(f"X has {X.shape[0]} rows but tasks has {len(task_codes)}.")
        if tasks is None:  # one row may well have a different label in each task
            warn_of_contradictions(X, supervision)
        labelled_tasks, classes = labelled_part(task_codes, supervision)
        self._fit(labelled_part(X, supervision)[0], _TaskClasses(classes.codes, labelled_tasks))  # type: ignore[attr-defined]
        return self

    def for_task(self, task: Any) -> Self:
        """Return a fitted copy that measures by this task's A₀ + Aₜ."""
        check_is_fitted(self)
        if task not in (known := self.tasks_.tolist()):
            raise ValueError(f"There is no task {task!r}; the tasks are {known}.")
        own, stacked = copy.copy(self), np.vstack([self.components_, self.task_components_[known.index(task)]])
        own.components_ = stacked if len(stacked) <= stacked.shape[1] else fix_signs(np.linalg.qr(stacked)[1])
        own.tasks_, own.task_components_ = self.tasks_[:0], self.task_components_[:0]
        return own

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_margins(self)
        check_number("task_alpha", self.task_alpha)

    def _solve(self, frame: Frame, supervision: Classes, random: np.random.RandomState) -> np.ndarray:
        if not isinstance(supervision, _TaskClasses):
            self.tasks_ = np.arange(0)
        points, n_tasks, tasks = frame.points, len(self.tasks_), getattr(supervision, "tasks", 0 * supervision.codes)
        groups, everything = [], np.arange(len(points))
        for pool in supervision.pools:
            rows = random.permutation(everything[pool])
            groups += [rows[tasks[rows] == task] for task in np.unique(tasks[rows])]
        parts = [
            (1 + tasks[rows[0]], LargeMarginLoss(points[rows], supervision.codes[rows], self.push, self.max_impostors))
            for rows in groups
        ]
        for _, loss in parts:
            loss.set_targets(nearest_friends(loss.points, loss.codes, self.n_neighbors))
        targets = np.vstack([rows[loss.target_pairs] for rows, (_, loss) in zip(groups, parts, strict=True)])
        steps = start_at_the_margin(points, targets, first_factor(points, supervision, self._rank(points)))
        unit = 1.0 if self.scale_ is None else float(np.vdot(steps.x, steps.x)) / len(steps.x)
        steps.x = np.array([steps.x, *[0.3 * steps.x] * n_tasks])
        penalties = [
            (self.alpha, Penalty(Frobenius(unit), "psd")),
            *[(self.task_alpha, Penalty(Frobenius(), "psd"))] * n_tasks,
        ]

        def layers(own: int) -> list[int]:
            return [0, own] if n_tasks else [0]

        def objective(factors: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = 0.0, np.zeros_like(factors)
            for place, (strength, penalty) in enumerate(penalties):
                cost, slope = penalty.of_factor(factors[place])
                value, gradient[place] = value + 2 * strength * cost / unit**2, 2 * strength * slope / unit**2
            found = for_each(parts, lambda part: part[1].of_factor(np.vstack(list(factors[layers(part[0])]))))
            for (own, _), (cost, slope) in zip(parts, found, strict=True):
                value += cost
                gradient[layers(own)] += slope.reshape(-1, *factors.shape[1:])
            return value, gradient

        def refresh(factors: np.ndarray) -> None:
            for_each(parts, lambda part: part[1].refresh(np.vstack(list(factors[layers(part[0])]))))

        with self._iterations() as progress:
            shared, *own = minimise_margins(steps, objective, refresh, [loss for _, loss in parts], progress)
        self.task_components_ = np.array([frame.lift(factor) for factor in own]).reshape(
            n_tasks, len(shared), frame.n_features
        )
        return shared
