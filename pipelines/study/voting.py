"""Classes ranked by the vote of a query's neighbours, and the measures of that."""

from typing import NamedTuple

import numpy as np

from pipelines.study.experiment import Outcome, mean_of


class Votes(NamedTuple):
    shares: np.ndarray  # (queries, classes); NaN for a class that the gallery lacks
    nearest: np.ndarray  # each class's nearest gallery row
    closeness: np.ndarray  # and its score


def vote(scores: np.ndarray, codes: np.ndarray, n_classes: int, k: int) -> Votes:
    """The k nearest rows vote, with all that tie with them, the k-th weighing a seventh of the nearest.

    Classes without a vote are ordered by their nearest row, through a share too small to matter otherwise.
    """
    scores, k = scores.astype(np.float32), min(k, len(codes))  # rounding lets equal distances tie
    best, last = scores.max(axis=1, keepdims=True), np.partition(scores, -k, axis=1)[:, -k, None]
    weights = np.where(scores >= last, np.exp(2 * (np.maximum(scores, last) - best) / (best - last + 1e-30)), 0)
    shares, closeness = np.full((2, len(scores), n_classes), np.nan)
    nearest = np.full(shares.shape, -1)
    for code in np.unique(codes):
        members = np.flatnonzero(codes == code)
        own = scores[:, members]
        shares[:, code], closeness[:, code] = weights[:, members].sum(axis=1), own.max(axis=1)
        nearest[:, code] = members[own.argmax(axis=1)]
    span = best - np.nanmin(closeness, axis=1, keepdims=True) + 1e-30
    shares = (1 - 1e-3) * shares / weights.sum(axis=1, keepdims=True) + 1e-3 * (1 - (best - closeness) / span)
    return Votes(shares, nearest, closeness)


def ranked_classes(shares: np.ndarray, top_k: int) -> list[int]:
    """One query's best classes among those that have a score."""
    return np.argsort(-shares, kind="stable")[: min(top_k, int((~np.isnan(shares)).sum()))].tolist()


def class_outcome(shares: np.ndarray, truth: np.ndarray) -> Outcome:
    """The class predicted, and the true one's rank, which is infinite if it has no score."""
    order = np.argsort(-shares, axis=1, kind="stable")
    known = ~np.isnan(shares[np.arange(len(truth)), truth])
    ranks = np.where(known, 1 + (order == truth[:, None]).argmax(axis=1), np.inf)
    return {"score": (ranks == 1).astype(float), "predicted": order[:, 0], "rank": ranks}


def accuracies(outcome: Outcome, truth: np.ndarray) -> dict[str, float]:
    """Balanced accuracy is the mean of the classes' own accuracies."""
    by_class = [mean_of(outcome["score"][truth == code]) for code in np.unique(truth[~np.isnan(outcome["score"])])]
    return {"accuracy": mean_of(outcome["score"]), "balanced_accuracy": float(np.mean(by_class))}
