"""Column weights from relative comparisons."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from mlcore._checks import check_choice
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Constraints, Triplets
from mlcore.distances.frame import Frame, column_moments
from mlcore.estimators.pairs.bounds import triplets_from
from mlcore.estimators.pairs.general import GeneralModel
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.objectives import Frobenius, Hinge, Loss, Regularizer


@dataclass(frozen=True, eq=False)
class _WeightedFrobenius(Regularizer):
    """½‖Ã(D − center·I)Ãᵀ‖², as a function of the diagonal D, where `overlaps` is (ÃᵀÃ)∘(ÃᵀÃ)."""

    overlaps: np.ndarray
    center: float

    def value(self, A: np.ndarray) -> float:
        return float((np.diag(A) - self.center) @ np.diag(self.gradient(A))) / 2

    def gradient(self, A: np.ndarray) -> np.ndarray:
        return np.diag(self.overlaps @ (np.diag(A) - self.center))


@with_parameters
class SchultzJoachims(GeneralModel):
    """A weight for each column, or for each given direction, learned from triplets as a support vector machine is.

    Minimises ½‖A‖² + λ Σ [margin + d(anchor, closer) − d(anchor, farther)]₊ over A = ÃDÃᵀ, with D diagonal and not
    negative [1]_. `SchultzJoachims(prior="zero", margin=1, scale=None)` is the paper's form.

    Takes `Triplets`, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    n_components : int or None, default=None
        Keep this many of the columns or directions, those that count most. None keeps all.
    directions : array-like of shape (n_features, n_directions) or None, default=None
        Ã, whose columns are the directions to weight. None weights X's own columns.
    prior : {"identity", "zero"}, default="identity"
        The matrix that D is drawn towards.
    loss_weight : float, default=0.01
        λ, the weight of the violations against the regularizer.
    {margin}
    {n_neighbors:triplets}
    {max_samples:pools}
    {scale}
    {normalize}
    {max_iter}
    {tol:hinge}
    {random_state}
    {verbose}

    Attributes
    ----------
    {components_}
    {mean_}
    {scale_}
    {solver_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Learning a distance metric from relative comparisons", M. Schultz and T. Joachims, NIPS 2003.

    Examples
    --------
    >>> import numpy as np
    >>> from mlcore import SchultzJoachims, Triplets
    >>> X = np.array([[0.0, 0.0], [0.0, 3.0], [1.0, 0.0]])
    >>> triplets = Triplets([[0, 1, 2]], n_samples=3)  # row 0 is nearer to row 1 than to row 2
    >>> metric = SchultzJoachims(loss_weight=10.0, prior="zero", margin=1, scale=None, random_state=0)
    >>> metric.fit(X, constraints=triplets).get_mahalanobis_matrix().diagonal().round(1)
    array([1., 0.])
    """

    _constraint_kinds = (Triplets, Chunklets)
    domain = "diagonal"

    n_components: int | None = None
    _: KW_ONLY
    directions: ArrayLike | None = None
    prior: str = "identity"
    loss_weight: float = 0.01
    margin: float | None = None
    n_neighbors: int | None = 3
    max_samples: int | None = MAX_SAMPLES
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 2000
    tol: float = 1e-4
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("prior", self.prior, ("identity", "zero"))

    def _parts(self) -> tuple[Loss, Regularizer]:
        center = 1.0 if self.prior == "identity" else 0.0
        if self.directions is None:
            return Hinge(), Frobenius(center)
        directions = np.asarray(self.directions, dtype=np.float64)
        return Hinge(), _WeightedFrobenius((directions.T @ directions) ** 2, center)

    def _learn_components(self, X: Matrix, supervision: Constraints) -> np.ndarray:
        if self.directions is None:
            return super()._learn_components(X, supervision)
        directions = check_array(self.directions, input_name="directions")
        if len(directions) != X.shape[1]:
            raise ValueError(f"directions must have a row for each of X's {X.shape[1]} columns; got {len(directions)}.")
        along = X @ directions
        _, deviations = column_moments(along)
        if not deviations.all():
            raise ValueError("X must vary along each of the directions.")
        return super()._learn_components(along, supervision) @ directions.T

    def _rank(self, points: np.ndarray) -> int:
        return points.shape[1]

    def _solve(self, frame: Frame, supervision: Constraints, random: np.random.RandomState) -> np.ndarray:
        return super()._solve(frame, triplets_from(frame.points, supervision, self.n_neighbors, random), random)
