"""The vote of a query's nearest entries for its class."""

from typing import NamedTuple

import numpy as np


class Votes(NamedTuple):
    """(queries, classes) each."""

    shares: np.ndarray  # NaN for a class that the gallery lacks
    nearest: np.ndarray  # each class's nearest entry
    closeness: np.ndarray  # and its score


def vote(scores: np.ndarray, codes: np.ndarray, n_classes: int, k: int) -> Votes:
    """The k nearest entries vote, with all that tie with them, the k-th weighing a seventh of the nearest.

    Classes without a vote are ordered by their nearest entry, through a share too small to matter otherwise.
    """
    scores = scores.astype(np.float32)  # rounding lets equal distances tie
    k = min(k, len(codes))
    best = scores.max(axis=1, keepdims=True)
    kth = np.partition(scores, -k, axis=1)[:, -k, None]
    weights = np.where(scores >= kth, np.exp(2 * (np.maximum(scores, kth) - best) / (best - kth + 1e-30)), 0)
    shares, closeness = np.full((2, len(scores), n_classes), np.nan)
    nearest = np.full(shares.shape, -1)
    for code in np.unique(codes):
        members = np.flatnonzero(codes == code)
        member_scores = scores[:, members]
        shares[:, code] = weights[:, members].sum(axis=1)
        closeness[:, code] = member_scores.max(axis=1)
        nearest[:, code] = members[member_scores.argmax(axis=1)]
    span = best - np.nanmin(closeness, axis=1, keepdims=True) + 1e-30
    shares = (1 - 1e-3) * shares / weights.sum(axis=1, keepdims=True) + 1e-3 * (1 - (best - closeness) / span)
    return Votes(shares, nearest, closeness)
