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

    `Whitening(shrinkage=0)` is Mahalanobis's (1936). Whitening raises the quiet directions, which are often
    noise, so for kNN it is usually worse than standardising. It serves as a baseline.

    Parameters
    ----------
    n_components : int, optional
        Keep the directions of most variance.
    shrinkage : float from 0 to 1, or "auto"
        How far the covariance moves towards a multiple of the identity; "auto" follows Ledoit and Wolf (2004).
    scale : {"standard", "uniform", None}
        The columns that this identity refers to: standardised, or as they are.
    normalize : bool
        Centre the rows and scale their embedding to unit length, which ranks as cosine does.

    Attributes
    ----------
    components_, mean_, shrinkage_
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
