"""Distance metric learning by eigenvalue optimization."""

from dataclasses import KW_ONLY
from functools import partial

import numpy as np

from mlcore._checks import check_number
from mlcore._parameters import with_parameters
from mlcore._typing import Seed
from mlcore.constraints import Chunklets, Pairs
from mlcore.constraints.labels import Classes
from mlcore.distances.euclidean import pair_squared_distances
from mlcore.distances.frame import Frame
from mlcore.estimators.framed import FramedLearner
from mlcore.estimators.pairs.bounds import pairs_from, require_both_kinds, weights_of
from mlcore.estimators.pooling import MAX_SAMPLES
from mlcore.objectives.pair_sums import pair_scatter
from mlcore.solvers.progress import Progress
from mlcore.solvers.spectrahedron import maximise_least_distance


@with_parameters
class DMLEig(FramedLearner):
    """Makes the least distance between dissimilar pairs as large as it can be, for a fixed spread of similar ones.

    Maximises min d over the dissimilar pairs, subject to a mean d of 1 over the similar ones, which is to minimise a
    largest eigenvalue [1]_. `DMLEig(smoothing=1e-4, ridge=0, shrinkage=0, scale=None)` is the paper's form.

    Takes `Pairs` of both kinds, labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    {n_components:principal}
    smoothing : float, default=0.3
        The width of the soft minimum, as a share of the mean distance. A hard minimum depends on the worst outlier
        alone.
    ridge : float, default=0.3
        This share of its mean variance is added to the similar pairs' scatter in every direction.
    {shrinkage:blend}
    {n_neighbors:pairs}
    {max_samples:pools}
    {n_principal}
    {scale}
    {normalize}
    {max_iter}
    {tol:gap}
    {random_state}
    {verbose}

    Attributes
    ----------
    {components_}
    {mean_}
    {shrinkage_}
    {scale_}
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Distance metric learning with eigenvalue optimization", Y. Ying and P. Li, JMLR 13, 2012.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from mlcore import DMLEig
    >>> X, y = load_wine(return_X_y=True)
    >>> metric = DMLEig(shrinkage=0.25, random_state=0).fit(X[::2], y[::2])
    >>> metric.score(X[1::2], y[1::2]) > 0.85  # held-out rows' neighbours are of their class
    True
    """

    _constraint_kinds = (Pairs, Chunklets)

    n_components: int | None = None
    _: KW_ONLY
    smoothing: float = 0.3
    ridge: float = 0.3
    shrinkage: float | str = "auto"
    n_neighbors: int | None = 3
    max_samples: int | None = MAX_SAMPLES
    n_principal: int | str | None = "auto"
    scale: str | None = "auto"
    normalize: bool = False
    max_iter: int = 100
    tol: float = 1e-2
    random_state: Seed = None
    verbose: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("smoothing", self.smoothing, above=True)
        check_number("ridge", self.ridge)

    def _solve(self, frame: Frame, supervision: Classes | Pairs, random: np.random.RandomState) -> np.ndarray:
        if isinstance(supervision, Pairs):
            require_both_kinds("DMLEig", supervision)
        return self._fit_and_shrink(partial(self._optimum, random), frame.points, supervision, self.shrinkage, random)

    def _optimum(
        self, random: np.random.RandomState, points: np.ndarray, supervision: Classes | Pairs, progress: Progress
    ) -> np.ndarray:
        pairs = pairs_from(points, supervision, self.n_neighbors, random)
        points = points.astype(np.float64)
        similar = require_both_kinds("DMLEig", pairs)
        weights = weights_of(pairs)
        apart = ~similar & (weights > 0) & (pair_squared_distances(points, pairs.indices) > 0)
        if not apart.any():
            raise ValueError("Every dissimilar pair joins identical rows, so no metric can set them apart.")
        scatter = pair_scatter(points, pairs.indices[similar], weights[similar] / weights[similar].sum())
        variances, directions = np.linalg.eigh(scatter)
        whitener = directions / np.sqrt(variances + self.ridge * variances.mean() + 1e-9 * np.mean(points**2))
        whitened = points @ whitener
        factor = maximise_least_distance(whitened, pairs.indices[apart], weights[apart], self.smoothing, progress)
        return factor @ whitener.T
