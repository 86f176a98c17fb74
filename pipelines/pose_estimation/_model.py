"""The saved gallery of posed images."""

from collections.abc import Mapping
from pathlib import Path

from pipelines.datasets.dataset import Dataset
from pipelines.io.sources import Sources
from pipelines.media.images.photos import list_photos
from pipelines.media.images.poses import read_poses
from pipelines.media.tables.reading import TableReader
from pipelines.study.estimates import EstimatingModel


class PoseModel(EstimatingModel):
    """Estimates each number of an image's pose, with an interval."""

    application = "pose_estimation"
    _label_flags = ("label_column", "decimal")

    def _find_items(self, place: Path, reading: Mapping[str, str]) -> Dataset:
        return list_photos(place, Sources())

    def _read_labelled(self, data: Path, reading: Mapping[str, str]) -> Dataset:
        joints = reading.get("label_column") or ",".join(self._about["labels"])
        return read_poses(
            data, TableReader(joints, id_column=self._about["id_column"], decimal=reading.get("decimal", "")), Sources()
        )
