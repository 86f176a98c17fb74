"""Find the images of a query's kind, under a learned metric and with hash tables built on it."""

from pipelines.datasets.dataset import Dataset
from pipelines.evaluation.candidates import MethodChoice, Methods
from pipelines.media.images import DetailedImages
from pipelines.options.settings import Settings
from pipelines.problems.baselines import COSINE, EUCLIDEAN
from pipelines.problems.retrieval import HashedRetrieval
from pipelines.problems.unseen import what_is_new
from pipelines.reporting.parts import Charts, Section
from pipelines.reporting.report import Report
from pipelines.reporting.sections import class_maps, large_gallery_lines, protocol
from pipelines.reporting.sections.retrieval import (
    classification_and_hashing,
    other_views,
    precision_recall,
    sample_queries,
    search_results,
)
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, serve

__all__ = ["ImageRetrieval", "Predict", "Score"]

_ITML = {"gamma": [0.01, 0.1, 1.0], "n_neighbors": None, "scale": "uniform", "normalize": True, "tol": 1e-3}


class _Searchers(MethodChoice):
    def for_data(self, settings: Settings, dataset: Dataset) -> Methods:
        if settings.features == "classic":
            return Methods(learned={"ITML": _ITML}, unlearned=[COSINE, EUCLIDEAN], setups={"n_directions": [32, 128]})
        return Methods(
            learned={"ITML": _ITML, "EmbeddingAdapter": {"held_out": what_is_new(dataset)}},
            unlearned=[COSINE, EUCLIDEAN],
            setups={"n_directions": [32, 128, 256], "middle_layers": [1, 0]},
            learned_setups={
                "ITML": {"n_directions": [32, 128]},
                "EmbeddingAdapter": {"n_directions": [256], "middle_layers": [1]},
            },
        )


def _report(report: Report[HashedRetrieval]) -> list[Section]:
    maps = class_maps(report, list(report.before_and_after.values()))
    features = "Every distance works on the features' leading principal directions."
    return [
        search_results(report),
        other_views(report),
        classification_and_hashing(report),
        Section("Before and after", parts=[Charts([*maps, precision_recall(report)])]),
        sample_queries(report),
        protocol(report, features, *large_gallery_lines(report)),
    ]


class ImageRetrieval(PipelineTask):
    """ITML and an adapter, with hashing, against unlearned distances: retrieval and kNN classification."""

    application = Application(
        name="image_retrieval",
        title="Image retrieval",
        medium=DetailedImages(),
        problem=HashedRetrieval(),
        methods=_Searchers(),
        report=_report,
    )


serve(ImageRetrieval)
