"""What an application must provide for its methods to be compared."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pipelines.datasets.dataset import Dataset
from pipelines.media.extraction import Features, Recipe, Track
from pipelines.study.candidates import Candidate
from pipelines.study.settings import Settings

if TYPE_CHECKING:
    from pipelines.study.evaluation import Evaluation
    from pipelines.study.model import Model
    from pipelines.study.splits import Split

Outcome: TypeAlias = dict[str, np.ndarray]  # arrays with a row for each held-out item, or one row for the fold


class CannotFit(Exception):
    """A method cannot be fitted on these rows. The others may go on."""


@dataclass
class Experiment(ABC):
    """The usable items of a run, their features, and the application's way of fitting and scoring."""

    settings: Settings
    dataset: Dataset
    features: Features
    recipe: Recipe

    @property
    def vectors(self) -> Any:
        return self.features.vectors

    @cached_property
    def ids(self) -> list[str]:
        return [item.id for item in self.dataset.items]

    @cached_property
    def classes(self) -> list[str]:
        """Only a numbering, for applications whose labels are classes."""
        return sorted({item.label for item in self.dataset.items if isinstance(item.label, str)})

    @cached_property
    def codes(self) -> np.ndarray:
        """Each item's place in `classes`, or -1."""
        places = {name: place for place, name in enumerate(self.classes)}
        return np.array([places[item.label] if isinstance(item.label, str) else -1 for item in self.dataset.items])

    @abstractmethod
    def trainer(self, rows: np.ndarray) -> Callable[[Candidate], Any]:
        """Do the work on training rows that candidates share. Return a function that fits one of them."""

    @abstractmethod
    def answer(self, fitted: Any, rows: np.ndarray, *, validating: bool) -> Outcome:
        """Apply a fitted candidate to held-out rows. The entry "score" holds each row's measure, or NaN.

        Where the scores are of pairs or windows instead, the entry "row" names the row that each belongs to.
        """

    @abstractmethod
    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        """Sum up the outcome on all test rows, the application's own measure among the rest."""

    @abstractmethod
    def final_model(self, evaluation: "Evaluation") -> "Model":
        """Fit what is deployed on all the items."""

    def measure_of(self, mean_score: Any) -> Any:
        """The measure, given the mean of the rows' scores."""
        return mean_score

    def calibrate(self, fitted: Any, validation: Outcome) -> Any:
        """Settle thresholds and widths from the same candidate's outcome on validation rows."""
        return fitted

    def follow_up(self, evaluation: "Evaluation", split: "Split", track: Track) -> dict[str, Any]:
        """Further studies, as entries for metrics.json. Those under "cautions" join the verdict."""
        return {}

    def refit(self, evaluation: "Evaluation") -> Any:
        """What is deployed, fitted on all the items and calibrated."""
        rows = np.arange(len(self.dataset.items))
        return self.calibrate(self.trainer(rows)(evaluation.deployed), evaluation.validation)


def join_outcomes(outcomes: Sequence[Outcome]) -> Outcome:
    return {name: np.concatenate([outcome[name] for outcome in outcomes]) for name in outcomes[0]}


def mean_of(values: np.ndarray) -> Any:
    """The mean over the rows that could be scored, or 0 where there is none."""
    means = np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
    return means.tolist()
