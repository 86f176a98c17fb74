"""What NCA and MLKR share: a starting bandwidth, a preconditioner, and L-BFGS."""

import math
from collections.abc import Sequence

import numpy as np

from mlcore.distances.euclidean import pair_squared_distances
from mlcore.estimators.framed import held_near
from mlcore.evaluation.agreement import neighbors_of
from mlcore.objectives.all_pairs import SoftNeighbors
from mlcore.objectives.pair_sums import pair_scatter
from mlcore.objectives.pooled import summed
from mlcore.solvers.lbfgs import inverse_curvature, minimise
from mlcore.solvers.progress import Progress

_N_NEAR = 20
_NATS_ACROSS_THE_NEAR = 3.0


def fit_soft_neighbors(
    losses: Sequence[SoftNeighbors], directions: np.ndarray, alpha: float, progress: Progress
) -> np.ndarray:
    """Start where each row attends to a few dozen others. Much sharper, and the gradient vanishes."""
    points = losses[0].points
    embedded = points @ directions.T
    queries = np.arange(0, len(points), math.ceil(len(points) / 1000))
    neighbors = neighbors_of(embedded, queries, min(_N_NEAR, max(len(points) // 4, 2)))
    pairs = np.column_stack([queries.repeat(neighbors.shape[1]), neighbors.ravel()])
    distances = pair_squared_distances(embedded, pairs).reshape(neighbors.shape)
    spans = distances[:, -1] - distances[:, 0]
    spans = spans[spans > 1e-6 * np.mean(embedded**2)]  # rows among their own duplicates say nothing
    typical_span = np.median(spans) if len(spans) else np.mean(embedded**2)
    start = directions * np.sqrt(_NATS_ACROSS_THE_NEAR / typical_span)
    preconditioner = inverse_curvature(pair_scatter(points, pairs))
    return minimise(held_near(summed(losses), start, alpha), start, progress, preconditioner)
