"""ModernNCA's vote, in which a row weighs exp(−distance), and the loss of its answers."""

import numpy as np

from mlcore.distances.euclidean import squared_norms

_LEAST_SQUARE = 1e-6  # the root has no slope at 0
_LEAST_PROBABILITY = 1e-6


def distances_between(queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    squares = queries @ (-2 * candidates.T)
    squares += squared_norms(queries)[:, None]
    squares += squared_norms(candidates)
    return np.sqrt(np.maximum(squares, _LEAST_SQUARE, out=squares), out=squares)


def vote_shares(distances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each candidate's share in each query's answer: (queries, candidates)."""
    shares = distances.min(axis=1, keepdims=True) - distances
    np.exp(np.maximum(shares, -60, out=shares), out=shares)  # smaller numbers slow float32 down
    shares *= weights
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def answer_losses(answers: np.ndarray, targets: np.ndarray, *, classify: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each answer's log loss or squared error, and its gradient in that answer. Classes are indicator rows."""
    if classify:
        right = np.einsum("ij,ij->i", answers, targets) + _LEAST_PROBABILITY
        return -np.log(right), -targets / right[:, None]
    return squared_norms(answers - targets), 2 * (answers - targets)


def vote_loss(
    points: np.ndarray, targets: np.ndarray, weights: np.ndarray, n_queries: int, *, classify: bool
) -> tuple[float, np.ndarray]:
    """The mean loss of the first `n_queries` rows, as the others answer for them, and its gradient in all `points`."""
    queries, candidates = points[:n_queries], points[n_queries:]
    query_weights = weights[:n_queries] / weights[:n_queries].sum()
    distances = distances_between(queries, candidates)
    shares = vote_shares(distances, weights[n_queries:])
    answers = shares @ targets[n_queries:]
    losses, in_answers = answer_losses(answers, targets[:n_queries], classify=classify)
    in_answers *= query_weights[:, None]

    # The gradient in each distance, divided by that distance.
    pulls = np.dot(-in_answers, targets[n_queries:].T)
    pulls += np.einsum("ij,ij->i", in_answers, answers)[:, None]
    pulls *= shares
    pulls /= distances
    in_queries = pulls.sum(axis=1)[:, None] * queries - pulls @ candidates
    in_candidates = pulls.sum(axis=0)[:, None] * candidates - pulls.T @ queries
    return float(query_weights @ losses), np.vstack([in_queries, in_candidates])
