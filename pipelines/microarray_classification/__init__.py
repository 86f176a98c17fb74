"""Classify samples by their gene expression, and show which genes carry the distance."""

from typing import Any

from pipelines.datasets.dataset import Dataset
from pipelines.datasets.labels import settle_classes
from pipelines.io.sources import Sources
from pipelines.media.describe import TABLE
from pipelines.media.expression.reading import dated_genes, read_samples
from pipelines.study.candidates import Candidate, Setup, has_scores, list_candidates
from pipelines.study.settings import Settings, parse_choice, parse_path, parse_whole
from pipelines.workflow.application import Application
from pipelines.workflow.base import Flag
from pipelines.workflow.command_line import serve_luigi_command
from pipelines.workflow.predict import Predict
from pipelines.workflow.table_task import TABLE_OPTIONS, TableTask, table_reader

__all__ = ["MicroarrayClassification", "Predict"]

_SCALED = {"scale": "uniform"}  # the genes are standardised already
_LEARNED = {"ITML": _SCALED, "LMNN": _SCALED, "KernelITML": {**_SCALED, "kernel": "rbf"}, "Kernelized": _SCALED}
_UNLEARNED = (Candidate("Euclidean", "baseline"), Candidate("Linear SVM", "reference"))
_SETUPS = {"n_genes": Setup([200, 50, 15]), "n_voters": Setup([5])}


class _Application(Application):
    name, title, measure = "microarray_classification", "Microarray classification", "accuracy"
    experiment, model, report = "_experiment:GeneExperiment", "_model:GeneModel", "_report:GeneReport"
    recipe, reading_options, splitting_options = TABLE, (*TABLE_OPTIONS, "labels"), ("repeats",)

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        fields = (settings.label_column, settings.group_column)
        sheets = read_samples(settings.data_path, sources, settings.options["labels"], fields)
        dataset = table_reader(settings, numbers_only=True).tabulate(sheets)
        dataset.notes += dated_genes(dataset.about["columns"]["names"])
        return settle_classes(dataset, settings.data)

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        return list_candidates(settings, _LEARNED, _UNLEARNED, _SETUPS, suits=has_scores)


class MicroarrayClassification(TableTask):
    """ITML, LMNN and their kernel forms on genes selected inside the folds, against Euclidean kNN and a linear SVM."""

    application = _Application()

    labels = Flag("A CLS file, or a table about the samples. Default: one in the folder, else the matrix's own.")
    log = Flag("Take logarithms: yes, no, or auto for values that look like raw intensities.", "auto")
    repeats = Flag("How often the cross-validation is repeated.", "3")
    permutations = Flag("How often the labels are shuffled for the permutation test; 0 leaves it out.", "99")

    def options(self) -> dict[str, Any]:
        return super().options() | {
            "labels": parse_path(self.labels),
            "log": parse_choice("--log", self.log, ("auto", "yes", "no")),
            "repeats": parse_whole("--repeats", self.repeats, 1, 1000),
            "permutations": parse_whole("--permutations", self.permutations, 0, 10**6),
        }


serve_luigi_command(MicroarrayClassification)
