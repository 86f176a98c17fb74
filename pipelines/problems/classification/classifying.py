"""What the kinds of classification share."""

from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from pipelines.datasets.examples import Examples, Subset
from pipelines.evaluation.problem import P, Problem, Scored, codes_in
from pipelines.evaluation.results import HeldOutResults, Job, Measure, mean_score
from pipelines.model.predictors.predictor import Predictor
from pipelines.problems.classification.measures import ACCURACY, ClassResults, balanced_accuracy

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

    def score(self, predictor: P, new: Subset) -> Scored:
        answers = np.nan_to_num(predictor.class_scores(new.vectors), nan=-np.inf).argmax(axis=1)
        return score_classes(answers, codes_in(predictor.gallery.classes, new), new.owners, predictor)


def score_classes(answers: np.ndarray, truth: np.ndarray, rows: np.ndarray, predictor: Predictor) -> Scored:
    """A class that the model lacks counts against it, as a later model may know that class."""
    right = (answers == truth).astype(float)
    n_unknown = len(set(rows[truth >= len(predictor.gallery.classes)]))
    notes = [f"{n_unknown:,} items are of classes that the model lacks, and count as wrong."] if n_unknown else []
    return Scored(HeldOutResults(rows=rows, score=right), {"balanced_accuracy": balanced_accuracy(right, truth)}, notes)


def guess_majority(examples: Examples, train_rows: np.ndarray, test_rows: np.ndarray) -> HeldOutResults:
    commonest = np.bincount(examples.codes[train_rows]).argmax()
    return HeldOutResults(rows=test_rows, score=(examples.codes[test_rows] == commonest).astype(float))
