"""A search engine over your documents, which learns from their classes or from relevance judgements."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines.datasets.dataset import Dataset, Item
from pipelines.io.sources import Sources
from pipelines.media.describe import TERMS
from pipelines.media.extraction import Recipe
from pipelines.media.text.reading import DocumentReader
from pipelines.study.candidates import Candidate, list_candidates
from pipelines.study.settings import Settings, parse_path
from pipelines.text_retrieval._trec import write_run
from pipelines.workflow.application import Application
from pipelines.workflow.base import Flag
from pipelines.workflow.command_line import serve_luigi_command
from pipelines.workflow.predict import Predict
from pipelines.workflow.root import PipelineTask

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Predict", "TextRetrieval"]

_FOR_CLASSES = {"basis": "means", "n_basis": [100, 250], "n_neighbors": None, "scale": "uniform"}
_FOR_JUDGEMENTS = {"basis": "svd", "n_basis": 200, "gamma": [0.03, 0.3], "scale": "uniform"}
_OF_WORDS = (
    Candidate("TF-IDF cosine", "baseline"),
    Candidate("LSA", "baseline", setup={"n_directions": [200, 100, 50, 20]}),
    Candidate("BM25", "baseline"),
)
_OF_EMBEDDINGS = (Candidate("Cosine", "baseline"),)


class _Application(Application):
    name, title, measure = "text_retrieval", "Text retrieval", "MAP"
    experiment, model, report = "_experiment:TextExperiment", "_model:TextModel", "_report:TextReport"
    recipe, reading_options, exports = TERMS, ("text_column", "qrels"), ("trec_run",)

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        options = {name: settings.options[name] for name in self.reading_options}
        reader = DocumentReader(**settings.reading, **options, needs_text=not settings.embeddings)
        return reader.read(settings.data_path, sources)

    def choose_recipe(self, settings: Settings) -> Recipe:
        return super().choose_recipe(settings) | {"language": settings.options["language"]}

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        learned = {"KernelITML": _FOR_JUDGEMENTS if "queries" in dataset.counts else _FOR_CLASSES}
        return list_candidates(settings, learned, _OF_EMBEDDINGS if settings.embeddings else _OF_WORDS)

    def export(self, table: "pd.DataFrame", items: Sequence[Item], flags: Mapping[str, str]) -> list[str]:
        return [write_run(table, Path(flags["trec_run"]))] if flags else []


class TextRetrieval(PipelineTask):
    """Kernel ITML on TF-IDF, against TF-IDF cosine, LSA and BM25."""

    application = _Application()

    text_column = Flag("The column that holds the text. Default: text, or a name like it.")
    qrels = Flag(
        "TREC judgements, with a file of queries beside them. Default: a qrels file in the folder, else labels."
    )
    language = Flag("The language to stem words by, or none.", "english")

    def options(self) -> dict[str, Any]:
        return {"text_column": self.text_column, "qrels": parse_path(self.qrels), "language": self.language.lower()}


serve_luigi_command(TextRetrieval)
