"""Column weights from relative comparisons."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array

from mlcore._checks import check_choice
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Constraints, Triplets
from mlcore.distances.frame import Frame, column_moments
from mlcore.estimators.pairs.bounds import (
    triplets_from,
)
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

    Minimises ½‖A‖² + λ Σ [margin + d(anchor, closer) − d(anchor, farther)]₊ over A = ÃDÃᵀ, with D diagonal and
    not negative (Schultz and Joachims, NIPS 2003). `SchultzJoachims(prior="zero", margin=1, scale=None)` is the
    paper's. Takes `Triplets`, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    n_components : int, optional
        Keep the columns or directions that count most.
    directions : array of shape (n_features, m), optional
        Ã. By default the columns themselves.
    prior : {"identity", "zero"}
        What D is drawn towards.
    loss_weight, margin, n_neighbors
        As for `RegularizedMetric`. Without `n_neighbors`, labels give random triplets.
    max_samples, scale, normalize, max_iter, tol, random_state, verbose
        As for `LMNN`.

    Attributes
    ----------
    components_, mean_, scale_, n_iter_, converged_, objective_history_
    """

    _constraint_kinds = (Triplets, Chunklets)
    domain = "diagonal"

    n_components: int | None = None
    _: KW_ONLY
    directions: Any = None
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
        center = float(self.prior == "identity")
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
        if not column_moments(along := X @ directions)[1].all():
            raise ValueError("X must vary along each of the directions.")
        return super()._learn_components(along, supervision) @ directions.T

    def _rank(self, points: np.ndarray) -> int:
        return points.shape[1]

    def _solve(self, frame: Frame, supervision: Any, random: np.random.RandomState) -> np.ndarray:
        return super()._solve(frame, triplets_from(frame.points, supervision, self.n_neighbors, random), random)
