"""Find the images of a query's kind, under a learned metric and with hash tables built on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import Recipe
from pipelines.datasets.reading import Reading
from pipelines.encoders.heads import DIRECTIONS
from pipelines.encoders.images.encoder import MIDDLE_LAYERS
from pipelines.image_retrieval.problem import HashedRetrieval
from pipelines.image_retrieval.report import image_report
from pipelines.labels.classes import Classes
from pipelines.media.images import Images
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings
from pipelines.problems.baselines import COSINE, EUCLIDEAN
from pipelines.problems.unseen import what_is_new
from pipelines.training.candidates import MethodChoice, Methods
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, Search, run_if_named

__all__ = ["ImageRetrieval", "Predict", "Score", "Search"]

_ITML = {"gamma": [0.01, 0.1, 1.0], "n_neighbors": None, "scale": "uniform", "normalize": True, "tol": 1e-3}
_NO_CLASSES = (
    "No image has a class, so there is nothing to learn from. The model finds similar images all the same. To teach it "
    "your own kinds, put examples into a folder for each."
)


@dataclass(frozen=True, kw_only=True)
class DetailedImages(Images):
    """A network's middle layers keep the shapes and textures that tell similar kinds apart."""

    layers: str = flag(
        "The backbone's layers that describe an image: middle (those and the last), or last.",
        parsers.choice("middle", "last"),
        default="middle",
    )
    image_size: int | None = flag(
        "The side, in pixels, to which images are resized for the backbone. Default: the backbone's.",
        parsers.whole(16, 2048),
        default=None,
    )

    def recipe(self, settings: Settings) -> Recipe:
        recipe = super().recipe(settings)
        if "backbone" not in recipe:
            return recipe
        if self.layers == "middle" and not recipe["backbone"].lower().endswith(".onnx"):  # which has one output
            recipe["layers"] = self.layers
        if self.image_size and "towers" in recipe:
            raise InputError("--image-size has no use with a SigLIP or CLIP network, which has one size.")
        if self.image_size:
            recipe["size"] = self.image_size
        return recipe


@dataclass(frozen=True, kw_only=True)
class _AnyClasses(Classes):
    """Images without any class still get a model, of the unlearned distance."""

    columns: Sequence[str] = ("label", "class", "category", "target")
    may_be_absent: bool = True

    def settle(self, dataset: Dataset, data: Path, reading: Reading) -> Dataset:
        if reading.label_column or reading.corrections or any(item.label for item in dataset.items):
            return super().settle(dataset, data, reading)
        return self.settle_few(dataset, data, reading, _NO_CLASSES)


class _ImageMethods(MethodChoice):
    def for_data(self, settings: Settings, dataset: Dataset) -> Methods:
        if dataset.unlearnable:
            return Methods(learned={"ITML": _ITML}, unlearned=[COSINE], setups={DIRECTIONS: [256], MIDDLE_LAYERS: [0]})
        if settings.features == "classic":
            return Methods(learned={"ITML": _ITML}, unlearned=[COSINE, EUCLIDEAN], setups={DIRECTIONS: [32, 128]})
        return Methods(
            learned={"ITML": _ITML, "EmbeddingAdapter": {"held_out": what_is_new(dataset)}},
            unlearned=[COSINE, EUCLIDEAN],
            setups={DIRECTIONS: [32, 128, 256], MIDDLE_LAYERS: [1, 0]},
            learned_setups={
                "ITML": {DIRECTIONS: [32, 128]},
                "EmbeddingAdapter": {DIRECTIONS: [256], MIDDLE_LAYERS: [1]},
            },
        )


class ImageRetrieval(PipelineTask):
    """ITML and an adapter, with hashing, against unlearned distances: retrieval and kNN classification."""

    application = Application(
        name="image_retrieval",
        title="Image retrieval",
        medium=DetailedImages(),
        labels=_AnyClasses(),
        problem=HashedRetrieval(),
        methods=_ImageMethods(),
        report=image_report,
    )


run_if_named(ImageRetrieval)
