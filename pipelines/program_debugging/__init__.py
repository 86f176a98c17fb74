"""Given a failing run, rank the known bugs, show the nearest earlier runs, and say if it looks like a new bug."""

from typing import Any

from pipelines.datasets.dataset import Dataset
from pipelines.io.sources import Sources
from pipelines.media.describe import TRACES
from pipelines.media.traces.reading import RunReader
from pipelines.study.candidates import Candidate, Setup, list_candidates
from pipelines.study.settings import Settings, parse_number
from pipelines.workflow.application import Application
from pipelines.workflow.base import Flag
from pipelines.workflow.command_line import serve_luigi_command
from pipelines.workflow.predict import Predict
from pipelines.workflow.root import PipelineTask

__all__ = ["Predict", "ProgramDebugging"]

_LEARNED = {"ITML": {"scale": "uniform", "n_neighbors": [20, 3], "tol": 1e-2}}
_UNLEARNED = (
    Candidate("Euclidean", "baseline", setup={"tf_idf": 0}),
    Candidate("TF-IDF cosine", "baseline", setup={"tf_idf": 1}),
)
_SETUPS = {"tf_idf": Setup([0, 1], 0, 1), "n_voters": Setup([1, 5, 15])}


class _Application(Application):
    name, title, measure = "program_debugging", "Program debugging", "top-1 accuracy"
    experiment, model, report = "_experiment:BugExperiment", "_model:BugModel", "_report:BugReport"
    recipe = TRACES

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        return RunReader(**settings.reading, needs_trace=not settings.embeddings).read(settings.data_path, sources)

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        return list_candidates(settings, _LEARNED, _UNLEARNED, _SETUPS)


class ProgramDebugging(PipelineTask):
    """ITML on call counts, call edges and stack frames, against Euclidean distance and TF-IDF cosine."""

    application = _Application()

    new_bug_rate = Flag("The share of failing runs that you expect to come from new bugs.", "0.2")

    def options(self) -> dict[str, Any]:
        return {"new_bug_rate": parse_number("--new-bug-rate", self.new_bug_rate, 0.001, 0.999)}


serve_luigi_command(ProgramDebugging)
