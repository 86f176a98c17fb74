"""LMNN with a map made of regression trees."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from mlcore._checks import check_number
from mlcore._parallel import own_threads
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Constraints
from mlcore.constraints.labels import Classes
from mlcore.constraints.sampling import nearest_positives, random_positives
from mlcore.distances.euclidean import squared_norms, unit_rows
from mlcore.distances.trees import Forest
from mlcore.estimators.base import EmbeddingLearner
from mlcore.estimators.framed import labelled_sample
from mlcore.estimators.neighbors.lmnn import check_margins, global_chart
from mlcore.estimators.nonlinear.stopping import EarlyStopping, check_stopping
from mlcore.objectives.large_margin import LargeMarginLoss
from mlcore.solvers.progress import Progress

_TREES_A_REFRESH = 5
_ROWS_A_TREE = 3000


@with_parameters
class GradientBoostedLMNN(EmbeddingLearner):
    """`LMNN`'s loss on a nonlinear map: the linear `LMNN`'s, plus regression trees fitted to the negative gradient.

    The method follows [1]_. `GradientBoostedLMNN(n_distant=0, max_impostors=None)` has the paper's objective. The trees
    split on the linear map's coordinates, and are added until held-out rows stop improving.

    Takes labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    n_basis : int or None, default=48
        The width of the embedding: this many principal directions of the linear map, or all if None. With `n_distant`,
        fewer than 8 get 4 spare coordinates.
    max_depth : int, default=5
        The greatest depth of a tree.
    learning_rate : float, default=0.2
        The share of its best step that a tree takes.
    n_distant : int, default=1
        Target neighbours drawn from a row's whole class, besides the nearest. They join a class's separate clusters.
    validation_fraction : float, default=0.15
        The share of the rows that is held out for early stopping: at most 0.5, and no more than 1,000 rows.
    patience : int, default=50
        Stop after this many trees without a gain of `tol` on the held-out rows.
    {n_neighbors:targets}
    {push}
    {max_impostors}
    {max_samples}
    {scale}
    {normalize:nonlinear}
    max_iter : int, default=500
        The most trees. Stopping there gives a `ConvergenceWarning`.
    {tol:validation}
    {random_state}
    {verbose}

    Attributes
    ----------
    n_trees_ : int
        The number of trees kept: those up to the best held-out score.
    {scale_}
    {validation_scores_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Non-linear metric learning", D. Kedem, S. Tyree, K. Q. Weinberger, F. Sha and G. Lanckriet, NIPS 2012.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import GradientBoostedLMNN
    >>> X, y = load_wine(return_X_y=True)
    >>> boosted = GradientBoostedLMNN(patience=5, random_state=0).fit(X[::2], y[::2])
    >>> boosted.n_iter_ - boosted.n_trees_  # the trees after the best one are dropped
    5
    >>> boosted.score(X[1::2], y[1::2]) > 0.85
    True
    """

    _constraint_kinds = (Chunklets,)

    _: KW_ONLY
    n_basis: int | None = 48
    max_depth: int = 5
    learning_rate: float = 0.2
    n_distant: int = 1
    validation_fraction: float = 0.15
    patience: int = 50
    n_neighbors: int = 3
    push: float = 0.5
    max_impostors: int | None = 24
    max_samples: int | None = 20_000
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 500
    tol: float = 1e-3
    random_state: Seed = None
    verbose: bool = False

    @property
    def _n_features_out(self) -> int:
        return self._forest.values.shape[1]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_margins(self)
        check_stopping(self)
        check_number("max_depth", self.max_depth, 1, whole=True)
        check_number("n_distant", self.n_distant, whole=True)

    def _fit(self, X: Matrix, supervision: Constraints) -> None:
        random = check_random_state(self.random_state)
        X, classes = labelled_sample(X, supervision, self.max_samples, random)
        assert isinstance(classes, Classes)
        self._chart, plain = global_chart(self, X, classes, self.scale, self.n_basis, random)
        self.scale_ = plain.scale_
        points = self._chart(X).astype(np.float32)
        self._spare = 4 if self.n_distant and points.shape[1] < 8 else 0
        stopping = EarlyStopping(classes, self.validation_fraction, self.patience, random)
        with self._iterations() as progress, own_threads():
            trees, steps = self._boost(points, stopping, progress, random)
        self.n_trees_ = stopping.best_step
        self.validation_scores_ = np.array(stopping.scores)
        self._forest = Forest.of(trees[: self.n_trees_], steps[: self.n_trees_], points.shape[1] + self._spare)
        self._unlearned_cause = None
        if plain._unlearned_cause and self.n_trees_ == 0:
            self._unlearned_cause = "LMNN stayed at its start, and no tree improved on it. Try a higher push."

    def _boost(
        self, points: np.ndarray, stopping: EarlyStopping, progress: Progress, random: np.random.RandomState
    ) -> tuple[list[Any], list[float]]:
        from sklearn.tree import DecisionTreeRegressor

        assert isinstance(stopping.supervision, Classes)
        rows = stopping.rows
        codes = stopping.supervision.codes
        embedded = self._widened(points)
        loss = LargeMarginLoss(points[rows], codes, self.push, self.max_impostors)
        nearest = nearest_positives(loss.points, codes, self.n_neighbors)
        distant = random_positives(codes, self.n_distant, random)
        loss.set_targets(np.hstack([nearest, distant]))
        loss.smoothing = 0.3
        size = 1.0
        trees: list[Any] = []  # scikit-learn's `Tree` is private
        steps: list[float] = []
        stopping.improved(embedded, self.tol)
        while progress.running:
            if len(trees) % _TREES_A_REFRESH == 0:
                loss.refresh_embedding(embedded[rows])
            value, gradient = loss.of_embedding(embedded[rows])
            if self._spare and not trees:  # the loss is flat along the spare coordinates until something moves there
                gradient[:, -self._spare :] = (
                    gradient.std() * random.standard_normal((codes.max() + 1, self._spare))[codes]
                )
            some = random.permutation(len(rows))[:_ROWS_A_TREE]
            tree = DecisionTreeRegressor(
                max_depth=self.max_depth, min_samples_leaf=3, max_features=min(points.shape[1], 12), random_state=random
            )
            tree.fit(loss.points[some], -gradient[some])
            move = tree.predict(points).reshape(embedded.shape).astype(np.float32)
            length = float(np.sqrt(squared_norms(move).mean())) or 1
            move /= length
            size = _best_step(loss, embedded[rows], move[rows], size)
            step = self.learning_rate * size
            embedded += step * move
            trees.append(tree.tree_)
            steps.append(step / length)
            progress.record(value)
            stopping.improved(embedded, self.tol)
            progress.converged = stopping.exhausted
        return trees, steps

    def _widened(self, points: np.ndarray) -> np.ndarray:
        """In few dimensions, clusters on their way to their class cannot get past other classes."""
        return np.pad(points, ((0, 0), (0, self._spare)))

    def _embed(self, X: Matrix) -> np.ndarray:
        points = self._chart(X)
        points = self._widened(points) + self._forest(points)
        return unit_rows(points) if self.normalize else points


def _best_step(loss: LargeMarginLoss, embedded: np.ndarray, move: np.ndarray, step: float) -> float:
    """Double or halve the last step for as long as the loss falls."""

    def loss_at(length: float) -> float:
        return loss.of_embedding(embedded + length * move)[0]

    here, longer = loss_at(step), loss_at(2 * step)
    factor = 0.5
    if longer < here:
        factor = 2.0
        step, here = 2 * step, longer
    for _ in range(8):
        there = loss_at(step * factor)
        if there >= here:
            break
        step, here = step * factor, there
    return step
