"""Regularized distance metric learning, online."""

from dataclasses import KW_ONLY

import numpy as np

from mlcore._checks import check_choice, check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Pairs
from mlcore.estimators.online.base import OnlineMahalanobis
from mlcore.solvers.online import Stream, rdml_steps


@with_parameters
class RDML(OnlineMahalanobis):
    """Online gradient steps on the pairs that a squared distance of 1 does not tell apart.

    With z a pair's difference and y its sign, a mistake gives the projection of A − ηy·zzᵀ on the PSD cone [1]_.
    `RDML(margin=0, prior="zero", average=False, scale=None)` is the paper's form, with its exact projection.

    Takes `Pairs`, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    {n_components:online}
    learning_rate : float, default=0.02
        η, the size of a step. Unless `scale` is None, squared distances start in units of the first batch's mean.
    margin : float, default=0.5
        A pair within this of the threshold counts as a mistake too.
    prior : {"identity", "zero"}, default="identity"
        The matrix that A starts from.
    {average}
    {n_passes}
    {n_neighbors:pairs}
    {n_basis:online}
    {scale}
    {normalize}
    {random_state}

    Attributes
    ----------
    {components_}
    mean_ : ndarray of shape (n_features,)
        The mean of the first batch, on which `normalize` centres.
    {scale_}
    {n_steps_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Regularized distance metric learning: theory and algorithm", R. Jin, S. Wang and Y. Zhou, NIPS 2009.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import RDML
    >>> X, y = load_wine(return_X_y=True)
    >>> rdml = RDML(random_state=0)
    >>> rdml = rdml.partial_fit(X[0::3], y[0::3]).partial_fit(X[1::3], y[1::3])
    >>> rdml.score(X[2::3], y[2::3]) > 0.8  # held-out rows' neighbours are of their class
    True
    """

    n_components: int | None = None
    _: KW_ONLY
    learning_rate: float = 0.02
    margin: float = 0.5
    prior: str = "identity"
    average: bool = True
    n_passes: int = 3
    n_neighbors: int | None = 3
    n_basis: int | None = 100
    scale: str | None = "auto"
    normalize: bool = False
    random_state: Seed = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("learning_rate", self.learning_rate, 0, 1e100, above=True)
        check_number("margin", self.margin)
        check_choice("prior", self.prior, ("identity", "zero"))

    def _start(self, points: np.ndarray, pairs: Pairs) -> Stream:
        identity = np.eye(points.shape[1])
        return Stream.starting_at(identity if self.prior == "identity" else np.zeros_like(identity))

    def _advance(self, points: np.ndarray, step_data: list[np.ndarray]) -> None:
        self._stream.advance(rdml_steps, points, step_data, float(self.learning_rate), float(self.margin))
