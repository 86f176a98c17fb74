"""LMNN with a metric for each class."""

from dataclasses import KW_ONLY

import numpy as np
from sklearn.utils import check_random_state

from mlcore._limits import require_room
from mlcore._parallel import own_threads
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Constraints
from mlcore.constraints.labels import Classes
from mlcore.constraints.sampling import nearest_positives
from mlcore.distances.euclidean import pairwise_euclidean, squared_norms
from mlcore.estimators.framed import held_near, labelled_part, working_dtype
from mlcore.estimators.local.base import LocalLearner
from mlcore.estimators.neighbors.lmnn import check_margins, global_chart
from mlcore.estimators.pooling import pooled
from mlcore.estimators.unlearned import is_negligible, stayed_at_start
from mlcore.objectives.class_margins import ClassMargins
from mlcore.objectives.pair_sums import pair_scatter
from mlcore.solvers.lbfgs import LBFGS, inverse_curvature
from mlcore.solvers.working_set import minimise_margins


@with_parameters
class MultiMetricLMNN(LocalLearner):
    """`LMNN` with a metric for each class: the distance to a training row is measured by its class's metric.

    All the metrics are learned together, so their distances are comparable [1]_. As in the paper, they start from a
    global `LMNN`. `MultiMetricLMNN(alpha=0, max_impostors=None, n_basis=None)` has the paper's objective. The distance
    is not symmetric and has no embedding. A row of B that was not trained on takes the class of the nearest that was.

    Takes labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    n_basis : int or None, default=64
        How many principal directions of the global metric the classes' metrics work on. None keeps all.
    alpha : float, default=20.0
        The strength of a pull of each metric towards the global one.
    {n_neighbors:targets}
    {push}
    {max_impostors}
    {max_samples}
    {scale}
    {max_iter}
    {tol:hinge}
    {random_state}
    {verbose}

    Attributes
    ----------
    class_components_ : ndarray of shape (n_classes, n_basis, n_features)
        Each class's linear map G, in the order of the sorted labels.
    target_neighbors_ : ndarray of shape (n_rows_trained_on, n_neighbors)
        The indices of each training row's target neighbours. Where a class has too few, the row's own index fills in.
    {scale_}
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
    >>> from mlcore import MultiMetricLMNN
    >>> X, y = load_wine(return_X_y=True)
    >>> metric = MultiMetricLMNN(n_basis=4, random_state=0).fit(X[::2], y[::2])
    >>> metric.class_components_.shape
    (3, 4, 13)
    >>> metric.score(X[1::2], y[1::2]) > 0.85  # held-out rows' neighbours are of their class
    True
    """

    _constraint_kinds = (Chunklets,)

    _: KW_ONLY
    n_basis: int | None = 64
    alpha: float = 20.0
    n_neighbors: int = 3
    push: float = 0.5
    max_impostors: int | None = 24
    max_samples: int | None = 20_000
    scale: str | None = "auto"
    max_iter: int = 1000
    tol: float = 3e-3
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_margins(self)

    def _fit(self, X: Matrix, supervision: Constraints) -> None:
        random = check_random_state(self.random_state)
        X, classes = pooled(*labelled_part(X, supervision), self.max_samples, random)
        assert isinstance(classes, Classes)
        self._chart, plain = global_chart(self, X, classes, self.scale, self.n_basis, random)
        self.scale_ = plain.scale_
        self._codes = classes.codes
        points = self._keep_owners(X)
        self.target_neighbors_ = nearest_positives(points, classes.codes, self.n_neighbors)
        order = random.permutation(len(points))
        loss = ClassMargins(
            points[order].astype(working_dtype(self.scale_, self.tol)),
            classes.codes[order],
            self.push,
            self.max_impostors,
        )
        loss.set_targets(np.argsort(order)[self.target_neighbors_[order]])
        n_classes = classes.codes.max() + 1
        rank = points.shape[1]
        require_room(n_classes * rank, 25 * rank, "The solver's state for all classes", "Give a smaller n_basis")
        start = np.tile(np.eye(rank), (n_classes, 1, 1))
        steps = LBFGS(start, inverse_curvature(pair_scatter(loss.points, loss.target_pairs)))
        with self._iterations() as progress, own_threads():
            self._factors = minimise_margins(
                steps, held_near(loss.of_factor, start, self.alpha), loss.refresh, [loss], progress
            )
        self.class_components_ = np.array([self._chart.lift(factor, X.shape[1]) for factor in self._factors])
        stayed = plain._unlearned_cause and is_negligible(self._factors - start, 1)
        self._unlearned_cause = stayed_at_start(self) if stayed else None

    def _all_squared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        codes = self._codes[self._owner_of(second)]
        squares = np.empty((len(first), len(second)))
        for code in np.unique(codes):
            factor = self._factors[code]
            squares[:, codes == code] = pairwise_euclidean(first @ factor.T, second[codes == code] @ factor.T) ** 2
        return squares

    def _paired_squared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        codes = self._codes[self._owner_of(second)]
        squares = np.empty(len(first))
        for code in np.unique(codes):
            squares[codes == code] = squared_norms((first - second)[codes == code] @ self._factors[code].T)
        return squares
