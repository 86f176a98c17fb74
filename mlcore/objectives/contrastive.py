"""The supervised contrastive loss of Khosla et al. (NeurIPS 2020), with the sum over positives outside the log."""

import numpy as np


def contrastive_loss(
    cosines: np.ndarray, targets: np.ndarray, excluded: np.ndarray, temperature: float
) -> tuple[float, np.ndarray]:
    """Return the mean cross-entropy from each query's targets to its softmax, and the gradient in the cosines.

    All three arrays are (queries, candidates). A query's targets sum to 1, or to 0 if it has no positive and so does
    not count. Its excluded candidates, such as itself, take no part.
    """
    counts = targets.any(axis=1)
    n_queries = max(int(counts.sum()), 1)
    logits = cosines / temperature
    np.putmask(logits, excluded, -1e4 / temperature)
    logits -= logits.max(axis=1, keepdims=True)
    chances = np.exp(logits)
    totals = chances.sum(axis=1)
    loss = (np.log(totals[counts]).sum() - np.vdot(targets, logits)) / n_queries
    chances *= (counts / totals)[:, None]
    chances -= targets
    chances /= temperature * n_queries
    return float(loss), chances
