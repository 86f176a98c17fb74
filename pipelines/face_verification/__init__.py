"""Say whether two photos show the same person, or who a photo shows. Not fit for access control."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.io.sources import Sources
from pipelines.media.describe import FACES
from pipelines.media.extraction import Recipe
from pipelines.media.faces.reading import FaceReader
from pipelines.media.images.decoding import quiet_decoders
from pipelines.media.images.recipes import choose_image_recipe
from pipelines.study.candidates import Candidate, Setup, list_candidates
from pipelines.study.settings import Settings, parse_choice
from pipelines.workflow.application import Application
from pipelines.workflow.base import Flag
from pipelines.workflow.command_line import serve_luigi_command
from pipelines.workflow.predict import Predict
from pipelines.workflow.root import PipelineTask

if TYPE_CHECKING:
    from pipelines.study.splits import Split

__all__ = ["FaceVerification", "Predict"]

_LEARNED: dict[str, dict[str, Any]] = {
    "LDML": {"alpha": [3000.0, 300.0], "normalize": True, "scale": "uniform", "tol": 1e-3},
    "ITML": {"gamma": 0.1, "n_neighbors": None, "scale": "uniform", "tol": 1e-3},
}
_UNLEARNED = (Candidate("Whitened cosine", "baseline"), Candidate("Euclidean", "baseline"))
_SETUPS = {"n_directions": Setup([250, 80])}
_CROPS_MEASURED = 40


class _Application(Application):
    name, title, measure = "face_verification", "Face verification", "accuracy"
    experiment, model, report = "_experiment:FaceExperiment", "_model:FaceModel", "_report:FaceReport"
    reading_options = ("faces",)

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        dataset = FaceReader(**settings.reading).read(settings.data_path, sources)
        if not settings.embeddings:
            from pipelines.media.faces.finder import usual_framing

            files = sorted({item.digest: item.path for item in dataset.items if item.digest}.items())[:_CROPS_MEASURED]
            with quiet_decoders():
                framing = usual_framing((Path(path) for _, path in files), settings.options["faces"])
            dataset.about["recipe"] = {"framing": framing}
        return dataset

    def choose_recipe(self, settings: Settings) -> Recipe:
        recipe, pixels = FACES | {"faces": settings.options["faces"]}, settings.options["pixels"]
        if not settings.backbone:
            if settings.features == "pretrained":
                raise InputError("Pretrained features need --backbone: an ONNX face model, or a hub name or folder.")
            return recipe
        pixels = "signed" if pixels == "auto" and settings.backbone.lower().endswith(".onnx") else pixels
        return recipe | choose_image_recipe(settings.features, settings.backbone) | {"medium": "face", "pixels": pixels}

    def split(self, settings: Settings, dataset: Dataset) -> "Split":
        from pipelines.face_verification._folds import split_people

        return split_people(dataset, settings)

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        return list_candidates(settings, _LEARNED, _UNLEARNED, _SETUPS)


class FaceVerification(PipelineTask):
    """LDML against Euclidean distance, whitened cosine and ITML, on folds that share no person."""

    application = _Application()

    faces = Flag("crops takes each picture as it is, and photos finds the face in it; auto goes by the size.", "auto")
    pixels = Flag("What a backbone expects: signed (-1 to 1), unit (0 to 1) or bytes. auto is signed for ONNX.", "auto")

    def options(self) -> dict[str, Any]:
        return {
            "faces": parse_choice("--faces", self.faces, ("auto", "crops", "photos")),
            "pixels": parse_choice("--pixels", self.pixels, ("auto", "signed", "unit", "bytes")),
        }


serve_luigi_command(FaceVerification)
