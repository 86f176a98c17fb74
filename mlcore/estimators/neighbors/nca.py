"""Neighbourhood components analysis."""

from dataclasses import KW_ONLY

import numpy as np

from mlcore._checks import check_choice
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Chunklets
from mlcore.constraints.labels import Classes
from mlcore.estimators.framed import first_factor
from mlcore.estimators.hedged import HedgedLearner
from mlcore.estimators.neighbors.soft import fit_soft_neighbors
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.objectives.all_pairs import NeighborhoodLoss
from mlcore.solvers.progress import Progress


@with_parameters
class NCA(HedgedLearner):
    """Neighbourhood components analysis: a row that picks a neighbour at random should pick its own class.

    Row i picks j with a probability proportional to exp(−‖Gxᵢ − Gxⱼ‖²), and pᵢ is its chance of being right [1]_.
    `NCA(alpha=0)` is the paper's form.

    Takes labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    {n_components:rank}
    objective : {"sum", "log"}, default="sum"
        Minimise the expected number of errors Σ(1 − pᵢ), or −Σ log pᵢ.
    {alpha}
    {hedge}
    {max_samples:pools}
    {n_principal}
    {scale}
    {normalize}
    {max_iter}
    {tol}
    {random_state}
    {verbose}

    Attributes
    ----------
    {components_}
    {mean_}
    {scale_}
    {shrinkage_:hedge}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Neighbourhood components analysis", J. Goldberger, S. Roweis, G. Hinton and R. Salakhutdinov, NIPS 2004.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import NCA
    >>> X, y = load_wine(return_X_y=True)
    >>> nca = NCA(n_components=2, random_state=0).fit(X[::2], y[::2])
    >>> nca.transform(X).shape
    (178, 2)
    >>> nca.score(X[1::2], y[1::2]) > 0.85  # held-out rows' neighbours are of their class
    True
    """

    _constraint_kinds = (Chunklets,)

    n_components: int | None = None
    _: KW_ONLY
    objective: str = "sum"
    alpha: float = 0.3
    hedge: bool = True
    max_samples: int | None = MAX_SAMPLES
    n_principal: int | str | None = "auto"
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 300
    tol: float = 3e-3
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("objective", self.objective, ("sum", "log"))

    def _minimise(
        self, points: np.ndarray, supervision: Classes, progress: Progress, random: np.random.RandomState
    ) -> np.ndarray:
        losses = [
            NeighborhoodLoss(points[pool], supervision.codes[pool], logarithmic=self.objective == "log")
            for pool in supervision.pools
        ]
        return fit_soft_neighbors(losses, first_factor(points, supervision, self._rank(points)), self.alpha, progress)
