"""LogDet exact gradient online."""

from dataclasses import KW_ONLY

import numpy as np

from mlcore._checks import check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Constraints, Pairs
from mlcore.distances.euclidean import pair_squared_distances
from mlcore.estimators.online.base import OnlineMahalanobis
from mlcore.estimators.pairs.bounds import check_bounds, given_bounds, global_bounds, is_local, local_bounds
from mlcore.solvers.online import Stream, lego_steps


@with_parameters
class LEGO(OnlineMahalanobis):
    """Online `ITML`: each pair moves the metric as little, in LogDet divergence, as its error is worth.

    A violated pair with target y gives the A that minimises D(A, Aₜ) + ½η(d − y)² [1]_.
    `LEGO(average=False, scale=None)` with `bounds` or target distances is the paper's form.

    Takes `Pairs` (with target distances too), labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    {n_components:online}
    learning_rate : float, default=0.1
        η, the weight of a pair's error. Unless `scale` is None, squared distances are in units of the first batch's
        mean.
    bounds : (float, float) or None, default=None
        The distances, not squared, that similar pairs should stay within and dissimilar pairs beyond. None sets them
        from the first batch; or, given labels and `n_neighbors`, from each row's own distances to the rows it is paired
        with.
    {average}
    {n_passes}
    {n_neighbors:pairs}
    {n_basis:online}
    {scale}
    {normalize}
    {random_state}

    Attributes
    ----------
    {components_}
    mean_ : ndarray of shape (n_features,)
        The mean of the first batch, on which `normalize` centres.
    {scale_}
    {n_steps_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Online metric learning and fast similarity search", P. Jain, B. Kulis, I. S. Dhillon and K. Grauman, NIPS
       2008.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import LEGO
    >>> X, y = load_wine(return_X_y=True)
    >>> lego = LEGO(random_state=0)
    >>> lego = lego.partial_fit(X[0::3], y[0::3]).partial_fit(X[1::3], y[1::3])
    >>> lego.n_steps_  # six pairs for each of 119 rows
    714
    >>> lego.score(X[2::3], y[2::3]) > 0.8
    True
    """

    n_components: int | None = None
    _: KW_ONLY
    learning_rate: float = 0.1
    bounds: tuple[float, float] | None = None
    average: bool = True
    n_passes: int = 3
    n_neighbors: int | None = 3
    n_basis: int | None = 100
    scale: str | None = "auto"
    normalize: bool = False
    random_state: Seed = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("learning_rate", self.learning_rate, 0, 1e100, above=True)
        check_bounds(self.bounds)

    def _start(self, points: np.ndarray, pairs: Pairs) -> Stream:
        given = given_bounds(pairs, self.bounds)
        if given is not None and self.scale_ is not None:
            self._unit = float(given.mean()) or 1.0
        similar = np.ones(pairs.n_constraints, bool) if pairs.similar is None else pairs.similar
        self._usual_bounds = global_bounds(pair_squared_distances(points, pairs.indices), similar, points)
        return Stream.starting_at(np.eye(points.shape[1]))

    def _targets(self, points: np.ndarray, pairs: Pairs, supervision: Constraints) -> list[np.ndarray]:
        given = given_bounds(pairs, self.bounds)
        if given is not None:
            return [given / self._unit]
        if is_local(supervision, self.n_neighbors):
            return [local_bounds(pair_squared_distances(points, pairs.indices), pairs)]
        assert pairs.similar is not None
        return [np.where(pairs.similar, *self._usual_bounds)]

    def _advance(self, points: np.ndarray, step_data: list[np.ndarray]) -> None:
        self._stream.advance(lego_steps, points, step_data, float(self.learning_rate))
