"""How activities are read, split and studied."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import EXCLUDED, Dataset
from pipelines.datasets.reading import Reading
from pipelines.datasets.spelling import label_key
from pipelines.labels.classes import Classes
from pipelines.media.recordings.reading import ABOUT_COLUMNS
from pipelines.media.recordings.wear import Wear
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings
from pipelines.problems.classification.classifiers import Classifier
from pipelines.problems.classification.measures import ClassResults
from pipelines.problems.classification.novelty import NewClasses
from pipelines.problems.classification.study import Folding
from pipelines.training.experiment import Evaluation, Experiment
from pipelines.training.splits import Split, make_split

_MOST_TO_LEAVE_OUT_ONE = 10


@dataclass(frozen=True, kw_only=True)
class Activities(Classes):
    columns: Sequence[str] = ABOUT_COLUMNS
    noun: str = "activity"
    are_reviewed: bool = False
    classes: list[str] = flag("Use only these activities, separated by commas.", parsers.names)

    def attach(self, catalogue: Catalogue, reading: Reading) -> None:
        super().attach(catalogue, reading)
        if not self.classes:
            return
        found = {label_key(item.label): item.label for item in catalogue.items if item.label}
        if unknown := [name for name in self.classes if label_key(name) not in found]:
            known = ", ".join(sorted(found.values()))
            raise InputError(f"--classes names {unknown[0]!r}, which {catalogue.source} lacks. It has {known}.")
        wanted = set(map(label_key, self.classes))
        others = [item for item in catalogue.items if label_key(item.label or "") not in wanted]
        for item in others:
            item.fault = EXCLUDED
        catalogue.dataset.notes.append(f"--classes leaves out {len(others):,} items of other activities.")


@dataclass(frozen=True, kw_only=True)
class PersonByPerson(Folding):
    """Where people are few, each is a fold."""

    def split(self, dataset: Dataset, settings: Settings) -> Split:
        if dataset.grouped_by and len({item.group for item in dataset.items}) <= _MOST_TO_LEAVE_OUT_ONE:
            return make_split(dataset, settings, stratified=True, n_folds=_MOST_TO_LEAVE_OUT_ONE)
        return super().split(dataset, settings)


@dataclass(frozen=True, kw_only=True)
class UnknownActivities(NewClasses):
    """Teaches the saved model what is unlike its training: another activity, and sensors that are worn another way."""

    key = "unknown_activity"

    unknown_rate: float = flag(
        "The share of new recordings that you expect to show an unknown activity.",
        parsers.number(0.001, 0.999),
        default="0.1",
    )

    @property
    def rate(self) -> float:
        return self.unknown_rate

    def equip(self, classifier: Any, evaluation: Evaluation[ClassResults], experiment: Experiment) -> Classifier:
        examples = experiment.examples
        if examples.recipe.get("medium") == "sensors":
            classifier = replace(classifier, wear=Wear.of_training(examples.vectors, examples.recipe))
        return super().equip(classifier, evaluation, experiment)
