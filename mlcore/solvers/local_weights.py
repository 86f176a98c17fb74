"""½‖W − W₀‖² + Σ price·[margin + w·near − w·far]₊ over W ≥ 0, by coordinate ascent on the dual."""

import numpy as np

from mlcore._compiling import compiled
from mlcore._parallel import row_blocks
from mlcore.solvers.progress import Progress


def solve_local_weights(
    points: np.ndarray,
    triplets: np.ndarray,
    owners: np.ndarray,
    margins: np.ndarray,
    prices: np.ndarray,
    prior: np.ndarray,
    progress: Progress,
    random: np.random.RandomState,
) -> np.ndarray:
    """Return a row of weights for each point. `owners` names the rows that weigh each triplet's two distances."""
    unclipped = np.tile(prior, (len(points), 1))
    duals = np.zeros(len(triplets))
    while progress.running:
        order = random.permutation(len(triplets))
        for part in row_blocks(len(order), 2**24 // points.shape[1]):
            _sweep(unclipped, duals, points, triplets, owners, margins, prices, order[part])
        weights = np.maximum(unclipped, 0)
        violations = margins - _leads(weights, points, triplets, owners)
        loss = prices @ np.maximum(violations, 0)
        value = np.sum((weights - prior) ** 2) / 2 + loss
        progress.record(value)
        gap = loss - duals @ violations
        progress.converged = bool(gap <= progress.tol * value + 1e-12)
    return weights


@compiled(fastmath=True)
def _lead(weights: np.ndarray, points: np.ndarray, triplet: np.ndarray, owners: np.ndarray) -> tuple[float, float]:
    """Return how much farther the far row is, and the squared length of that in the weights."""
    anchor, closer, farther = points[triplet[0]], points[triplet[1]], points[triplet[2]]
    of_near, of_far = weights[owners[0]], weights[owners[1]]
    lead = size = cross = 0.0
    for m in range(len(anchor)):
        near, far = (anchor[m] - closer[m]) ** 2, (anchor[m] - farther[m]) ** 2
        lead += max(of_far[m], 0.0) * far - max(of_near[m], 0.0) * near
        size += near * near + far * far
        cross += near * far
    if owners[0] == owners[1]:
        size -= 2 * cross
    return lead, size


@compiled()
def _leads(weights: np.ndarray, points: np.ndarray, triplets: np.ndarray, owners: np.ndarray) -> np.ndarray:
    leads = np.empty(len(triplets))
    for t in range(len(triplets)):
        leads[t] = _lead(weights, points, triplets[t], owners[t])[0]
    return leads


@compiled(fastmath=True)
def _sweep(
    unclipped: np.ndarray,
    duals: np.ndarray,
    points: np.ndarray,
    triplets: np.ndarray,
    owners: np.ndarray,
    margins: np.ndarray,
    prices: np.ndarray,
    order: np.ndarray,
) -> None:
    for t in order:
        lead, size = _lead(unclipped, points, triplets[t], owners[t])
        step = min(max((margins[t] - lead) / max(size, 1e-30), -duals[t]), prices[t] - duals[t])
        if step != 0:
            duals[t] += step
            anchor, closer, farther = points[triplets[t, 0]], points[triplets[t, 1]], points[triplets[t, 2]]
            of_near, of_far = unclipped[owners[t, 0]], unclipped[owners[t, 1]]
            for m in range(len(anchor)):
                of_near[m] -= step * (anchor[m] - closer[m]) ** 2
            for m in range(len(anchor)):
                of_far[m] += step * (anchor[m] - farther[m]) ** 2
