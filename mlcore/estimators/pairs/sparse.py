"""Metrics with few interactions, few columns or few directions."""

from dataclasses import KW_ONLY

import numpy as np

from mlcore._checks import check_choice, check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Constraints, Triplets
from mlcore.distances.frame import Frame
from mlcore.estimators.framed import factor_of
from mlcore.estimators.pairs.bounds import pairs_from, weights_of
from mlcore.estimators.pairs.general import GeneralModel
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.objectives import L21, Hinge, Loss, Regularizer, Trace, TraceProduct
from mlcore.objectives.pair_sums import pair_scatter
from mlcore.solvers.sparse_inverse import sparse_inverse


@with_parameters
class SparseMetric(GeneralModel):
    """A sparse metric, for data with many columns and few constraints.

    "l1_logdet" minimises tr(A(I + ηC)) − log det A + sparsity·Σ|Aᵢⱼ| over i ≠ j, where C is the similar pairs' scatter
    less the dissimilar pairs' [1]_. It zeroes interactions. "l21" minimises Σ‖rows of A‖ + λ Σ [violation]₊, which
    drops whole columns, and "trace_product" has tr(LA) as its penalty instead (GSML [2]_). With `scale=None` these are
    the papers' objectives.

    Takes `Pairs`, `Triplets`, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    {n_components:principal}
    regularizer : {"l1_logdet", "l21", "trace_product"}, default="l1_logdet"
        What is sparse: the interactions between columns, the columns, or the directions.
    sparsity : float, default=0.01
        For "l1_logdet": the price of an interaction.
    balance : float, default=0.9
        For "l1_logdet": η, as a share from 0 to 0.999 of the value at which I + ηC stops being positive definite.
    L : array-like of shape (n_features, n_features) or None, default=None
        For "trace_product": a positive semi-definite matrix, in X's own units. None is the identity.
    loss_weight : float, default=0.2
        For "l21" and "trace_product": λ, the weight of the violations. A smaller one is sparser.
    margin : float or None, default=None
        For "l21" and "trace_product": the margin of triplets, in squared distance. None gives each triplet half its own
        mean squared distance.
    n_neighbors : int or None, default=3
        Given labels, compare each row with this many nearest positives (of its class) and nearest negatives (of other
        classes): in pairs for "l1_logdet", and in triplets otherwise. None draws random pairs.
    {max_samples:pools}
    {scale}
    {normalize}
    {max_iter}
    tol : float, default=0.0001
        For "l1_logdet", stop when the solver's residuals are below this. Otherwise, stop when the objective's recent
        fall is less than this share of it.
    {random_state}
    {verbose}

    Attributes
    ----------
    {components_}
    {mean_}
    {scale_}
    solver_ : str
        The solver that was used. Defined only when `regularizer` is "l21" or "trace_product".
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "An efficient sparse metric learning in high-dimensional space via ℓ1-penalized log-determinant
       regularization", G.-J. Qi, J. Tang, Z.-J. Zha, T.-S. Chua and H.-J. Zhang, ICML 2009.
    .. [2] "GSML: a unified framework for sparse metric learning", K. Huang, Y. Ying and C. Campbell, ICDM 2009.

    Examples
    --------
    >>> import numpy as np
    >>> from mlcore import SparseMetric
    >>> X = np.random.RandomState(0).normal(size=(100, 4))
    >>> y = X[:, 2] > 0
    >>> metric = SparseMetric(regularizer="l21", loss_weight=0.004, random_state=0).fit(X, y)
    >>> weights = metric.get_mahalanobis_matrix().diagonal()
    >>> np.flatnonzero(weights > 0.05 * weights.max())  # the columns that count
    array([2])
    """

    n_components: int | None = None
    _: KW_ONLY
    regularizer: str = "l1_logdet"
    sparsity: float = 0.01
    balance: float = 0.9
    L: np.ndarray | None = None
    loss_weight: float = 0.2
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
        check_choice("regularizer", self.regularizer, ("l1_logdet", "l21", "trace_product"))
        check_number("sparsity", self.sparsity)
        check_number("balance", self.balance, 0, 0.999)

    def _parts(self) -> tuple[Loss, Regularizer]:
        if self.regularizer != "trace_product":
            return Hinge(), L21()
        return Hinge(), Trace() if self.L is None else TraceProduct(self.L)

    def _rank(self, points: np.ndarray) -> int:
        return points.shape[1]

    def _solve(self, frame: Frame, supervision: Constraints, random: np.random.RandomState) -> np.ndarray:
        if self.regularizer != "l1_logdet":
            return super()._solve(frame, supervision, random)
        contrast = self._contrast(frame.points.astype(np.float64), supervision, random)
        eigenvalues = np.linalg.eigvalsh(contrast)
        # With similar pairs only, any η would do.
        limit = max(-eigenvalues[0], 0.1 * eigenvalues[-1]) or 1
        linear_term = np.eye(len(contrast)) + self.balance / limit * contrast  # I + ηC
        with self._iterations() as progress:
            return factor_of(sparse_inverse(linear_term, self.sparsity, progress))

    def _contrast(self, points: np.ndarray, supervision: Constraints, random: np.random.RandomState) -> np.ndarray:
        if isinstance(supervision, Triplets):
            weights = weights_of(supervision)
            near = pair_scatter(points, supervision.indices[:, [0, 1]], weights)
            far = pair_scatter(points, supervision.indices[:, [0, 2]], weights)
            return near - far
        pairs = pairs_from(points, supervision, self.n_neighbors, random)
        if pairs.similar is None:
            raise ValueError("regularizer='l1_logdet' needs pairs marked similar or dissimilar, not target distances.")
        return pair_scatter(points, pairs.indices, np.where(pairs.similar, 1, -1) * weights_of(pairs))
