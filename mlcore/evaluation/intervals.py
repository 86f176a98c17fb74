"""How sure a difference between two methods is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.utils import check_consistent_length, check_random_state

from mlcore._checks import check_number
from mlcore._parallel import row_blocks
from mlcore._typing import Seed
from mlcore.constraints.labels import encode_labels


class Interval(NamedTuple):
    """An estimate and the ends of its confidence interval.

    Parameters
    ----------
    mean : float
        The estimate.
    low : float
        The lower end of the interval.
    high : float
        The upper end of the interval.
    """

    mean: float
    low: float
    high: float


def paired_bootstrap(
    first: ArrayLike,
    second: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    transform: Callable[[np.ndarray], np.ndarray] | None = None,
    confidence: float = 0.95,
    n_resamples: int = 2000,
    random_state: Seed = 0,
) -> Interval:
    """Estimate `mean(first - second)`, with an interval from resampling whole groups.

    Parameters
    ----------
    first : array of shape (n,)
        One method's result on each item.
    second : array of shape (n,)
        Another method's results on the same items.
    groups : array of shape (n,), default=None
        Items that are not independent of each other share a group. By default each is its own.
    transform : callable, default=None
        Applied to each mean before they are subtracted: `np.sqrt` turns squared errors into a difference of RMSE.
    confidence : float, default=0.95
        The share of such intervals that should hold the true difference.
    n_resamples : int, default=2000
        The number of bootstrap samples.
    random_state : int, RandomState or None, default=0
        Seeds the resampling.

    Returns
    -------
    Interval
        The difference, and the ends of its interval.

    Notes
    -----
    Plain percentiles are too narrow when groups are few, so they are widened as Student's t widens the
    normal interval (Hesterberg's expanded percentile interval).
    """
    check_number("confidence", confidence, 0, 1, above=True)
    check_number("n_resamples", n_resamples, 1, whole=True)
    check_consistent_length(first, second, groups)
    results = np.array([first, second], dtype=np.float64)
    if results.ndim != 2 or not np.isfinite(results).all():
        raise ValueError("The results must be one finite number an item.")
    codes = np.arange(results.shape[1]) if groups is None else encode_labels(groups)[1]
    first_totals = np.bincount(codes, results[0])
    second_totals = np.bincount(codes, results[1])
    sizes = np.bincount(codes)
    n_groups = len(sizes)
    if n_groups < 2:
        raise ValueError(f"An interval needs at least two groups; got {n_groups}.")

    def difference(drawn: np.ndarray) -> np.ndarray:
        n_items = sizes[drawn].sum(-1)
        first_mean = first_totals[drawn].sum(-1) / n_items
        second_mean = second_totals[drawn].sum(-1) / n_items
        if transform is None:
            return first_mean - second_mean
        return transform(first_mean) - transform(second_mean)

    random = check_random_state(random_state)
    means = np.empty(n_resamples)
    for part in row_blocks(n_resamples, 2**20 // n_groups):
        means[part] = difference(random.randint(n_groups, size=(part.stop - part.start, n_groups)))
    tail = stats.norm.cdf(np.sqrt(n_groups / (n_groups - 1)) * stats.t.ppf((1 - confidence) / 2, n_groups - 1))
    low, high = np.quantile(means, [tail, 1 - tail])
    return Interval(float(difference(np.arange(n_groups))), float(low), float(high))
