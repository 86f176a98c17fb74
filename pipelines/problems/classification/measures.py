"""The measures of ranked classes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipelines.evaluation.results import HeldOutResults, Measure, mean_score

ACCURACY = Measure(
    "accuracy", "Accuracy is the share of answers that are right, from 0 to 1", balanced="balanced_accuracy"
)


@dataclass(frozen=True, kw_only=True)
class ClassResults(HeldOutResults):
    """`score` is 1 for a right answer, and 0 for a wrong one."""

    predicted: np.ndarray
    rank: np.ndarray  # of the true class, from 1; infinite if the gallery lacks it

    def of_known_classes(self) -> Self:
        """An item whose class the gallery lacks has no right answer, and does not count."""
        return replace(self, score=np.where(np.isinf(self.rank), np.nan, self.score))


def rank_classes(scores: np.ndarray, rows: np.ndarray, truth: np.ndarray) -> ClassResults:
    """`scores` is (items, classes), with NaN for a class that cannot be named."""
    order = np.argsort(-scores, axis=1, kind="stable")
    known = ~np.isnan(scores[np.arange(len(truth)), truth])
    ranks = np.where(known, 1 + (order == truth[:, None]).argmax(axis=1), np.inf)
    return ClassResults(rows=rows, score=(ranks == 1).astype(float), predicted=order[:, 0], rank=ranks)


def balanced_accuracy(right: np.ndarray, truth: np.ndarray) -> float:
    """The mean of the classes' own accuracies."""
    return float(np.mean([mean_score(right[truth == code]) for code in np.unique(truth)]))
