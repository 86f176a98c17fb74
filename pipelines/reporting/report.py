"""What the sections of a report are written from. Nothing here fits anything."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from pipelines.datasets.examples import Examples
from pipelines.media.medium import Medium
from pipelines.media.store import FeatureStore
from pipelines.model.space import Space
from pipelines.reporting.parts import Picture
from pipelines.training.experiment import Evaluation, Experiment, R
from pipelines.training.metrics import Metrics
from pipelines.training.problem import AnyProblem, P, Problem
from pipelines.training.splits import Fold

Kind = TypeVar("Kind", bound=AnyProblem, covariant=True)


@dataclass(frozen=True)
class Report(Generic[Kind]):
    problem: Kind
    medium: Medium
    experiment: Experiment
    evaluation: Evaluation[Any]
    spaces: Mapping[str, Space]  # as fitted in the first fold, by method; references have none
    store: FeatureStore | None
    of_sample: bool  # whether the data is the bundled sample

    @property
    def metrics(self) -> Metrics:
        return self.evaluation.metrics

    @property
    def examples(self) -> Examples:
        return self.experiment.examples

    @property
    def method(self) -> str:
        """The learned method that validation ranks first."""
        return self.metrics["method"]

    @property
    def methods(self) -> list[str]:
        """Those that have `results`, which the trivial answer may lack."""
        return list(self.evaluation.results)

    @property
    def before_and_after(self) -> dict[str, str]:
        return {"Before": self.metrics["baseline"], "After": self.method}

    @property
    def first_fold(self) -> Fold:
        return self.experiment.split.folds[0]

    def results(self: "Report[Problem[P, R]]", method: str = "") -> R:
        """Return a method's results on the test items of all folds. By default it is the learned `method`."""
        return self.evaluation.results[method or self.method]

    def show(self, row: int) -> str:
        return self.medium.show(self.examples, row)

    def preview(self, row: int) -> bytes:
        """Return a small picture or sound of the item, if its medium keeps one."""
        return self.store.preview(self.examples.items[row]) if self.store else b""

    def pictures(self, rows: Iterable[int]) -> list[Picture]:
        """-1 stands for no item."""
        return [Picture(self.preview(row), self.examples.ids[row]) for row in rows if row >= 0]

    def drawn(self, n_results: int, count: int) -> np.ndarray:
        """Indices of some results, at random."""
        return np.random.default_rng(self.metrics["seed"]).permutation(n_results)[:count]
