"""Metrics with few interactions, few columns or few directions."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from mlcore._checks import check_choice, check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Triplets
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

    "l1_logdet" minimises tr(A(I + ηC)) − log det A + sparsity·Σ|Aᵢⱼ| over i ≠ j, where C is the similar pairs'
    scatter less the dissimilar pairs' (Qi, Tang, Zha, Chua and Zhang, ICML 2009). It zeroes interactions.
    "l21" minimises Σ‖rows of A‖ + λ Σ [violation]₊, which drops whole columns, and "trace_product" puts tr(LA) in
    the penalty's place (GSML: Huang, Ying and Campbell, ICDM 2009). With `scale=None` these are the papers'
    objectives. Takes what `RegularizedMetric` takes.

    Parameters
    ----------
    n_components : int, optional
        Keep the leading principal directions of the learned embedding.
    regularizer : {"l1_logdet", "l21", "trace_product"}
    sparsity : float
        For "l1_logdet": the price of an interaction.
    balance : float from 0 to 1
        For "l1_logdet": η, as a share of the value at which I + ηC stops being positive definite.
    L : array of shape (n_features, n_features), optional
        For "trace_product": a positive semi-definite matrix, in X's own units. By default the identity.
    loss_weight, margin, n_neighbors
        As for `RegularizedMetric`. For the last two, a smaller `loss_weight` is sparser.
    max_samples, scale, normalize, max_iter, tol, random_state, verbose
        As for `LMNN`.

    Attributes
    ----------
    components_, mean_, scale_, n_iter_, converged_, objective_history_
    """

    n_components: int | None = None
    _: KW_ONLY
    regularizer: str = "l1_logdet"
    sparsity: float = 0.01
    balance: float = 0.9
    L: Any = None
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

    def _solve(self, frame: Frame, supervision: Any, random: np.random.RandomState) -> np.ndarray:
        if self.regularizer != "l1_logdet":
            return super()._solve(frame, supervision, random)
        contrast = self._contrast(frame.points.astype(np.float64), supervision, random)
        eigenvalues = np.linalg.eigvalsh(contrast)
        # With similar pairs only, any η would do.
        limit = max(-eigenvalues[0], 0.1 * eigenvalues[-1]) or 1
        with self._iterations() as progress:
            return factor_of(
                sparse_inverse(np.eye(len(contrast)) + self.balance / limit * contrast, self.sparsity, progress)
            )

    def _contrast(self, points: np.ndarray, supervision: Any, random: np.random.RandomState) -> np.ndarray:
        if isinstance(supervision, Triplets):
            near, far = (
                pair_scatter(points, supervision.indices[:, [0, side]], weights_of(supervision)) for side in (1, 2)
            )
            return near - far
        pairs = pairs_from(points, supervision, self.n_neighbors, random)
        if pairs.similar is None:
            raise ValueError("regularizer='l1_logdet' needs pairs marked similar or dissimilar, not target distances.")
        return pair_scatter(points, pairs.indices, np.where(pairs.similar, 1, -1) * weights_of(pairs))
