"""LMNN for histograms."""

import warnings
from dataclasses import KW_ONLY

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state

from mlcore._checks import check_number
from mlcore._limits import require_room
from mlcore._parallel import map_blocks, own_threads
from mlcore._parameters import with_parameters
from mlcore._typing import Matrix, Seed
from mlcore.constraints import Chunklets, Constraints
from mlcore.constraints.labels import Classes
from mlcore.constraints.sampling import nearest_positives
from mlcore.distances.euclidean import unit_rows
from mlcore.distances.frame import column_moments
from mlcore.estimators.base import DistanceLearner
from mlcore.estimators.framed import held_near, labelled_sample, working_dtype
from mlcore.estimators.neighbors.lmnn import check_margins
from mlcore.estimators.unlearned import is_negligible, stayed_at_start
from mlcore.objectives.chi_square import ChiSquareMargins, pair_chi_square, pairwise_chi_square, stochastic
from mlcore.solvers.lbfgs import LBFGS
from mlcore.solvers.working_set import minimise_margins


@with_parameters
class ChiSquareLMNN(DistanceLearner):
    """`LMNN` for histograms, under the χ² distance after a map G that keeps them histograms.

    Rows are scaled to sum to 1. G is not negative and its columns sum to 1, so it moves mass between bins [1]_.
    `ChiSquareLMNN(alpha=0, max_impostors=None)` with a `margin` has the paper's objective. The distance is the root of
    χ², which is a metric but not a Euclidean one. It suits counts and proportions; on other tables it is usually worse
    than standardising.

    Takes labels, or `Chunklets` as the labels of some rows.

    Parameters
    ----------
    n_components : int or None, default=None
        The number of bins after the map. None is X's own number, up to 256.
    margin : float or None, default=None
        The margin, in χ². None is half the mean χ² to a target neighbour at the start.
    alpha : float, default=20.0
        The strength of a pull towards the starting map.
    {n_neighbors:targets}
    {push}
    {max_impostors}
    {max_samples}
    {max_iter}
    {tol:hinge}
    {random_state}
    {verbose}

    Attributes
    ----------
    bin_map_ : ndarray of shape (n_components, n_features)
        G, the share of each of X's bins that goes to each new bin.
    margin_ : float
        The margin that was used.
    {n_iter_}
    {converged_}
    {objective_history_}
    {n_features_in_}
    {feature_names_in_}

    References
    ----------
    .. [1] "Non-linear metric learning", D. Kedem, S. Tyree, K. Q. Weinberger, F. Sha and G. Lanckriet, NIPS 2012.

    Examples
    --------
    >>> import numpy as np
    >>> from mlcore import ChiSquareLMNN
    >>> y = np.arange(80) % 2
    >>> rates = np.array([[20, 5, 10, 10], [5, 20, 10, 10]])
    >>> counts = np.random.RandomState(0).poisson(rates[y])
    >>> metric = ChiSquareLMNN(random_state=0).fit(counts[:40], y[:40])
    >>> metric.bin_map_.sum(axis=0).round(3)  # no mass is lost
    array([1., 1., 1., 1.])
    >>> metric.score(counts[40:], y[40:]) > 0.9
    True
    """

    _constraint_kinds = (Chunklets,)

    n_components: int | None = None
    _: KW_ONLY
    margin: float | None = None
    alpha: float = 20.0
    n_neighbors: int = 3
    push: float = 0.5
    max_impostors: int | None = 24
    max_samples: int | None = 5000
    max_iter: int = 1000
    tol: float = 3e-3
    random_state: Seed = None
    verbose: bool = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_margins(self)
        check_number("margin", self.margin, above=True, also=(None,))

    def _fit(self, X: Matrix, supervision: Constraints) -> None:
        random = check_random_state(self.random_state)
        histograms = _histograms(X)
        if not column_moments(X)[1].any():
            raise ValueError("All rows of X are identical, so there is no distance to learn.")
        some, classes = labelled_sample(histograms, supervision, self.max_samples, random)
        assert isinstance(classes, Classes)
        require_room(some.shape[0], some.shape[1], "A dense copy of X", "Give a smaller max_samples")
        points = (some.toarray() if sparse.issparse(some) else some).astype(working_dtype("uniform", self.tol))
        start = _first_map(points, self.n_components or min(X.shape[1], 256), random)
        loss = ChiSquareMargins(points, classes.codes, self.push, self.max_impostors)
        # The Hellinger distance is close to χ², and Euclidean in the square roots.
        loss.set_targets(nearest_positives(np.sqrt(points), classes.codes, self.n_neighbors))
        to_targets = pair_chi_square(points @ stochastic(start).T, loss.target_pairs)
        self.margin_ = float(self.margin or to_targets.mean() / 2 or 1e-3)
        loss.margin = self.margin_
        with self._iterations() as progress, own_threads():
            objective = held_near(loss.of_factor, start, self.alpha)
            self.bin_map_ = stochastic(minimise_margins(LBFGS(start), objective, loss.refresh, [loss], progress))
        first_map = stochastic(start)
        self._unlearned_cause = stayed_at_start(self) if is_negligible(self.bin_map_ - first_map, first_map) else None

    def _prepare_rows(self, X: Matrix) -> np.ndarray:
        return np.ascontiguousarray(_histograms(X) @ self.bin_map_.T)

    def _all_squared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.vstack(map_blocks(lambda rows: pairwise_chi_square(first[rows], second), len(first), 64))

    def _paired_squared(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        rows = np.arange(len(first))
        return pair_chi_square(np.vstack([first, second]), np.column_stack([rows, rows + len(first)]))


def _histograms(X: Matrix) -> Matrix:
    if X.min() < 0:
        raise ValueError("Negative values in data passed to ChiSquareLMNN: it needs histograms, or counts.")
    totals = np.asarray(X.sum(axis=1, dtype=np.float64)).ravel()
    return sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ X


def _first_map(points: np.ndarray, n_bins: int, random: np.random.RandomState) -> np.ndarray:
    """Send each bin to itself or, for fewer bins, merge those that vary together. A little mass goes everywhere."""
    from sklearn.cluster import KMeans

    if n_bins > points.shape[1]:
        raise ValueError(f"n_components={n_bins} exceeds the number of columns, n_features={points.shape[1]}.")
    bins = np.arange(n_bins)
    if n_bins < points.shape[1]:
        profiles = np.sqrt(points[:1000]) - np.sqrt(points[:1000]).mean(axis=0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # empty bins are all alike
            bins = KMeans(n_bins, n_init=1, max_iter=20, random_state=random).fit_predict(unit_rows(profiles.T))
    return np.eye(n_bins)[:, bins] + 0.2 / np.sqrt(n_bins)
