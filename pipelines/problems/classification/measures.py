"""The measures of classification."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

import mlcore
from pipelines.training.results import HeldOutResults, Measure, mean_score, optional

ACCURACY = Measure(
    "accuracy", "Accuracy is the share of answers that are right, from 0 to 1", balanced="balanced_accuracy"
)
BALANCED_ACCURACY = Measure(
    "balanced_accuracy",
    "Balanced accuracy is the share of each class's items that are found, averaged over the classes, from 0 to 1",
)
_PRIOR_ITEMS = 10


@dataclass(frozen=True, kw_only=True)
class ClassResults(HeldOutResults):
    truth: np.ndarray
    right: np.ndarray  # 1 or 0; or NaN where no answer could be right, and the item does not count
    predicted: np.ndarray = optional()
    rank: np.ndarray = optional()  # of the true class, from 1; infinite if the gallery lacks it
    probabilities: np.ndarray = optional()  # (items, classes), from a classifier that gives them


@dataclass(frozen=True, kw_only=True)
class BalancedResults(ClassResults):
    """Balanced accuracy as a mean over items, which the bootstrap and the search can then treat like any other."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        joined = super().join(parts)
        return replace(joined, score=balanced_scores(joined.right, joined.truth))

    def scores_among(self, chosen: np.ndarray) -> np.ndarray:
        return balanced_scores(self.right[chosen], self.truth[chosen])


def ranks_of(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return the rank of each true class. `scores` is (items, classes), with NaN for one that cannot be named."""
    order = np.argsort(-scores, axis=1, kind="stable")
    known = ~np.isnan(scores[np.arange(len(truth)), truth])
    return np.where(known, 1 + (order == truth[:, None]).argmax(axis=1), np.inf)


def balanced_accuracy(right: np.ndarray, truth: np.ndarray) -> float:
    """Return the mean of the classes' own accuracies."""
    return float(np.mean([mean_score(right[truth == code]) for code in np.unique(truth)]))


def balanced_scores(right: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return scores whose mean is the balanced accuracy, and whose spread is that of its estimate.

    Each is the item's departure from its class's recall, weighted by the class's rarity. For this the recall is drawn
    towards chance, or a rare class whose few items were all found would seem sure.
    """
    scores, counted = np.full(len(right), np.nan), ~np.isnan(right)
    _, codes, sizes = np.unique(truth[counted], return_inverse=True, return_counts=True)
    if len(sizes):
        recalls = (np.bincount(codes, right[counted]) + _PRIOR_ITEMS / len(sizes)) / (sizes + _PRIOR_ITEMS)
        weights = sizes.mean() / sizes
        scores[counted] = weights[codes] * (right[counted] - recalls[codes]) + recalls.mean()
    return scores


def class_aucs(probabilities: np.ndarray, truth: np.ndarray) -> dict[int, float]:
    """Return the AUC of each class against all the others."""
    codes = np.unique(truth).tolist()
    if len(codes) < 2:
        return {}
    return {code: mlcore.evaluation.roc_auc(truth == code, np.nan_to_num(probabilities[:, code])) for code in codes}


def log_loss(probabilities: np.ndarray, truth: np.ndarray) -> float:
    return mean_score(-np.log(np.maximum(probabilities[np.arange(len(truth)), truth], 1e-12)))
