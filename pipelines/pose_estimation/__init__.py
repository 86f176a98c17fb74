"""Estimate a pose from the images that look most alike, under a metric that follows the distance between poses."""

from typing import Any

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.io.sources import Sources
from pipelines.media.describe import LAYOUT
from pipelines.media.extraction import Recipe
from pipelines.media.images.poses import read_poses
from pipelines.media.images.recipes import choose_image_recipe
from pipelines.study.candidates import Candidate, Setup, list_candidates
from pipelines.study.settings import Settings, parse_number
from pipelines.workflow.application import Application
from pipelines.workflow.base import Flag
from pipelines.workflow.command_line import serve_luigi_command
from pipelines.workflow.predict import Predict
from pipelines.workflow.table_task import TABLE_OPTIONS, TableTask, table_reader

__all__ = ["PoseEstimation", "Predict"]

_LEARNED = {"ITML": {"gamma": [0.03, 1.0], "scale": "uniform", "tol": 1e-3}}
_UNLEARNED = (Candidate("Euclidean", "baseline"), Candidate("Mean", "reference", setup={"n_directions": 1}))


class _Application(Application):
    name, title, measure, higher_is_better = "pose_estimation", "Pose estimation", "MAE", False
    experiment, model, report = "_experiment:PoseExperiment", "_model:PoseModel", "_report:PoseReport"
    reading_options = TABLE_OPTIONS

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        dataset = read_poses(settings.data_path, table_reader(settings), sources)
        if len({tuple(item.label) for item in dataset.items}) < 2:
            raise InputError(
                f"{settings.data}: the pose ({', '.join(dataset.about['labels'])}) is empty or never varies."
            )
        dataset.about["rendered"] = settings.data_path.is_relative_to(self.sample)
        return dataset

    def choose_recipe(self, settings: Settings) -> Recipe:
        """Pretrained networks are taught to overlook pose, so they are used only when asked for."""
        asked = settings.features == "pretrained" or settings.backbone
        return choose_image_recipe(settings.features, settings.backbone) if asked else LAYOUT

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        return list_candidates(settings, _LEARNED, _UNLEARNED, {"n_directions": Setup([40, 120])})


class PoseEstimation(TableTask):
    """ITML towards the true distances between poses against Euclidean distance, exactly and with hashing."""

    application = _Application()
    category_columns = None  # type: ignore[assignment]

    coverage = Flag("The share of true values that the prediction intervals should hold.", "0.9")
    search_share = Flag("The share of the gallery that the hashed search of the results may compare.", "0.1")

    def options(self) -> dict[str, Any]:
        coverage, share = (
            parse_number("--coverage", self.coverage, 0.01, 0.999),
            parse_number("--search-share", self.search_share, 1e-6, 1),
        )
        return super().options() | {"coverage": coverage, "search_share": share}


serve_luigi_command(PoseEstimation)
