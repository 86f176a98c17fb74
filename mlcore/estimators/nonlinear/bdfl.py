"""Bregman distance function learning."""

from dataclasses import KW_ONLY, replace

import numpy as np
from sklearn.utils import check_random_state

from mlcore._checks import check_number
from mlcore._limits import require_room
from mlcore._parallel import own_threads, row_blocks
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Constraints, Pairs
from mlcore.distances.euclidean import pair_squared_distances, squared_norms, without_rounding
from mlcore.distances.frame import build_frame
from mlcore.estimators.base import DistanceLearner
from mlcore.estimators.framed import labelled_part, working_dtype
from mlcore.estimators.pairs.bounds import pairs_from, require_both_kinds, weights_of
from mlcore.estimators.pooling import pooled
from mlcore.estimators.selection import choose_scale, holdouts
from mlcore.objectives.bregman_distance import BregmanLoss, exponentials
from mlcore.solvers.general import sharpening
from mlcore.solvers.lbfgs import LBFGS
from mlcore.solvers.progress import Progress

_SHRINKAGES = (1.0, 0.9, 0.75, 0.5, 0.25, 0.1, 0.0)


@with_parameters
class BDFL(DistanceLearner):
    """A Bregman distance, whose local Mahalanobis matrix is a learned convex function's Hessian. It is not a metric.

    The squared distance is (∇φ(a) − ∇φ(b))ᵀ(a − b), with φ(x) = Σ αᵢ exp(xᵢᵀx) and α ≥ 0. Minimises ½αᵀKα + λ Σ [1 +
    y(d − b)]₊ [1]_. `BDFL(shrinkage=0, n_landmarks=None, scale=None)` is the paper's form. The distance is symmetric
    and is 0 from a row to itself, but can break the triangle inequality, so it has no embedding and suits no index that
    prunes by it.

    Takes `Pairs` of both kinds, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    loss_weight : float, default=10.0
        λ, the weight of the violations against the regularizer.
    radius : float, default=0.7
        With a `scale`, the rows are centred and brought to this root-mean-square length. A larger one bends the
        distance more; as it shrinks the distance becomes a Mahalanobis one.
    n_landmarks : int or None, default=500
        With more rows than this, the xᵢ are a random sample of them. None uses every row.
    shrinkage : float or "auto", default="auto"
        The share, from 0 to 1, of the mean squared distance that is given to the unlearned metric, by adding a multiple
        of ‖x‖² to φ. "auto" chooses it on held-out rows or pairs.
    {n_neighbors:pairs}
    {max_samples}
    {scale}
    {max_iter}
    {tol:hinge}
    {random_state}
    {verbose}

    Attributes
    ----------
    coefficients_ : ndarray of shape (n_landmarks,)
        α, the weight of each xᵢ in φ.
    threshold_ : float
        b, the squared distance that parts similar pairs from dissimilar ones, before shrinkage.
    {shrinkage_}
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Learning Bregman distance functions and its application for semi-supervised clustering", L. Wu, R. Jin, S.
       C. H. Hoi, J. Zhu and N. Yu, NIPS 2009.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from mlcore import BDFL
    >>> X, y = load_iris(return_X_y=True)
    >>> bdfl = BDFL(shrinkage=0.25, random_state=0).fit(X[::2], y[::2])
    >>> distances = bdfl.pairwise_distances(X[[1, 51, 105]], X[::2])  # a row of each class
    >>> y[::2][distances.argmin(axis=1)]
    array([0, 1, 2])
    """

    _constraint_kinds = (Pairs, Chunklets)

    _: KW_ONLY
    loss_weight: float = 10.0
    radius: float = 0.7
    n_landmarks: int | None = 500
    shrinkage: float | str = "auto"
    n_neighbors: int | None = 3
    max_samples: int | None = 10_000
    scale: str | None = "auto"
    max_iter: int = 1000
    tol: float = 1e-3
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("radius", self.radius, above=True)

    def _fit(self, X: Matrix, supervision: Constraints) -> None:
        random = check_random_state(self.random_state)
        X, supervision = pooled(*labelled_part(X, supervision), self.max_samples, random)
        self.scale_ = choose_scale(X, supervision, self.scale, random)
        frame = build_frame(X, self.scale_, rotate=self.scale_ is not None)
        if self.scale_ is None:
            self._chart = replace(frame.chart, mean=np.zeros_like(frame.chart.mean))
        else:
            self._chart = frame.chart.times(self.radius / np.sqrt(squared_norms(frame.points).mean()))
        points = self._chart(X)
        self._landmarks = self._choose_landmarks(points, random)
        with own_threads():
            if isinstance(self.shrinkage, str):
                self.shrinkage_ = self._choose_shrinkage(points, supervision, random)
            else:
                self.shrinkage_ = float(self.shrinkage)
            with self._iterations() as progress:
                self._solve(points, supervision, progress, random)
        self._unlearned_cause = None
        if self.shrinkage_ == 1:
            self._unlearned_cause = (
                'shrinkage="auto" chose 1, as nothing learned did better on held-out data. '
                "Try more supervision, another radius, or a shrinkage below 1."
            )

    def _choose_landmarks(self, points: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        landmarks = points[np.sort(random.permutation(len(points))[: self.n_landmarks])]
        require_room(len(points), len(landmarks), "The kernel matrix", "Give a smaller n_landmarks")
        lengths = np.sqrt(squared_norms(landmarks))[:, None]
        if self.scale_ is not None:  # an outlier's own term would dwarf all the others
            return landmarks / np.maximum(lengths / (2 * self.radius), 1)
        if lengths.max() > 5:
            raise ValueError("Rows this long make exp(xᵀx) overflow. Scale X to lengths of about 1, or give a scale.")
        return landmarks

    def _solve(
        self, points: np.ndarray, supervision: Constraints, progress: Progress, random: np.random.RandomState
    ) -> None:
        pairs = pairs_from(points, supervision, self.n_neighbors, random)
        dtype = working_dtype(self.scale_, self.tol)
        require_both_kinds("BDFL", pairs)
        loss = BregmanLoss(
            points.astype(dtype), self._landmarks.astype(dtype), pairs, self.loss_weight * weights_of(pairs)
        )
        even = np.ones(len(self._landmarks))
        steps = LBFGS(even * np.sqrt(2 / (loss.distances(even).mean() or 1)))
        for width in sharpening(progress):
            loss.smoothing = width
            progress.converged = steps.run(loss.of_roots, progress)
        self.coefficients_ = steps.x**2
        self.threshold_ = loss.threshold(self.coefficients_)
        learned = loss.distances(self.coefficients_).mean()
        unlearned = pair_squared_distances(points, pairs.indices).mean() or 1
        self._curvature = learned / unlearned or 1.0

    def _choose_shrinkage(self, points: np.ndarray, supervision: Constraints, random: np.random.RandomState) -> float:
        scores = np.zeros(len(_SHRINKAGES))
        for holdout in holdouts(supervision, random, enough=150):
            with Progress(self.max_iter, 10 * self.tol) as progress:
                self._solve(points[holdout.rows], holdout.supervision, progress, random)
            for index, shrinkage in enumerate(_SHRINKAGES):
                both = np.hstack([points, self._slopes(points, shrinkage)])
                scores[index] += holdout.judge_scores(
                    both, lambda A, B: -_all_products(A, B), lambda A, B: -_paired_products(A, B)
                )
        return _SHRINKAGES[scores.round(9).argmax()]

    def _slopes(self, points: np.ndarray, shrinkage: float) -> np.ndarray:
        """∇φ at each point."""
        weighted = (1 - shrinkage) * self.coefficients_[:, None] * self._landmarks
        learned = [exponentials(points[rows], self._landmarks) @ weighted for rows in row_blocks(len(points), 2048)]
        return np.vstack(learned) + shrinkage * self._curvature * points

    def _prepare_rows(self, X: Matrix) -> np.ndarray:
        points = self._chart(X)
        return np.hstack([points, self._slopes(points, self.shrinkage_)])

    def _all_squared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return _all_products(first, second)

    def _paired_squared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return _paired_products(first, second)


def _own_products(both: np.ndarray) -> np.ndarray:
    """Each row holds a point, then the slope of φ there."""
    return np.einsum("ij,ij->i", *np.hsplit(both, 2))


def _paired_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _own_products(first - second)


def _all_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    sizes = _own_products(first)[:, None] + _own_products(second)
    points, slopes = np.hsplit(second, 2)
    return without_rounding(sizes - first @ np.hstack([slopes, points]).T, sizes)
