"""What a run works on, and what its evaluation finds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, Self, TypedDict, TypeVar

from pipelines._progress import Track
from pipelines.datasets.examples import Examples
from pipelines.evaluation.candidates import Candidate
from pipelines.evaluation.metrics import Metrics
from pipelines.evaluation.results import HeldOutResults
from pipelines.evaluation.splits import Split
from pipelines.io.records import Record
from pipelines.media.medium import Medium
from pipelines.model.calibration import ChanceCurve
from pipelines.options.settings import Settings

R = TypeVar("R", bound=HeldOutResults)


@dataclass(frozen=True)
class Experiment:
    application: str
    settings: Settings
    medium: Medium
    examples: Examples
    split: Split
    candidates: Sequence[Candidate]
    track: Track


class Chunklet(TypedDict):
    size: float
    tags: list[str]
    rows: list[int]


class Illustrations(TypedDict, total=False):
    """What a report shows that is no figure, and so is not in metrics.json."""

    n_chunklets: int
    chunklets: list[Chunklet]


@dataclass
class Evaluation(Generic[R]):
    metrics: Metrics
    chosen: dict[str, int]  # by method: the index of the candidate that validation ranks first
    results: dict[str, R]  # by method, on the test items of all folds
    validation: R  # of what is deployed, on the validation items of all folds
    illustrations: Illustrations = field(default_factory=Illustrations)
    chances: ChanceCurve | None = None  # of the labels that what is deployed suggests, if they are reviewed

    def candidate(self, method: str, experiment: Experiment) -> Candidate:
        return experiment.candidates[self.chosen[method]]

    def deployed(self, experiment: Experiment) -> Candidate:
        return self.candidate(self.metrics["deployed"], experiment)

    def to_record(self) -> Record:
        data: dict[str, object] = {"metrics": self.metrics, "chosen": self.chosen, "illustrations": self.illustrations}
        data["chances"] = self.chances and vars(self.chances)
        return Record(data, flatten("test", self.results) | flatten("validation", {"": self.validation}))

    @classmethod
    def from_record(cls, record: Record, results_type: Callable[..., R]) -> Self:
        results = {method: unflatten("test", method, record, results_type) for method in record.data["chosen"]}
        data = record.data | {"chances": record.data["chances"] and ChanceCurve(**record.data["chances"])}
        return cls(**data, results=results, validation=unflatten("validation", "", record, results_type))


def flatten(stage: str, results: Mapping[str, R]) -> dict[str, object]:
    """Results by name, as the arrays of a record."""
    return {f"{stage}/{key}/{name}": array for key, own in results.items() for name, array in own.arrays().items()}


def unflatten(stage: str, key: str, record: Record, results_type: Callable[..., R]) -> R:
    prefix = f"{stage}/{key}/"
    arrays = {name.removeprefix(prefix): array for name, array in record.arrays.items() if name.startswith(prefix)}
    return results_type(**arrays)
