"""A search engine over your documents, which learns from their classes or from relevance judgements."""

from pipelines.datasets.dataset import Dataset
from pipelines.evaluation.candidates import MethodChoice, Methods
from pipelines.media.text import Documents
from pipelines.options.settings import Settings
from pipelines.problems.baselines import COSINE
from pipelines.problems.retrieval.documents import BM25, LSA, TF_IDF, DocumentRetrieval
from pipelines.reporting.sections.documents import document_report
from pipelines.reporting.trec import write_run
from pipelines.workflow.declaring import Application, Export, PipelineTask, Predict, serve

__all__ = ["Predict", "TextRetrieval"]

_FOR_CLASSES = {"basis": "means", "n_basis": [100, 250], "n_neighbors": None, "scale": "uniform"}
_FOR_JUDGEMENTS = {"basis": "svd", "n_basis": 200, "gamma": [0.03, 0.3], "scale": "uniform"}


class _Searchers(MethodChoice):
    def for_data(self, settings: Settings, dataset: Dataset) -> Methods:
        return Methods(
            learned={"KernelITML": _FOR_JUDGEMENTS if dataset.schema.judged else _FOR_CLASSES},
            unlearned=[COSINE] if settings.embeddings else [TF_IDF, LSA, BM25],
        )


class TextRetrieval(PipelineTask):
    """Kernel ITML on TF-IDF, against TF-IDF cosine, LSA and BM25."""

    application = Application(
        name="text_retrieval",
        title="Text retrieval",
        medium=Documents(),
        problem=DocumentRetrieval(),
        methods=_Searchers(),
        report=document_report,
        exports=[Export("trec_run", "Also write the answers to this file, as a TREC run.", write_run)],
    )


serve(TextRetrieval)
