"""Predict numbers from the rows that are most alike, under a metric learned for that purpose."""

from typing import Any

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.labels import drop_unlabelled
from pipelines.io.sources import Sources
from pipelines.media.describe import TABLE
from pipelines.study.candidates import Candidate, list_candidates
from pipelines.study.settings import Settings, parse_number
from pipelines.workflow.application import Application
from pipelines.workflow.base import Flag
from pipelines.workflow.command_line import serve_luigi_command
from pipelines.workflow.predict import Predict
from pipelines.workflow.table_task import TABLE_OPTIONS, TableTask, table_reader

__all__ = ["KernelRegression", "Predict"]

_UNLEARNED = (
    Candidate("Euclidean", "baseline"),
    Candidate("Standardised", "baseline"),
    Candidate("Mean", "reference"),
    Candidate("Ridge", "reference"),
    Candidate("Boosted trees", "reference"),
)


class _Application(Application):
    name, title, measure, higher_is_better = "kernel_regression", "Kernel regression", "RMSE", False
    experiment, model, report = "_experiment:RegressionExperiment", "_model:RegressionModel", "_report:RegressionReport"
    recipe, reading_options = TABLE, TABLE_OPTIONS

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        dataset = drop_unlabelled(table_reader(settings, labels="numbers").read(settings.data_path, sources))
        if len({tuple(item.label) for item in dataset.items}) < 2:
            raise InputError(f"{settings.data}: {', '.join(dataset.about['labels'])} is empty or never varies.")
        return dataset

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        return list_candidates(settings, {"MLKR": {"alpha": [1.0, 0.03]}}, _UNLEARNED)


class KernelRegression(TableTask):
    """MLKR against Euclidean kernel regression, ridge and boosted trees. --label-column may name several targets."""

    application = _Application()

    coverage = Flag("The share of true values that the prediction intervals should hold.", "0.9")

    def options(self) -> dict[str, Any]:
        return super().options() | {"coverage": parse_number("--coverage", self.coverage, 0.01, 0.999)}


serve_luigi_command(KernelRegression)
