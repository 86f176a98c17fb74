"""How sure a figure is, or a difference between two."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

import mlcore
from pipelines._errors import InputError
from pipelines.datasets.repeats import repeat_keys
from pipelines.training.experiment import Experiment
from pipelines.training.metrics import Gain
from pipelines.training.results import Measure
from pipelines.training.splits import Split

_FEWEST_DISTINCT = 30


def widening(measure: Measure, split: Split) -> float:
    """By how much a bootstrap's interval falls short, as it takes the test items' scores to be independent.

    They are not where a test item is also another's neighbour: in its own fold, or in training for another fold.
    A chance likeness of two items then counts for both, which can double the variance of the mean.
    """
    return math.sqrt(2) if measure.is_mutual or len(split.folds) > 1 else 1.0


@dataclass(frozen=True)
class Bootstrap:
    """A paired bootstrap over the groups of items."""

    groups: np.ndarray  # by row
    measure: Measure
    experiment: Experiment

    @classmethod
    def of(cls, experiment: Experiment, measure: Measure) -> Self:
        groups = np.array(experiment.split.groups)
        if experiment.examples.dataset.natural_repeats:  # some of them may be copies all the same
            merged = mlcore.evaluation.merge_groups(groups, repeat_keys(experiment.examples))
            if len(set(merged)) >= _FEWEST_DISTINCT:
                groups = merged
        return cls(groups, measure, experiment)

    def gain(self, first: np.ndarray, second: np.ndarray, rows: np.ndarray) -> Gain:
        """Return how much better the first scores measure than the second, over the items that have both."""
        return self._difference(first, second, rows, self.measure.sign)

    def value(self, scores: np.ndarray, rows: np.ndarray) -> Gain:
        return self._difference(scores, np.zeros(len(rows)), rows, 1)

    def _difference(self, first: np.ndarray, second: np.ndarray, rows: np.ndarray, sign: int) -> Gain:
        scored = ~np.isnan(first + second)
        groups = self.groups[rows[scored]]
        if len(set(groups)) < 2:
            raise InputError(
                f"{self.experiment.settings.data}: too few test items have their kind among the other items, so "
                "nothing can be measured. Each label needs several items, in more than one group."
            )
        mean, low, high = mlcore.evaluation.paired_bootstrap(
            first[scored],
            second[scored],
            groups=groups,
            transform=lambda means: sign * self.measure.of_mean_score(means),
            random_state=self.experiment.settings.seed,
        )
        factor = widening(self.measure, self.experiment.split)
        return {"mean": mean, "ci95": [mean + factor * (end - mean) for end in (low, high)]}
