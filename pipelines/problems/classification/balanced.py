"""Balanced accuracy as a mean over items, which the bootstrap and the search can then treat like any other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipelines.evaluation.results import HeldOutResults, Measure

BALANCED_ACCURACY = Measure(
    "balanced_accuracy",
    "Balanced accuracy is the share of each class's rows that are found, averaged over the classes, from 0 to 1",
)
_PRIOR_ITEMS = 10


@dataclass(frozen=True, kw_only=True)
class BalancedResults(HeldOutResults):
    truth: np.ndarray
    right: np.ndarray  # 1 or 0; or NaN if training lacked the item's class, so that no answer could be right

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        joined = super().join(parts)
        return replace(joined, score=balanced_scores(joined.right, joined.truth))

    def scores_among(self, chosen: np.ndarray) -> np.ndarray:
        return balanced_scores(self.right[chosen], self.truth[chosen])


def balanced_scores(right: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Scores whose mean is the balanced accuracy, and whose spread is that of its estimate.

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
