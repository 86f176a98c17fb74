"""LogDet exact gradient online."""

from dataclasses import KW_ONLY

import numpy as np

from mlcore._checks import check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Constraints, Pairs
from mlcore.distances.euclidean import pair_squared_distances
from mlcore.estimators.online.base import OnlineMahalanobis
from mlcore.estimators.pairs.bounds import check_bounds, global_bounds, is_local, local_bounds
from mlcore.solvers.online import Stream, lego_steps


@with_parameters
class LEGO(OnlineMahalanobis):
    """Online `ITML`: each pair moves the metric as little, in LogDet divergence, as its error is worth.

    A violated pair with target y gives the A that minimises D(A, Aₜ) + ½η(d − y)² (Jain, Kulis, Dhillon and
    Grauman, NIPS 2008). `LEGO(average=False, scale=None)` with `bounds` or target distances is the paper's. Takes
    `Pairs` (with target distances too), labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    n_components : int, optional
        Keep the directions of largest weight.
    learning_rate : float
        η. With a `scale`, squared distances are in units of the first batch's mean.
    bounds : (float, float), optional
        As for `ITML`. By default those for pairs follow the first batch.
    average : bool
        Use the mean of the matrices after every step, which is steadier than the last. False follows drifting data.
    n_passes : int
        How often `fit` goes through the constraints, in random order.
    n_neighbors : int or None
        As for `ITML`, within each batch.
    n_basis : int or None
        `fit` reduces wider data to this many principal directions. `partial_fit` alone keeps every column.
    scale, normalize, random_state
        As for `LMNN`.

    Attributes
    ----------
    n_steps_ : int
        The constraints seen so far.
    components_, mean_, scale_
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

    def _given_targets(self, pairs: Pairs) -> np.ndarray | None:
        if pairs.distances is not None:
            return pairs.distances**2
        return None if self.bounds is None else np.where(np.asarray(pairs.similar), self.bounds[0], self.bounds[1]) ** 2

    def _start(self, points: np.ndarray, pairs: Pairs) -> Stream:
        given = self._given_targets(pairs)
        if given is not None and self.scale_ is not None:
            self._unit = float(given.mean()) or 1.0
        similar = np.ones(pairs.n_constraints, bool) if pairs.similar is None else pairs.similar
        self._usual_bounds = global_bounds(pair_squared_distances(points, pairs.indices), similar, points)
        return Stream.starting_at(np.eye(points.shape[1]))

    def _targets(self, points: np.ndarray, pairs: Pairs, supervision: Constraints) -> list[np.ndarray]:
        if (given := self._given_targets(pairs)) is not None:
            return [given / self._unit]
        if is_local(supervision, self.n_neighbors):
            return [local_bounds(pair_squared_distances(points, pairs.indices), pairs)]
        return [np.where(pairs.similar, *self._usual_bounds)]  # type: ignore[arg-type]

    def _advance(self, points: np.ndarray, columns: list[np.ndarray]) -> None:
        self._stream.advance(lego_steps, points, columns, float(self.learning_rate))
