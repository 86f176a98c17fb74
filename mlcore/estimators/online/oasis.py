"""The online algorithm for scalable image similarity."""

from dataclasses import KW_ONLY

import numpy as np

from mlcore._checks import check_number
from mlcore._parameters import with_parameters
from mlcore._typing import MatrixLike, Seed
from mlcore.constraints import Chunklets, Constraints, Triplets
from mlcore.distances.euclidean import pair_squared_distances, squared_norms, unit_rows
from mlcore.estimators.base import check_paired
from mlcore.estimators.online.base import OnlineLearner
from mlcore.estimators.pairs.bounds import triplets_from, weights_of
from mlcore.solvers.online import Stream, oasis_steps


@with_parameters
class OASIS(OnlineLearner):
    """Online learning of a similarity pᵀWq from triplets. W is neither symmetric nor definite, so there is no distance.

    From W = I, each triplet gives the W that minimises ½‖W − Wₜ‖² + C·[margin − s(anchor, closer) + s(anchor,
    farther)]₊ [1]_. `OASIS(margin=1, average=False, n_neighbors=None, scale=None)` is the paper's form, which takes X
    as it is. With a `scale`, rows are centred, given a constant column and brought to unit length, so that W = I ranks
    much as the Euclidean distance does.

    Takes `Triplets`, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    learning_rate : float, default=0.001
        The weight C of the hinge, which caps the size of a step.
    margin : float or None, default=None
        How much more similar to the anchor the closer row should be than the farther one. None is half of the first
        batch's mean 1 − cosine within a triplet.
    {average}
    {n_passes}
    {n_neighbors:triplets}
    {n_basis:online}
    {scale}
    {random_state}

    Attributes
    ----------
    bilinear_matrix_ : ndarray of shape (n_dimensions, n_dimensions)
        The matrix W, on X's own columns if `scale` and `n_basis` are None, and otherwise on the prepared rows.
    margin_ : float
        The margin that was used.
    {scale_}
    {n_steps_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Large scale online learning of image similarity through ranking", G. Chechik, V. Sharma, U. Shalit and S.
       Bengio, JMLR 11, 2010.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import OASIS
    >>> X, y = load_wine(return_X_y=True)
    >>> oasis = OASIS(random_state=0).fit(X[::2], y[::2])
    >>> scores = oasis.pairwise_scores(X[[5, 175]], X[::2])  # queries of classes 0 and 2
    >>> y[::2][scores.argmax(axis=1)]
    array([0, 2])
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
        first = self._prepare_rows(A)
        second = first if B is None else self._prepare_rows(B)
        return first @ self.bilinear_matrix_ @ second.T

    def paired_scores(self, A: MatrixLike, B: MatrixLike) -> np.ndarray:
        """Return the similarity of each query in A to the same row of B; higher is closer."""
        first, second = self._prepare_rows(A), self._prepare_rows(B)
        check_paired(len(first), len(second))
        return np.einsum("ij,ij->i", first @ self.bilinear_matrix_, second)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("margin", self.margin, above=True, also=(None,))

    def _prepare_rows(self, X: MatrixLike) -> np.ndarray:
        checked = self._checked(X)
        return self._on_sphere(self._chart(checked))

    def _on_sphere(self, points: np.ndarray) -> np.ndarray:
        if self.scale_ is None:
            return points + self._offset
        return unit_rows(np.column_stack([points, np.full(len(points), self._offset)]))

    def _prepare_batch(
        self, points: np.ndarray, supervision: Constraints, first: bool
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        triplets = triplets_from(points, supervision, self.n_neighbors, self._random)
        if first and self.scale_ is None:  # a product, unlike a difference, depends on the origin
            self._offset = self._chart.mean if self._chart.basis is None else self._chart.mean @ self._chart.basis
        elif first:
            self._offset = 2 * np.sqrt(squared_norms(points).mean()) or 1.0
        points = self._on_sphere(points)
        if first:
            near = pair_squared_distances(points, triplets.indices[:, [0, 1]])
            far = pair_squared_distances(points, triplets.indices[:, [0, 2]])
            spread = np.mean([near, far])
            self.margin_ = float(self.margin or spread / 4)
            self._stream = Stream.starting_at(np.eye(points.shape[1]))
        return points, [triplets.indices, weights_of(triplets)]

    def _advance(self, points: np.ndarray, step_data: list[np.ndarray]) -> None:
        self._stream.advance(oasis_steps, points, step_data, float(self.learning_rate), self.margin_)

    def _publish(self, n_features: int) -> None:
        self.bilinear_matrix_ = self._stream.result(self.average)[0]
