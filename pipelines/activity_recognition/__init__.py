"""Name the activity in a video or a wearable sensor's recording, and cut a long one into a timeline."""

from typing import TYPE_CHECKING, Any

from pipelines.datasets.dataset import Dataset
from pipelines.io.sources import Sources
from pipelines.media.describe import RECORDINGS
from pipelines.media.recordings.reading import RecordingReader
from pipelines.study.candidates import Candidate, Setup, has_scores, list_candidates
from pipelines.study.settings import Settings, parse_list, parse_number
from pipelines.workflow.application import Application
from pipelines.workflow.base import Flag
from pipelines.workflow.command_line import serve_luigi_command
from pipelines.workflow.predict import Predict
from pipelines.workflow.root import PipelineTask

if TYPE_CHECKING:
    from pipelines.study.splits import Split

__all__ = ["ActivityRecognition", "Predict"]

_LEARNED = {"LMNN": {"alpha": [1000.0, 100.0], "scale": "uniform", "tol": 1e-2}}
_UNLEARNED = (Candidate("Euclidean", "baseline"), Candidate("LDA", "reference"))
_SETUPS = {"cosine": Setup([1, 0], 0, 1), "n_voters": Setup([15])}
_MOST_TO_LEAVE_OUT_ONE = 10


class _Application(Application):
    name, title, measure = "activity_recognition", "Activity recognition", "accuracy"
    experiment, model, report = "_experiment:ActivityExperiment", "_model:ActivityModel", "_report:ActivityReport"
    recipe, reading_options = RECORDINGS, ("classes", "rate", "window")

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        own = {name: settings.options[name] for name in self.reading_options}
        return RecordingReader(**settings.reading, **own, needs_files=not settings.embeddings).read(
            settings.data_path, sources
        )

    def split(self, settings: Settings, dataset: Dataset) -> "Split":
        from pipelines.study.splits import make_split

        few = bool(dataset.grouped_by) and len({item.group for item in dataset.items}) <= _MOST_TO_LEAVE_OUT_ONE
        return make_split(dataset, settings, stratified=True, **({"n_folds": _MOST_TO_LEAVE_OUT_ONE} if few else {}))

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        return list_candidates(settings, _LEARNED, _UNLEARNED, _SETUPS, suits=has_scores)


class ActivityRecognition(PipelineTask):
    """LMNN against Euclidean distance and LDA, on people who were not trained on."""

    application = _Application()

    classes = Flag("Use only these activities, separated by commas.")
    rate = Flag("How many rows a second the sensor recordings have. Default: by their time column, else 50.")
    window = Flag("The seconds that one description covers. Default: 2.56 for sensors, 1.2 for video.")
    unknown_rate = Flag("The share of new recordings that you expect to show an unknown activity.", "0.1")

    def options(self) -> dict[str, Any]:
        return {
            "classes": parse_list(self.classes),
            "rate": parse_number("--rate", self.rate, 0.001, 10**6) if self.rate else None,
            "window": parse_number("--window", self.window, 0.01, 3600) if self.window else None,
            "unknown_rate": parse_number("--unknown-rate", self.unknown_rate, 0.001, 0.999),
        }


serve_luigi_command(ActivityRecognition)
