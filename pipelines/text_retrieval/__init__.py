"""A search engine over your documents, which works at once and learns from any classes or judgements."""

from pipelines.datasets.dataset import Dataset
from pipelines.encoders.text.sentences import is_encoded
from pipelines.media.text import Documents
from pipelines.options.settings import Settings
from pipelines.problems.baselines import COSINE
from pipelines.problems.unseen import what_is_new
from pipelines.text_retrieval.embedded import (
    BM25_ALONE,
    BM25_PERCENT,
    EVEN_FUSION,
    FROZEN,
    FUSION,
    FUSION_PERCENTS,
    LINEAR_PROBE,
)
from pipelines.text_retrieval.labels import DocumentLabels
from pipelines.text_retrieval.problem import BM25, LSA, TF_IDF, DocumentRetrieval
from pipelines.text_retrieval.report import document_report
from pipelines.text_retrieval.trec import write_run
from pipelines.training.candidates import MethodChoice, Methods
from pipelines.workflow.declaring import Application, Export, PipelineTask, Predict, Score, Search, run_if_named

__all__ = ["Predict", "Score", "Search", "TextRetrieval"]

_FOR_CLASSES = {"basis": "means", "n_basis": [100, 250], "n_neighbors": None, "scale": "uniform"}
_FOR_JUDGEMENTS = {"basis": "svd", "n_basis": 200, "gamma": [0.03, 0.3], "scale": "uniform"}


def _has_points(learner: object) -> bool:
    """Return True if the learner has an embedding, which may differ for queries."""
    return hasattr(learner, "transform")


class _Searchers(MethodChoice):
    def for_data(self, settings: Settings, dataset: Dataset) -> Methods:
        is_judged = dataset.schema.judged
        if dataset.unlearnable and not settings.embeddings:
            return Methods(learned={}, unlearned=[EVEN_FUSION if is_encoded(dataset.recipe) else BM25_ALONE])
        kernel = {"KernelITML": _FOR_JUDGEMENTS if is_judged else _FOR_CLASSES}
        adapter = {"EmbeddingAdapter": {"side": "query"} if is_judged else {"held_out": what_is_new(dataset)}}
        if settings.embeddings:
            return Methods(learned={**adapter, **kernel}, unlearned=[COSINE], suits=_has_points)
        if not is_encoded(dataset.recipe):
            if "passages" in dataset.recipe:
                return Methods(learned={}, unlearned=[BM25_ALONE], suits=lambda learner: False)
            return Methods(learned=kernel, unlearned=[TF_IDF, LSA, BM25])
        return Methods(
            learned=adapter,
            unlearned=[FUSION, FROZEN, BM25_ALONE] if is_judged else [FROZEN, BM25_ALONE, FUSION, LINEAR_PROBE],
            setups={BM25_PERCENT: [0, *FUSION_PERCENTS] if is_judged else [0]},
            suits=_has_points,
        )


class TextRetrieval(PipelineTask):
    """Kernel ITML on TF-IDF, against TF-IDF cosine, LSA and BM25; or an adapter on a pretrained encoder."""

    application = Application(
        name="text_retrieval",
        title="Text retrieval",
        medium=Documents(),
        labels=DocumentLabels(),
        problem=DocumentRetrieval(),
        methods=_Searchers(),
        report=document_report,
        starts_with_few_labels=True,
        exports=[Export("trec_run", "Also write the answers to this file, as a TREC run.", write_run)],
    )


run_if_named(TextRetrieval)
