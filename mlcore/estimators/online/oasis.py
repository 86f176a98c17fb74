"""The online algorithm for scalable image similarity."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from mlcore._checks import check_number
from mlcore._parameters import with_parameters
from mlcore._typing import MatrixLike, Seed
from mlcore.constraints import Chunklets, Triplets
from mlcore.distances.euclidean import pair_squared_distances, squared_norms, unit_rows
from mlcore.estimators.base import check_paired
from mlcore.estimators.online.base import OnlineLearner
from mlcore.estimators.pairs.bounds import (
    triplets_from,
    weights_of,
)
from mlcore.solvers.online import Stream, oasis_steps


@with_parameters
class OASIS(OnlineLearner):
    """Online learning of a similarity pᵀWq from triplets. W is neither symmetric nor definite, so there is no distance.

    From W = I, each triplet gives the W that minimises ½‖W − Wₜ‖² + C·[margin − s(anchor, closer) + s(anchor,
    farther)]₊ (Chechik, Sharma, Shalit and Bengio, JMLR 2010). `OASIS(margin=1, average=False, n_neighbors=None,
    scale=None)` is the paper's, which takes X as it is. With a `scale`, rows are centred, given a constant column
    and brought to unit length, so that W = I ranks much as the Euclidean distance does. Takes `Triplets`, labels,
    or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    learning_rate : float
        C.
    margin : float, optional
        By default half of the first batch's mean 1 − cosine within a triplet.
    average, n_passes, n_neighbors, n_basis, scale, random_state
        As for `LEGO`.

    Attributes
    ----------
    bilinear_matrix_ : array
        W, which refers to X itself if `scale` and `n_basis` are None.
    margin_, scale_, n_steps_
    """

    _constraint_kinds = (Triplets, Chunklets)

    _: KW_ONLY
    learning_rate: float = 0.001
    margin: float | None = None
    average: bool = True
    n_passes: int = 3
    n_neighbors: int | None = 3
    n_basis: int | None = 100
    scale: str | None = "auto"
    random_state: Seed = None

    def pairwise_scores(self, A: MatrixLike, B: MatrixLike | None = None) -> np.ndarray:
        """Return the similarity of each query in A to each row of B (by default A); higher is closer."""
        first = self._placed(A)
        return first @ self.bilinear_matrix_ @ (first if B is None else self._placed(B)).T

    def paired_scores(self, A: MatrixLike, B: MatrixLike) -> np.ndarray:
        """Return the similarity of each query in A to the same row of B; higher is closer."""
        first, second = self._placed(A), self._placed(B)
        check_paired(len(first), len(second))
        return np.einsum("ij,ij->i", first @ self.bilinear_matrix_, second)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("margin", self.margin, above=True, also=(None,))

    def _placed(self, X: MatrixLike) -> np.ndarray:
        checked = self._checked(X)
        return self._on_sphere(self._chart(checked))

    def _on_sphere(self, points: np.ndarray) -> np.ndarray:
        if self.scale_ is None:
            return points + self._offset
        return unit_rows(np.column_stack([points, np.full(len(points), self._offset)]))

    def _pose(self, points: np.ndarray, supervision: Any, first: bool) -> tuple[np.ndarray, list[np.ndarray]]:
        triplets = triplets_from(points, supervision, self.n_neighbors, self._random)
        if first and self.scale_ is None:  # a product, unlike a difference, depends on the origin
            self._offset = self._chart.mean if self._chart.basis is None else self._chart.mean @ self._chart.basis
        elif first:
            self._offset = 2 * np.sqrt(squared_norms(points).mean()) or 1.0
        points = self._on_sphere(points)
        if first:
            spread = np.mean([pair_squared_distances(points, triplets.indices[:, [0, side]]) for side in (1, 2)])
            self.margin_ = float(self.margin or spread / 4)
            self._stream = Stream.starting_at(np.eye(points.shape[1]))
        return points, [triplets.indices, weights_of(triplets)]

    def _advance(self, points: np.ndarray, columns: list[np.ndarray]) -> None:
        self._stream.advance(oasis_steps, points, columns, float(self.learning_rate), self.margin_)

    def _publish(self, n_features: int) -> None:
        self.bilinear_matrix_ = self._stream.result(self.average)[0]
