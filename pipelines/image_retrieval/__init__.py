"""Find the images of a query's kind, under a learned metric and with hash tables built on it."""

from typing import Any

from pipelines.datasets.dataset import Dataset
from pipelines.datasets.labels import settle_classes
from pipelines.datasets.listed import RecordFlags
from pipelines.io.sources import Sources
from pipelines.media.extraction import Recipe
from pipelines.media.images.classed import read_classed_images
from pipelines.media.images.recipes import choose_image_recipe
from pipelines.study.candidates import Candidate, Setup, list_candidates
from pipelines.study.settings import Settings, parse_number
from pipelines.workflow.application import Application
from pipelines.workflow.base import Flag
from pipelines.workflow.command_line import serve_luigi_command
from pipelines.workflow.predict import Predict
from pipelines.workflow.root import PipelineTask

__all__ = ["ImageRetrieval", "Predict"]

_LEARNED = {
    "ITML": {"gamma": [0.01, 0.1, 1.0], "n_neighbors": None, "scale": "uniform", "normalize": True, "tol": 1e-3}
}
_UNLEARNED = (Candidate("Cosine", "baseline"), Candidate("Euclidean", "baseline"))


class _Application(Application):
    name, title, measure = "image_retrieval", "Image retrieval", "MAP"
    experiment, model, report = "_experiment:ImageExperiment", "_model:ImageModel", "_report:ImageReport"

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        return settle_classes(
            read_classed_images(settings.data_path, RecordFlags(**settings.reading), sources), settings.data
        )

    def choose_recipe(self, settings: Settings) -> Recipe:
        return choose_image_recipe(settings.features, settings.backbone)

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        return list_candidates(settings, _LEARNED, _UNLEARNED, {"n_directions": Setup([32, 128])})


class ImageRetrieval(PipelineTask):
    """ITML with hashing against unlearned distances: retrieval, kNN classification and the share searched."""

    application = _Application()

    search_share = Flag("The share of the gallery that the hashed search of the results may compare.", "0.1")

    def options(self) -> dict[str, Any]:
        return {"search_share": parse_number("--search-share", self.search_share, 1e-6, 1)}


serve_luigi_command(ImageRetrieval)
