"""What a run works on, and what its evaluation finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

from pipelines._progress import Track
from pipelines.datasets.examples import Examples
from pipelines.encoders.encoder import Encoder
from pipelines.io.records import Record
from pipelines.model.calibration import ChanceCurve
from pipelines.options.settings import Settings
from pipelines.training.candidates import Candidate
from pipelines.training.metrics import Metrics
from pipelines.training.results import HeldOutResults
from pipelines.training.splits import Split

R = TypeVar("R", bound=HeldOutResults)
_FEWEST_TO_SEARCH = 40  # items, on which the standard error of an accuracy is up to 0.08


@dataclass(frozen=True)
class Experiment:
    application: str
    settings: Settings
    noun: str  # what a user calls the items
    encoder: Encoder
    examples: Examples
    split: Split
    candidates: Sequence[Candidate]
    track: Track

    @property
    def worth_trying(self) -> list[int]:
        """The candidates' indices. A few items cannot tell a method's settings apart, so it then has one fit alone."""
        if len(self.examples.items) >= _FEWEST_TO_SEARCH or self.settings.params:
            return list(range(len(self.candidates)))
        fits = [(one.fit_key, one.setup.features_key) for one in self.candidates]
        first = {one.method: fit for one, fit in reversed(list(zip(self.candidates, fits, strict=True)))}
        return [
            index for index, one in enumerate(self.candidates) if not one.learner or fits[index] == first[one.method]
        ]


@dataclass
class Evaluation(Generic[R]):
    metrics: Metrics
    chosen: dict[str, int]  # by method: the index of the candidate that validation ranks first
    results: dict[str, R]  # by method, on the test items of all folds
    validation: R  # of what is deployed, on the validation items of all folds
    findings: dict[str, Any] = field(default_factory=dict)  # of an application's own, as further keys of metrics.json
    illustrations: dict[str, Any] = field(default_factory=dict)  # JSON data that only the report shows
    chances: ChanceCurve | None = None  # of the labels that what is deployed suggests, if they are reviewed

    def candidate(self, method: str, experiment: Experiment) -> Candidate:
        return experiment.candidates[self.chosen[method]]

    def deployed(self, experiment: Experiment) -> Candidate:
        return self.candidate(self.metrics["deployed"], experiment)

    def to_record(self) -> Record:
        data: dict[str, object] = {"metrics": self.metrics, "chosen": self.chosen, "illustrations": self.illustrations}
        data["findings"] = self.findings
        data["chances"] = self.chances and vars(self.chances)
        return Record(data, flatten("test", self.results) | flatten("validation", {"": self.validation}))

    @classmethod
    def from_record(cls, record: Record, results_type: type[R]) -> Self:
        results = {method: unflatten("test", method, record, results_type) for method in record.data["chosen"]}
        data = record.data | {"chances": record.data["chances"] and ChanceCurve(**record.data["chances"])}
        return cls(**data, results=results, validation=unflatten("validation", "", record, results_type))


def flatten(stage: str, results: Mapping[str, R]) -> dict[str, object]:
    """Results by name, as the arrays of a record."""
    return {f"{stage}/{key}/{name}": array for key, own in results.items() for name, array in own.flat_arrays().items()}


def unflatten(stage: str, key: str, record: Record, results_type: type[R]) -> R:
    prefix = f"{stage}/{key}/"
    arrays = {name.removeprefix(prefix): array for name, array in record.arrays.items() if name.startswith(prefix)}
    return results_type.of_arrays(arrays)
