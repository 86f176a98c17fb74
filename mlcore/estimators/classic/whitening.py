"""The classic Mahalanobis distance."""

from dataclasses import KW_ONLY

import numpy as np

from mlcore._parameters import with_parameters
from mlcore._typing import Matrix
from mlcore.distances.frame import build_frame, fix_signs
from mlcore.estimators.base import LinearLearner
from mlcore.estimators.classic.unsupervised import Unsupervised


@with_parameters
class Whitening(Unsupervised, LinearLearner):
    """The classic Mahalanobis distance: A is the inverse covariance. It takes no supervision.

    `Whitening(shrinkage=0)` is Mahalanobis's form [1]_. Whitening raises the quiet directions, which are often noise,
    so for kNN it is usually worse than standardising. It serves as a baseline.

    Parameters
    ----------
    n_components : int or None, default=None
        Keep this many directions of most variance. None keeps all.
    shrinkage : float or "auto", default="auto"
        How far, from 0 to 1, the covariance moves towards a multiple of the identity. "auto" is Ledoit and Wolf's
        estimate [2]_.
    scale : {"standard", "uniform"} or None, default="standard"
        The columns that this identity refers to: standardised ("standard"), or as they are ("uniform", None).
    {normalize}

    Attributes
    ----------
    {components_}
    {mean_}
    {shrinkage_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "On the generalized distance in statistics", P. C. Mahalanobis, Proceedings of the National Institute of
       Sciences of India 2(1), 1936.
    .. [2] "A well-conditioned estimator for large-dimensional covariance matrices", O. Ledoit and M. Wolf, Journal of
       Multivariate Analysis 88(2), 2004.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_iris
    >>> from mlcore import Whitening
    >>> X = load_iris().data
    >>> whitening = Whitening(shrinkage=0).fit(X)
    >>> np.allclose(np.cov(whitening.transform(X).T, bias=True), np.eye(4))
    True
    """

    n_components: int | None = None
    _: KW_ONLY
    shrinkage: float | str = "auto"
    scale: str | None = "standard"
    normalize: bool = False

    def _learn_components(self, X: Matrix, supervision: None) -> np.ndarray:
        from sklearn.covariance import ledoit_wolf_shrinkage

        frame = build_frame(X, "standard" if self.scale == "auto" else self.scale)
        auto = isinstance(self.shrinkage, str)
        self.shrinkage_ = float(ledoit_wolf_shrinkage(frame.points) if auto else self.shrinkage)
        variances, directions = np.linalg.eigh(frame.points.T @ frame.points / len(frame.points))
        kept = variances > 1e-10 * variances[-1]
        shrunk = (1 - self.shrinkage_) * variances[kept] + self.shrinkage_ * variances.mean()
        return fix_signs(frame.lift((directions[:, kept] / np.sqrt(shrunk)).T[::-1]))
