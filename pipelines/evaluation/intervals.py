"""How sure a figure is, or a difference between two."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

import mlcore
from pipelines._errors import InputError
from pipelines.evaluation.experiment import Experiment
from pipelines.evaluation.metrics import Gain
from pipelines.media.repeats import repeat_keys

_FEWEST_DISTINCT = 30
# A held-out item is scored itself, and is also another's neighbour: in its own fold, or in training for the others.
# A chance likeness of two items so counts twice, where a bootstrap takes their scores to be independent.
WIDENING = np.sqrt(2)


@dataclass(frozen=True)
class Bootstrap:
    """A paired bootstrap over the groups of items."""

    groups: np.ndarray  # by row
    transform: Callable[[np.ndarray], np.ndarray]  # from a mean score to the measure
    experiment: Experiment

    @classmethod
    def of(cls, experiment: Experiment, transform: Callable[[np.ndarray], np.ndarray]) -> Self:
        groups = np.array(experiment.split.groups)
        if experiment.examples.dataset.natural_repeats:  # some of them may be copies all the same
            merged = mlcore.evaluation.merge_groups(groups, repeat_keys(experiment.examples))
            if len(set(merged)) >= _FEWEST_DISTINCT:
                groups = merged
        return cls(groups, transform, experiment)

    def difference(self, first: np.ndarray, second: np.ndarray, rows: np.ndarray) -> Gain:
        """`first` minus `second`, over the scores that both have."""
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
            transform=self.transform,
            random_state=self.experiment.settings.seed,
        )
        return {"mean": mean, "ci95": [mean + WIDENING * (end - mean) for end in (low, high)]}
