"""A weight vector for each training row."""

from dataclasses import KW_ONLY

import numpy as np
from sklearn.utils import check_random_state

from mlcore._checks import check_choice, check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Constraints, Triplets
from mlcore.constraints.labels import Classes
from mlcore.distances.euclidean import without_rounding
from mlcore.distances.frame import build_frame
from mlcore.estimators.framed import labelled_part
from mlcore.estimators.local.base import LocalLearner
from mlcore.estimators.pairs.bounds import bound_triplets, triplets_from
from mlcore.estimators.pooling import pooled
from mlcore.estimators.selection import choose_scale, holdouts, sample_rows
from mlcore.estimators.unlearned import is_negligible, stayed_at_start
from mlcore.solvers.local_weights import solve_local_weights
from mlcore.solvers.progress import Progress

_LOSS_WEIGHTS = (0.0005, 0.005, 0.05)
_ROWS_TO_CHOOSE_ON = 3000


@with_parameters
class LocalDistances(LocalLearner):
    """Each training row weighs the columns in its own way, so the distance is not symmetric and has no embedding.

    The squared distance from x to row j is Σ wⱼₘ(xₘ − xⱼₘ)². Minimises ½‖W‖² + λ Σ [margin + d(anchor, closer) −
    d(anchor, farther)]₊ over W ≥ 0 [1]_. `LocalDistances(prior="zero", margin=1, scale=None)` is the paper's form. A
    row that was not trained on takes the weights of the nearest that was.

    Takes `Triplets`, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    owner : {"gallery", "query"}, default="gallery"
        Whose weights measure a pair: those of B's row, which makes distances to different rows comparable; or those of
        A's row, which is the focal form [2]_.
    prior : {"identity", "zero"}, default="identity"
        What the weights are drawn towards: those of the unlearned metric, or 0.
    loss_weight : float or "auto", default="auto"
        λ, the weight of the violations. "auto" chooses it on held-out rows or triplets.
    {margin}
    {n_neighbors:triplets}
    {max_samples}
    {scale}
    {max_iter}
    {tol:gap}
    {random_state}
    {verbose}

    Attributes
    ----------
    weights_ : ndarray of shape (n_rows_trained_on, n_features)
        W, each training row's weight for each column, in X's own units.
    {loss_weight_}
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Learning globally-consistent local distance functions for shape-based image retrieval and classification",
       A. Frome, Y. Singer, F. Sha and J. Malik, ICCV 2007.
    .. [2] "Image retrieval and classification using local distance functions", A. Frome, Y. Singer and J. Malik, NIPS
       2006.

    Examples
    --------
    >>> import numpy as np
    >>> from mlcore import LocalDistances
    >>> X = np.random.RandomState(0).normal(size=(100, 4))
    >>> y = X[:, 2] > 0
    >>> metric = LocalDistances(loss_weight=0.05, random_state=0).fit(X, y)
    >>> metric.weights_.shape
    (100, 4)
    >>> int(metric.weights_.mean(axis=0).argmax())  # the column that tells the classes apart
    2
    """

    _constraint_kinds = (Triplets, Chunklets)
    _strength_options = ("auto",)

    _: KW_ONLY
    owner: str = "gallery"
    prior: str = "identity"
    loss_weight: float | str = "auto"
    margin: float | None = None
    n_neighbors: int | None = 7
    max_samples: int | None = 20_000
    scale: str | None = "auto"
    max_iter: int = 1000
    tol: float = 1e-2
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("owner", self.owner, ("gallery", "query"))
        check_choice("prior", self.prior, ("identity", "zero"))
        check_number("margin", self.margin, above=True, also=(None,))

    def _fit(self, X: Matrix, supervision: Constraints) -> None:
        random = check_random_state(self.random_state)
        X, supervision = pooled(*labelled_part(X, supervision), self.max_samples, random)
        self.scale_ = choose_scale(X, supervision, self.scale, random)
        self._chart = build_frame(X, self.scale_, rotate=False).chart
        if isinstance(self.loss_weight, str):
            self.loss_weight_ = self._choose_weight(X, supervision, random)
        else:
            self.loss_weight_ = float(self.loss_weight)
        with self._iterations() as progress:
            self._solve(X, supervision, self.loss_weight_, progress, random)

    def _choose_weight(self, X: Matrix, supervision: Constraints, random: np.random.RandomState) -> float:
        if isinstance(supervision, Classes):
            rows = sample_rows(supervision, _ROWS_TO_CHOOSE_ON, random)
            X, supervision = X[rows], supervision[rows]
        scores = np.zeros(len(_LOSS_WEIGHTS))
        for holdout in holdouts(supervision, random, enough=200):
            for index, loss_weight in enumerate(_LOSS_WEIGHTS):
                with Progress(self.max_iter, max(self.tol, 0.05)) as progress:
                    self._solve(X[holdout.rows], holdout.supervision, loss_weight, progress, random)
                scores[index] += holdout.judge_scores(
                    self._chart(X), lambda A, B: -self._all_squared(A, B), lambda A, B: -self._paired_squared(A, B)
                )
        return _LOSS_WEIGHTS[scores.round(9).argmax()]

    def _solve(
        self, X: Matrix, supervision: Constraints, loss_weight: float, progress: Progress, random: np.random.RandomState
    ) -> None:
        points = self._keep_owners(X)
        triplets = triplets_from(points, supervision, self.n_neighbors, random)
        found, stretch = bound_triplets(points, triplets, self.margin, may_stretch=self.scale_ is not None)
        near, far = found.pairs.reshape(2, -1, 2)
        indices = np.column_stack([near, far[:, 1]])  # anchor, closer, farther
        unit = 1.0 if self.scale_ is None else -float(found.bounds.mean())
        owner_columns = [1, 2] if self.owner == "gallery" else [0, 0]
        owners = np.ascontiguousarray(indices[:, owner_columns])
        prior = np.full(points.shape[1], 1.0 if self.prior == "identity" else 0.0)
        weights = solve_local_weights(
            found.points / unit**0.5,
            indices,
            owners,
            -found.bounds / unit,
            loss_weight * found.weights,
            prior,
            progress,
            random,
        )
        self._unlearned_cause = stayed_at_start(self) if is_negligible(weights - prior, prior) else None
        self.weights_ = np.zeros(X.shape)
        self.weights_[:, self._chart.columns] = weights * (stretch * self._chart.weights) ** 2

    def _weights_of(self, points: np.ndarray) -> np.ndarray:
        return self.weights_[self._owner_of(points)][:, self._chart.columns] / self._chart.weights**2

    def _all_squared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        owning, others = (second, first) if self.owner == "gallery" else (first, second)
        weights = self._weights_of(owning)
        sizes = others**2 @ weights.T + (weights * owning**2).sum(axis=1)
        squares = without_rounding(sizes - 2 * others @ (weights * owning).T, sizes)
        return squares if self.owner == "gallery" else squares.T

    def _paired_squared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (self._weights_of(second if self.owner == "gallery" else first) * (first - second) ** 2).sum(axis=1)
