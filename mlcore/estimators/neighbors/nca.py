"""Neighbourhood components analysis."""

import numpy as np

from mlcore._checks import check_choice, check_number
from mlcore._typing import Seed
from mlcore.constraints import Chunklets
from mlcore.constraints.labels import Classes
from mlcore.distances.frame import Frame
from mlcore.estimators.framed import FramedLearner, first_factor
from mlcore.estimators.neighbors.soft import fit_soft_neighbors
from mlcore.objectives.all_pairs import NeighborhoodLoss


class NCA(FramedLearner):
    """Neighbourhood components analysis: a row that picks a neighbour at random should pick its own class.

    Row i picks j with a probability proportional to exp(−‖Gxᵢ − Gxⱼ‖²), and pᵢ is its chance of being right
    (Goldberger, Roweis, Hinton and Salakhutdinov, NIPS 2004). `NCA(alpha=0)` is the paper's.
    Takes labels, or `Chunklets` as the labels of some rows. Time grows with the square of the
    rows, and memory in proportion to them.

    Parameters
    ----------
    n_components : int, optional
        The rank of the metric.
    objective : {"sum", "log"}
        Minimise the expected number of errors Σ(1 − pᵢ), or −Σ log pᵢ.
    alpha : float
        The strength of a pull towards the unlearned metric, which matters when rows are few.
    scale, normalize, max_iter, tol, random_state, verbose
        As for `LMNN`.

    Attributes
    ----------
    components_, mean_, scale_, n_iter_, converged_, objective_history_
    """

    _constraint_kinds = (Chunklets,)

    def __init__(
        self,
        n_components: int | None = None,
        *,
        objective: str = "sum",
        alpha: float = 0.3,
        scale: str | None = "auto",
        normalize: bool = False,
        max_iter: int = 300,
        tol: float = 3e-3,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.objective = objective
        self.alpha = alpha
        self.scale = scale
        self.normalize = normalize
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("objective", self.objective, ("sum", "log"))
        check_number("alpha", self.alpha)

    def _solve(self, frame: Frame, supervision: Classes, random: np.random.RandomState) -> np.ndarray:
        loss = NeighborhoodLoss(frame.points, supervision.codes, logarithmic=self.objective == "log")
        directions = first_factor(frame.points, supervision, self._rank(frame.points))
        with self._iterations() as progress:
            return fit_soft_neighbors(loss, directions, self.alpha, progress)
