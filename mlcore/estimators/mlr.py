"""Metric learning to rank."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mlcore._checks import check_choice, check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Chunklets, Relevance
from mlcore.constraints.labels import Classes
from mlcore.distances.frame import Frame
from mlcore.estimators.framed import FramedLearner, factor_of
from mlcore.estimators.selection import sample_rows
from mlcore.estimators.unlearned import shrank_to_zero
from mlcore.objectives.ranking import MEASURES, RankingLoss
from mlcore.objectives.regularizers import REGULARIZERS
from mlcore.solvers.cutting_planes import cut_planes
from mlcore.solvers.domains import Penalty
from mlcore.solvers.progress import Progress


class _Problem(NamedTuple):
    """The rows to rank, queries first. `judge` gives, for some queries, 1 (relevant), 0 or -1 (not ranked) by row."""

    rows: np.ndarray
    n_queries: int
    judge: Callable[[slice], np.ndarray]


@with_parameters
class MLR(FramedLearner):
    """Metric learning to rank: sorting by distance from a query should score well on a ranking measure.

    A structural SVM, min r(A) + C·ξ, where ξ bounds the mean shortfall in the measure, solved by 1-slack cutting planes
    with exact separation oracles [1]_. `MLR(shrinkage=0, max_samples=None, scale=None)` is the paper's form.

    Takes labels, where each row is a query and its class is relevant; `Chunklets` as the labels of some rows; or
    `Relevance`, where any positive grade is relevant. A query with an item of grade 0 ranks its judged items only; for
    any other, all unjudged rows are irrelevant.

    Parameters
    ----------
    {n_components:principal}
    loss : {"auc", "precision", "map", "mrr", "ndcg"}, default="map"
        The ranking measure to optimise: the area under the ROC curve, precision at `k`, mean average precision, mean
        reciprocal rank, or NDCG at `k`.
    k : int, default=10
        The depth of "precision" and "ndcg".
    loss_weight : float, default=100.0
        C, the weight of the ranking loss against the regularizer.
    regularizer : {"trace", "frobenius"}, default="trace"
        r(A). The trace favours a low rank.
    {shrinkage:blend}
    max_samples : int or None, default=2000
        With more labelled rows or queries than this, learn from a random sample. None uses all.
    {n_principal}
    {scale}
    {normalize}
    max_iter : int, default=500
        The most rounds of cutting planes. Stopping there gives a `ConvergenceWarning`.
    tol : float, default=0.01
        Stop when the planes promise a fall of less than this share of the objective.
    {random_state}
    {verbose}

    Attributes
    ----------
    {components_}
    {mean_}
    gap_history_ : ndarray of shape (n_iter,)
        The fall in the objective that the planes promised in each round.
    working_set_history_ : ndarray of shape (n_iter,)
        The number of planes that bound the solution in each round.
    {shrinkage_}
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Metric learning to rank", B. McFee and G. Lanckriet, ICML 2010.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from mlcore import MLR
    >>> X, y = load_iris(return_X_y=True)
    >>> mlr = MLR(loss="auc", shrinkage=0.1, random_state=0).fit(X[::2], y[::2])
    >>> ranking = mlr.pairwise_distances(X[[1]], X[::2])[0].argsort()
    >>> y[::2][ranking[:5]]  # the classes ranked first for a query of class 0
    array([0, 0, 0, 0, 0])
    >>> mlr.score(X[1::2], y[1::2]) > 0.85
    True
    """

    _constraint_kinds = (Relevance, Chunklets)

    n_components: int | None = None
    _: KW_ONLY
    loss: str = "map"
    k: int = 10
    loss_weight: float = 100.0
    regularizer: str = "trace"
    shrinkage: float | str = "auto"
    max_samples: int | None = 2000
    n_principal: int | str | None = "auto"
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 500
    tol: float = 1e-2
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("loss", self.loss, MEASURES)
        check_choice("regularizer", self.regularizer, ("trace", "frobenius"))
        check_number("k", self.k, 1, whole=True)

    def _row_limit(self) -> None:
        return None  # `_optimum` samples the queries itself

    def _trial_progress(self) -> Progress:
        return Progress(self.max_iter, max(self.tol, 0.05))

    def _solve(self, frame: Frame, supervision: Classes | Relevance, random: np.random.RandomState) -> np.ndarray:
        if isinstance(supervision, Relevance) and not supervision.grades.any():
            raise ValueError("MLR needs a relevant item; every grade is 0.")
        factor = self._fit_and_shrink(partial(self._optimum, random), frame.points, supervision, self.shrinkage, random)
        if self._unlearned_cause:
            self.converged_ = False  # what is kept is not the optimum
        if not factor.any():
            if self.shrinkage != "auto":
                raise ValueError(
                    f"The regularizer shrank the metric to zero. Raise loss_weight from {self.loss_weight}."
                )
            self.shrinkage_ = 1.0  # nothing was learned, so the unlearned metric is all that is left
            return np.eye(len(factor))
        return factor

    def _optimum(
        self, random: np.random.RandomState, points: np.ndarray, supervision: Classes | Relevance, progress: Progress
    ) -> np.ndarray:
        max_queries = self.max_samples or len(points)
        if isinstance(supervision, Classes):
            problem = _class_problem(supervision, max_queries, random)
        else:
            problem = _relevance_problem(supervision, max_queries, random)
        ranking = RankingLoss(points[problem.rows], problem.n_queries, problem.judge, self.loss, self.k)

        def loss(A: np.ndarray) -> tuple[float, np.ndarray]:
            value, slope = ranking.of_matrix(A)
            return self.loss_weight * value, self.loss_weight * slope

        start = np.eye(points.shape[1]) / points.var(axis=0, dtype=np.float64).sum()
        cuts = cut_planes(loss, Penalty(REGULARIZERS[self.regularizer], "psd"), start, progress)
        self.gap_history_ = np.array(cuts.gaps)
        self.working_set_history_ = np.array(cuts.working_set_sizes)
        self._unlearned_cause = None if cuts.A.any() else shrank_to_zero(self.loss_weight)
        return factor_of(cuts.A)


def _class_problem(classes: Classes, max_queries: int, random: np.random.RandomState) -> _Problem:
    rows = sample_rows(classes, max_queries, random)
    codes = classes.codes[rows]

    def judge(queries: slice) -> np.ndarray:
        return _without_self((codes[queries, None] == codes).astype(np.int8), queries)

    return _Problem(rows, len(rows), judge)


def _relevance_problem(relevance: Relevance, max_queries: int, random: np.random.RandomState) -> _Problem:
    queries = np.sort(random.permutation(np.unique(relevance.queries[relevance.grades > 0]))[:max_queries])
    rows = np.concatenate([queries, np.setdiff1d(np.arange(relevance.n_samples), queries)])
    shape = (relevance.n_samples, relevance.n_samples)
    entries = (relevance.queries, relevance.items)
    relevant, judged = (
        sparse.csr_array((marks.astype(float), entries), shape=shape)[queries][:, rows]
        for marks in (relevance.grades > 0, np.ones(len(relevance.grades)))
    )
    has_irrelevant = np.isin(queries, relevance.queries[relevance.grades == 0])
    is_item = np.isin(rows, relevance.items) | ~np.isin(rows, relevance.queries)

    def judge(some: slice) -> np.ndarray:
        ranked = np.where(has_irrelevant[some, None], judged[some].toarray() > 0, is_item)
        return _without_self(np.where(ranked, relevant[some].toarray() > 0, -1).astype(np.int8), some)

    return _Problem(rows, len(queries), judge)


def _without_self(judged: np.ndarray, queries: slice) -> np.ndarray:
    judged[np.arange(len(judged)), np.arange(queries.start, queries.stop)] = -1
    return judged
