"""What an application must provide for its methods to be compared."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pipelines.features.extractor import Recipe
from pipelines.readers.dataset import Dataset
from pipelines.study.candidates import Candidate
from pipelines.study.settings import Settings

if TYPE_CHECKING:
    from pipelines.study.model import Model

Outcome: TypeAlias = dict[str, np.ndarray]  # arrays with a row for each held-out item


class CannotFit(Exception):
    """A method cannot be fitted on these rows. The others may go on."""


@dataclass
class Experiment(ABC):
    """The usable items of a run, their features, and the application's way of fitting and scoring."""

    settings: Settings
    dataset: Dataset
    vectors: np.ndarray
    blocks: list[int]
    recipe: Recipe

    @abstractmethod
    def trainer(self, rows: np.ndarray) -> Callable[[Candidate], Any]:
        """Do the work on training rows that candidates share. Return a function that fits one of them."""

    @abstractmethod
    def answer(self, fitted: Any, rows: np.ndarray, *, validating: bool) -> Outcome:
        """Apply a fitted candidate to held-out rows. The entry "score" holds each row's measure."""

    @abstractmethod
    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        """Sum up the outcome on all test rows, the application's own measure among the rest."""

    @abstractmethod
    def final_model(self, candidate: Candidate) -> "Model":
        """Fit the candidate on all the items."""
