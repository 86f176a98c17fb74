"""What a kind of problem must provide for its methods to be compared."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

import mlcore
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.repeats import repeat_keys
from pipelines.encoders.encoder import Encoder
from pipelines.labels.classes import unify_labels
from pipelines.model.predictor import Predictor
from pipelines.options.flags import Options
from pipelines.options.settings import Settings
from pipelines.training.candidates import Candidate
from pipelines.training.experiment import Evaluation, Experiment, R
from pipelines.training.metrics import Topic
from pipelines.training.results import Goal, HeldOutResults, Measure
from pipelines.training.splits import Split, make_split

P = TypeVar("P", bound=Predictor)


class Scored(NamedTuple):
    results: HeldOutResults  # in the problem's measure
    figures: dict[str, float]  # of other measures
    notes: Sequence[str] = ()


class Unmeasured(NamedTuple):
    basis: str
    advice: str
    search: str = ""  # words to try
    topics: Sequence[Topic] = ()


@dataclass(frozen=True, kw_only=True)
class Problem(Options, ABC, Generic[P, R]):
    """How to fit a predictor of type P, and to measure it in results of type R. Its fields are its flags."""

    measure: Measure  # by which methods are compared
    goal: Goal
    fits_side_by_side: ClassVar[bool] = False  # whether threads pay: its fits spend their time outside Python
    uses_names: ClassVar[bool] = (
        False  # whether the labels' names can stand in for examples, if the encoder knows words
    )

    @property
    @abstractmethod
    def results_type(self) -> type[R]: ...

    @property
    def deploys_findings(self) -> bool:
        """Whether `fit_deployed` needs what `follow_up` finds."""
        return False

    def goal_for(self, dataset: Dataset) -> Goal:
        """Return the goal in words that fit this data."""
        return self.goal

    def check(self, dataset: Dataset, encoder: Encoder, data: str) -> None:
        """Refuse, before the long steps, what cannot be done with these features. `data` is for the message."""

    def split(self, dataset: Dataset, settings: Settings) -> Split:
        has_classes = all(isinstance(item.label, str) for item in dataset.items)
        return make_split(dataset, settings, stratified=has_classes)

    @abstractmethod
    def fit(self, candidate: Candidate, train: Subset, encoder: Encoder) -> P:
        """Fit on training items. Earlier candidates must not change the result, since a cluster divides them."""

    @abstractmethod
    def evaluate(self, predictor: P, test: Subset) -> R: ...

    def validate(self, predictor: P, held_out: Subset) -> R:
        """Evaluate before calibration. This may leave out what only the report needs."""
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
        """Return the groups that the intervals of `score` resample."""
        if examples.features.windows is not None:
            return examples.groups
        return mlcore.evaluation.merge_groups(examples.groups, repeat_keys(examples))

    def follow_up(self, evaluation: Evaluation[R], experiment: Experiment) -> None:
        """Add the findings of further experiments to `evaluation`."""

    def sweep(self) -> tuple[str, Mapping[float, Self]]:
        """Return a flag's name, and this problem at each value of it for which the report draws a point of a curve."""
        return "", {}

    def fit_deployed(self, evaluation: Evaluation[R], experiment: Experiment) -> P:
        """Fit what validation chose on all the items."""
        predictor = self.fit(evaluation.deployed(experiment), experiment.examples.everything, experiment.encoder)
        return self.calibrate(predictor, evaluation.validation)

    def fit_unmeasured(self, candidate: Candidate, examples: Examples, unlabelled: Examples, encoder: Encoder) -> P:
        """Fit an unlearned candidate where the labels are too few for any figure."""
        return self.fit(candidate, examples.everything, encoder)

    def explain_unmeasured(self, predictor: P, examples: Examples, items: str) -> Unmeasured:
        """Say what that model rests on, and what to do next. `items` is what the user calls them."""
        return Unmeasured("", examples.dataset.unlearnable)


def codes_in(classes: Sequence[str], new: Subset) -> np.ndarray:
    """Return each vector's class as an index into a saved model's `classes`, or beyond them if it is not there."""
    items = [replace(item) for item in new.examples.items]
    unify_labels(items, classes)
    code_of = {name: code for code, name in enumerate(dict.fromkeys([*classes, *(item.label for item in items)]))}
    return np.array([code_of[item.label] for item in items])[new.owners]


AnyProblem: TypeAlias = Problem[Any, Any]
