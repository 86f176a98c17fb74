"""Probabilistic relevant component analysis."""

from dataclasses import KW_ONLY

import numpy as np

from mlcore._checks import check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Chunklets
from mlcore.estimators.chunklets.base import ChunkletLearner
from mlcore.solvers.scatter import Scatter
from mlcore.solvers.soft_chunklets import alternate


@with_parameters
class PRCA(ChunkletLearner):
    """Probabilistic RCA: a metric from chunklets whose memberships are uncertain, such as topics of tags.

    Alternates over the chunklet means, the metric and the memberships P, which may stray from the given P₀
    by ‖P − P₀‖² ≤ γn (Wu, Hoi, Jin, Zhu and Yu, ACM Multimedia 2009). `PRCA(shrinkage=0, emphasis=0)` is
    the paper's, and with `gamma=0` and certain memberships that equals RCA. Takes labels, `Chunklets` or
    `Pairs`. For images and text, `normalize=True` usually helps.

    Parameters
    ----------
    n_components : int, optional
        Keep the directions with the most variance between chunklets, relative to that within.
    gamma : float
        How far the memberships may move, as a mean squared distance a row.
    emphasis : float from 0 to 1, or "auto"
        After convergence, the share of the metric's weight that goes to directions by their spread
        between chunklets.
    shrinkage, scale, normalize, random_state
        As for `RCA`. Shrinkage is a fixed multiple of tr M in the objective.
    max_iter : int
    tol : float
        Stop when an iteration adds less than this share to the objective's fall so far.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
    mean_ : array of shape (n_features,)
    probabilities_ : array of shape (n_assigned, n_chunklets)
        The final P, for the rows that are in some chunklet.
    emphasis_, shrinkage_, scale_ : the values used
    n_iter_, converged_, objective_history_
    """

    n_components: int | None = None
    _: KW_ONLY
    gamma: float = 0.01
    emphasis: float | str = "auto"
    shrinkage: float | str = "auto"
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 100
    tol: float = 1e-3
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("gamma", self.gamma)
        check_number("emphasis", self.emphasis, 0, 1, also=("auto",))

    def _emphasis(self) -> float | str:
        return self.emphasis

    def _scatter(self, points: np.ndarray, chunklets: Chunklets) -> tuple[Scatter, np.ndarray]:
        prior = np.ascontiguousarray(chunklets.probabilities)
        with self._iterations() as progress:
            self.probabilities_, scatter, within = alternate(points, prior, self.shrinkage_, self.gamma, progress)
        return scatter, within
