"""What a kind of problem must provide for its methods to be compared."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

import mlcore
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.labels import unify_labels
from pipelines.evaluation.candidates import Candidate
from pipelines.evaluation.experiment import Evaluation, Experiment, R
from pipelines.evaluation.results import HeldOutResults, Job, Measure
from pipelines.evaluation.splits import Split, make_split
from pipelines.media.medium import Medium
from pipelines.media.repeats import repeat_keys
from pipelines.model.predictors.predictor import Predictor
from pipelines.options.flags import Options
from pipelines.options.settings import Settings

P = TypeVar("P", bound=Predictor)


class Scored(NamedTuple):
    results: HeldOutResults  # in the problem's measure
    figures: dict[str, float]  # of other measures
    notes: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Problem(Options, ABC, Generic[P, R]):
    """How to fit a predictor of type P, and to measure it in results of type R. Its fields are its flags."""

    measure: ClassVar[Measure]  # by which methods are compared
    job: ClassVar[Job]
    fits_side_by_side: ClassVar[bool] = False  # whether threads pay: its fits spend their time outside Python

    @property
    @abstractmethod
    def results_type(self) -> type[R]: ...

    def job_for(self, dataset: Dataset) -> Job:
        """The job in words that fit this data."""
        return self.job

    def split(self, dataset: Dataset, settings: Settings) -> Split:
        has_classes = all(isinstance(item.label, str) for item in dataset.items)
        return make_split(dataset, settings, stratified=has_classes)

    @abstractmethod
    def fit(self, candidate: Candidate, train: Subset, medium: Medium) -> P:
        """The result must not depend on which candidates came before, since a cluster divides them."""

    @abstractmethod
    def evaluate(self, predictor: P, test: Subset) -> R: ...

    def validate(self, predictor: P, held_out: Subset) -> R:
        """`evaluate` before calibration. It may leave out what only the report needs."""
        return self.evaluate(predictor, held_out)

    @abstractmethod
    def guess(self, train: Subset, test: Subset) -> HeldOutResults:
        """Score the trivial answer, which looks at no features, row for row with `evaluate`."""

    def calibrate(self, predictor: P, validation: R) -> P:
        """Settle thresholds and widths from the same candidate's results on validation items."""
        return predictor

    @abstractmethod
    def measures(self, results: R, examples: Examples) -> dict[str, float]:
        """Sum up the results of all folds, with the problem's own measure among the rest."""

    @abstractmethod
    def score(self, predictor: P, new: Subset) -> Scored:
        """Judge a saved model on items that are not its run's, so that their classes have other numbers."""

    def independent_groups(self, examples: Examples) -> np.ndarray:
        """What the intervals of `score` resample."""
        if examples.features.windows is not None:
            return examples.groups
        return mlcore.evaluation.merge_groups(examples.groups, repeat_keys(examples))

    def follow_up(self, evaluation: Evaluation[R], experiment: Experiment) -> None:
        """Add the findings of further experiments to `evaluation`."""

    def sweep(self) -> tuple[str, Mapping[float, Self]]:
        """A flag's name, and this problem at each of its values for which to repeat the evaluation for a curve."""
        return "", {}

    def fit_deployed(self, evaluation: Evaluation[R], experiment: Experiment) -> P:
        """What validation chose, fitted on all the items."""
        predictor = self.fit(evaluation.deployed(experiment), experiment.examples.everything, experiment.medium)
        return self.calibrate(predictor, evaluation.validation)


def codes_in(classes: Sequence[str], new: Subset) -> np.ndarray:
    """Each vector's class as an index into a saved model's `classes`, or beyond them if it has none such."""
    items = [replace(item) for item in new.examples.items]
    unify_labels(items, classes)
    code_of = {name: code for code, name in enumerate(dict.fromkeys([*classes, *(item.label for item in items)]))}
    return np.array([code_of[item.label] for item in items])[new.owners]


AnyProblem: TypeAlias = Problem[Any, Any]
