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
    rows = (
        runs_of_one_class(rows, supervision.codes, max_samples, random)
        if isinstance(supervision, Classes)
        else rows[:max_samples]
    )
    sample = supervision[rows]
    sample.pool_size = _POOL_SIZE if len(rows) > _MOST_ROWS_IN_ONE_POOL else None
    return X[rows], sample


def runs_of_one_class(rows: np.ndarray, codes: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    """Shuffle short runs, so that rows of small classes have friends in their pool.

    Each class's first run is drawn first.
    """
    rows, sizes = rows[np.argsort(codes[rows], kind="stable")], np.bincount(codes)
    places = np.arange(len(rows)) - (np.cumsum(sizes) - sizes).repeat(sizes)
    run_of = np.cumsum(places % _RUN == 0) - 1
    turns, seats = random.random_sample((2, run_of[-1] + 1))
    kept = np.argsort(turns[run_of] + (places >= _RUN), kind="stable")[: max(count, 2 * _RUN)]
    return rows[kept[np.argsort(seats[run_of[kept]], kind="stable")]]
