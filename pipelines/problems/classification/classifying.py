"""What the kinds of classification share."""

from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from pipelines.datasets.examples import Examples, Subset
from pipelines.evaluation.problem import P, Problem
from pipelines.evaluation.results import HeldOutResults, Job, Measure, mean_score
from pipelines.problems.classification.measures import ACCURACY, ClassResults

C = TypeVar("C", bound=ClassResults)


@dataclass(frozen=True, kw_only=True)
class Classifying(Problem[P, C]):
    measure: ClassVar[Measure] = ACCURACY
    job: ClassVar[Job] = Job(
        measure="accuracy",
        achieved="The saved model names the right class for {value} of {items}",
        trivial="Majority",
        guessed="always naming the commonest class, for {value}",
    )

    def guess(self, train: Subset, test: Subset) -> HeldOutResults:
        return guess_majority(train.examples, train.rows, test.rows)

    def measures(self, results: C, examples: Examples) -> dict[str, float]:
        return {self.measure.name: mean_score(results.score)}


def guess_majority(examples: Examples, train_rows: np.ndarray, test_rows: np.ndarray) -> HeldOutResults:
    commonest = np.bincount(examples.codes[train_rows]).argmax()
    return HeldOutResults(rows=test_rows, score=(examples.codes[test_rows] == commonest).astype(float))
