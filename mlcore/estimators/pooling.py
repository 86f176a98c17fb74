"""What keeps the methods that compare all rows linear in time: a sample, dealt into pools."""

import numpy as np

from mlcore._typing import Matrix
from mlcore.constraints import Constraints
from mlcore.constraints.labels import Classes, RowLabels

MAX_SAMPLES = 100_000
_MOST_ROWS_IN_ONE_POOL = 20_000
_POOL_SIZE = 4000
_RUN = 8


def pooled(
    X: Matrix, supervision: Constraints, max_samples: int | None, random: np.random.RandomState
) -> tuple[Matrix, Constraints]:
    """Keep about `max_samples` labelled rows and, if these are still many, set a pool size. None changes nothing."""
    if max_samples is None or not isinstance(supervision, RowLabels) or supervision.pool_size:
        return X, supervision
    if X.shape[0] <= min(max_samples, _MOST_ROWS_IN_ONE_POOL):
        return X, supervision
    rows = random.permutation(X.shape[0])
    if isinstance(supervision, Classes):
        rows = runs_of_one_class(rows, supervision.codes, max_samples, random)
    else:
        rows = rows[:max_samples]
    sample = supervision[rows]
    sample.pool_size = _POOL_SIZE if len(rows) > _MOST_ROWS_IN_ONE_POOL else None
    return X[rows], sample


def runs_of_one_class(rows: np.ndarray, codes: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    """Keep `count` of the rows, in shuffled short runs of one class, so that each has positives in its pool.

    Each class's first run is drawn first, so that small classes are kept.
    """
    rows = rows[np.argsort(codes[rows], kind="stable")]
    sizes = np.bincount(codes)
    index_in_class = np.arange(len(rows)) - (np.cumsum(sizes) - sizes).repeat(sizes)
    run_of = np.cumsum(index_in_class % _RUN == 0) - 1
    draw_keys, shuffle_keys = random.random_sample((2, run_of[-1] + 1))
    priorities = np.where(index_in_class < _RUN, draw_keys[run_of], draw_keys[run_of] + 1)
    kept = np.argsort(priorities, kind="stable")[: max(count, 2 * _RUN)]
    return rows[kept[np.argsort(shuffle_keys[run_of[kept]], kind="stable")]]
