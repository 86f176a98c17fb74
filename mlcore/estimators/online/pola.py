"""The pseudo-metric online learning algorithm."""

from dataclasses import KW_ONLY

import numpy as np

from mlcore._checks import check_choice
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Constraints, Pairs
from mlcore.estimators.kernel_space import KernelLike, OptionallyKernel
from mlcore.estimators.online.base import OnlineMahalanobis
from mlcore.solvers.online import Stream, pola_steps

_FIRST_THRESHOLD = 2.0


@with_parameters
class POLA(OptionallyKernel, OnlineMahalanobis):
    """Online learning of a metric and a threshold b: similar pairs lie within b − 1, and dissimilar ones beyond b + 1.

    A pair that breaks this moves A and b as little as mends it, and then A is projected on the PSD cone and b on b ≥
    1 [1]_. `POLA(learning_rate=inf, prior="zero", average=False, scale=None)` is the paper's form.

    Takes `Pairs`, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    {n_components:online}
    learning_rate : float, default=0.03
        The price of the squared violation that a step leaves, against half its own squared size. Infinity leaves none.
    prior : {"identity", "zero"}, default="identity"
        The matrix that A starts from: a multiple of the identity, or zero.
    {kernel}
    {kernel_gamma}
    {degree}
    n_landmarks : int or None, default=1000
        With more rows than this in the first batch, a nonlinear kernel's feature space is spanned by a random sample of
        them (Nyström). None uses that whole batch.
    {average}
    {n_passes}
    {n_neighbors:pairs}
    n_basis : int or None, default=100
        How many of a nonlinear kernel's principal components to keep. With the linear kernel, `fit` reduces wider data
        to this many principal directions, and a stream that starts with `partial_fit` keeps every column. None keeps
        all.
    {scale:kernel}
    {normalize}
    {random_state}

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The linear map G. With a nonlinear kernel, its columns are the kernel's principal components.
    mean_ : ndarray of shape (n_features,)
        The mean of the first batch, on the same columns as `components_`.
    threshold_ : float
        b, the squared distance that parts similar pairs from dissimilar ones.
    {scale_}
    {n_steps_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Online and batch learning of pseudo-metrics", S. Shalev-Shwartz, Y. Singer and A. Y. Ng, ICML 2004.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from mlcore import POLA
    >>> X, y = load_iris(return_X_y=True)
    >>> pola = POLA(n_neighbors=None, random_state=0).fit(X[::2], y[::2])
    >>> pola.paired_distances(X[[1, 1]], X[[3, 101]]) ** 2 < pola.threshold_  # one species, then two
    array([ True, False])
    """

    n_components: int | None = None
    _: KW_ONLY
    learning_rate: float = 0.03
    prior: str = "identity"
    kernel: KernelLike = "linear"
    kernel_gamma: float | None = None
    degree: int = 2
    n_landmarks: int | None = 1000
    average: bool = True
    n_passes: int = 3
    n_neighbors: int | None = 3
    n_basis: int | None = 100
    scale: str | None = "auto"
    normalize: bool = False
    random_state: Seed = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("prior", self.prior, ("identity", "zero"))

    def _learn(self, X: Matrix, supervision: Constraints, *, first: bool, whole: bool) -> None:
        mapped = self._into_kernel_space(X, supervision) if first else self._mapped(X)
        super()._learn(mapped, supervision, first=first, whole=whole)
        self.threshold_ = self._stream.result(self.average)[1]

    def _start(self, points: np.ndarray, pairs: Pairs) -> Stream:
        size = _FIRST_THRESHOLD if self.prior == "identity" else 0.0
        return Stream.starting_at(size * np.eye(points.shape[1]), max(size, 1))

    def _advance(self, points: np.ndarray, step_data: list[np.ndarray]) -> None:
        self._stream.advance(pola_steps, points, step_data, float(self.learning_rate))
