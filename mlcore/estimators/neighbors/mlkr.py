"""Metric learning for kernel regression."""

from dataclasses import KW_ONLY

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, check_random_state

from mlcore._parallel import row_blocks
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, MatrixLike, Seed
from mlcore.constraints import Constraints
from mlcore.constraints.labels import Targets, encode_labels, is_numeric
from mlcore.distances.euclidean import pair_squared_distances, squared_norms
from mlcore.distances.frame import Frame
from mlcore.estimators.framed import FramedLearner, first_factor
from mlcore.estimators.neighbors.soft import fit_soft_neighbors
from mlcore.estimators.pooling import MAX_SAMPLES, pooled
from mlcore.estimators.validation import check_numeric_targets, check_supervision
from mlcore.evaluation.agreement import neighbors_of
from mlcore.objectives.all_pairs import KernelRegressionLoss


@with_parameters
class MLKR(RegressorMixin, FramedLearner):
    """Metric learning for kernel regression: the metric under which neighbours predict a row's targets best.

    Minimises the leave-one-out squared error of the average weighted by exp(−‖Gxᵢ − Gxⱼ‖²) [1]_. `MLKR(alpha=0)` is the
    paper's form. `y` holds one target or several, which count alike whatever their units. Labels that are not numbers
    are classes, and `predict` then gives the likeliest.

    Parameters
    ----------
    {n_components:rank}
    {alpha}
    max_samples : int or None, default=100000
        With more rows than this, learn from a random sample, which `predict` then averages over. Past 20,000 rows they
        are also dealt into pools of 4,000 and compared only within these, which keeps the time linear. None is the
        exact form.
    {n_principal}
    {scale}
    normalize : bool, default=False
        Centre the rows and scale their embedding to unit length, so that distances rank as the cosine does. It does not
        affect `predict`.
    {max_iter}
    {tol}
    {random_state}
    {verbose}

    Attributes
    ----------
    {components_}
    {mean_}
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Metric learning for kernel regression", K. Q. Weinberger and G. Tesauro, AISTATS 2007.

    Examples
    --------
    >>> import numpy as np
    >>> from mlcore import MLKR
    >>> X = np.random.RandomState(0).normal(size=(200, 4))
    >>> y = np.sin(2 * X[:, 2])
    >>> mlkr = MLKR(random_state=0).fit(X[:150], y[:150])
    >>> int(mlkr.get_mahalanobis_matrix().diagonal().argmax())  # the column that y depends on
    2
    >>> mlkr.score(X[150:], y[150:]) > 0.9  # R²
    True
    """

    n_components: int | None = None
    _: KW_ONLY
    alpha: float = 1.0
    max_samples: int | None = MAX_SAMPLES
    n_principal: int | str | None = "auto"
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 300
    tol: float = 1e-3
    random_state: Seed = None
    verbose: bool = False

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Return the training targets' average, weighted by the learned kernel."""
        queries = self._project_centred(self._checked(X))
        squares = squared_norms(self._gallery)
        averages = np.empty((len(queries), self._targets.shape[1]))
        for rows in row_blocks(len(queries), 2**20 // len(squares)):
            averages[rows] = softmax(2 * queries[rows] @ self._gallery.T - squares, axis=1) @ self._targets
        if self._classes is not None:
            return self._classes[averages.argmax(axis=1)]
        return averages[:, 0] if self._flat else averages

    def score(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:  # type: ignore[override]
        """Return R², or the accuracy if the labels are classes."""
        predicted = self.predict(X)
        if self._classes is None:
            return r2_score(y, predicted, sample_weight=sample_weight)
        return accuracy_score(y, predicted, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _read_supervision(self, n_samples: int, y: ArrayLike | None, constraints: Constraints | None) -> Targets:
        if constraints is None and y is not None and is_numeric(y):
            return check_numeric_targets("MLKR", n_samples, y)
        check_supervision("MLKR", n_samples, y, constraints, ())
        classes, codes = encode_labels(y)
        return Targets(np.eye(len(classes))[codes], classes=classes)

    def _fit(self, X: Matrix, supervision: Constraints) -> None:
        X, supervision = pooled(X, supervision, self.max_samples, check_random_state(self.random_state))
        assert isinstance(supervision, Targets)
        super()._fit(X, supervision)
        if supervision.pool_size:
            self.components_ *= _sharpening(self._project_centred(X), _standardised(supervision))
        self._gallery = self._project_centred(X)
        self._targets = supervision.values.copy()
        self._flat = supervision.flat
        self._classes = supervision.classes

    def _solve(self, frame: Frame, supervision: Targets, random: np.random.RandomState) -> np.ndarray:
        return self._narrowly(lambda points: self._minimise(points, supervision), frame.points, supervision)

    def _minimise(self, points: np.ndarray, supervision: Targets) -> np.ndarray:
        targets = _standardised(supervision)
        directions = first_factor(points, Targets(targets), self._rank(points))
        losses = [KernelRegressionLoss(points[pool], targets[pool]) for pool in supervision.pools]
        with self._iterations() as progress:
            return fit_soft_neighbors(losses, directions, self.alpha, progress)


def _standardised(targets: Targets) -> np.ndarray:
    centred = targets.values - targets.values.mean(axis=0)
    spread = centred.std(axis=0) if targets.classes is None else np.array(centred.std())
    return centred / np.where(spread > 0, spread, 1) / np.sqrt(centred.shape[1])


def _sharpening(embedded: np.ndarray, targets: np.ndarray) -> float:
    """All the rows lie denser than a pool's, and so bear a narrower kernel. Choose it by the leave-one-out error."""
    queries = np.arange(2000)
    neighbors = neighbors_of(embedded, queries, 200)
    pairs = np.column_stack([queries.repeat(neighbors.shape[1]), neighbors.ravel()])
    squares = pair_squared_distances(embedded, pairs).reshape(neighbors.shape)

    def error(factor: float) -> float:
        predicted = np.einsum("ij,ijk->ik", softmax(-(factor**2) * squares, axis=1), targets[neighbors])
        return float(np.square(predicted - targets[queries]).sum())

    return float(min(np.geomspace(1, 8, 13), key=error))
