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

    Alternates over the chunklet means, the metric and the memberships P, which may stray from the given P₀ by ‖P − P₀‖²
    ≤ γn [1]_. `PRCA(shrinkage=0, emphasis=0)` is the paper's form, and with `gamma=0` and certain memberships that
    equals RCA. The default `emphasis` stresses the directions that part the chunklets, so `gamma=0` alone gives `DCA`.

    Takes labels, `Chunklets` or `Pairs`. For images and text, `normalize=True` usually helps.

    Parameters
    ----------
    n_components : int or None, default=None
        Keep this many directions, those with the most variance between chunklets relative to that within. None keeps
        all.
    gamma : float, default=0.01
        γ, how far the memberships may move, as a mean squared distance for each row.
    emphasis : float or "auto", default="auto"
        The share, from 0 to 1, of the metric's weight that goes to directions by their spread between chunklets. It is
        applied after convergence. "auto" chooses by cross-validation.
    shrinkage : float or "auto", default="auto"
        How far, from 0 to 1, the scatter within chunklets moves towards a multiple of the identity. It enters the
        objective as a fixed multiple of the metric's trace. "auto" chooses by cross-validation.
    {scale:chunklets}
    {normalize}
    {max_iter}
    tol : float, default=0.001
        Stop when an iteration adds less than this share to the objective's fall so far.
    random_state : int, RandomState instance or None, default=None
        Draws the folds on which "auto" is settled.
    {verbose}

    Attributes
    ----------
    {components_}
    {mean_}
    probabilities_ : ndarray of shape (n_assigned, n_chunklets)
        The final memberships P, for the rows that are in some chunklet.
    emphasis_ : float
        The emphasis that was used.
    {shrinkage_}
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Distance metric learning from uncertain side information with application to automated photo tagging", L.
       Wu, S. C. H. Hoi, R. Jin, J. Zhu and N. Yu, ACM Multimedia 2009.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import PRCA, Chunklets
    >>> X, y = load_wine(return_X_y=True)
    >>> memberships = 0.1 + 0.7 * np.eye(3)[y[::2]]  # each row is 80% sure of its class
    >>> prca = PRCA(random_state=0).fit(X[::2], constraints=Chunklets(memberships))
    >>> prca.probabilities_.shape
    (89, 3)
    >>> prca.score(X[1::2], y[1::2]) > 0.85
    True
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
