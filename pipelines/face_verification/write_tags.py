"""The task that hands the names of faces to a photo manager."""

from pathlib import Path
from typing import TYPE_CHECKING

from pipelines._errors import UnreadableItem
from pipelines._progress import quietly
from pipelines.datasets.dataset import Dataset, file_item
from pipelines.io.sources import Sources
from pipelines.labels.faces import PhotoNotes
from pipelines.labels.photos.regions import Area, Frame
from pipelines.media.faces import Faces
from pipelines.media.medium import extract_features
from pipelines.options.settings import Settings
from pipelines.workflow.base import TextParameter
from pipelines.workflow.write_back import WriteBackTask

if TYPE_CHECKING:
    from pipelines.labels.photos.writing import TagWriter


class WriteTags(WriteBackTask):
    """Write each face that you have named into its photo's XMP sidecar, as a region and as a keyword."""

    task_namespace = "pipelines.faces"
    application_name = "face_verification"
    noun = "name"
    backbone = TextParameter("The run's --backbone, which finds the faces and numbers them.")
    features = TextParameter("The run's --features.", "auto")
    faces = TextParameter("The run's --faces.", "auto")

    def writer(self, data: Path, sources: Sources) -> "TagWriter":
        from pipelines.labels.photos.face_writing import FaceWriter

        given = {name: getattr(self, name) for name in ("backbone", "features", "faces", "cache_dir")}
        settings, medium = Settings().with_texts(given), Faces().with_texts(given)
        recipe = medium.recipe(settings) | {"every_face": True}
        encoder = medium.encoder(recipe)

        def find_faces(name: str) -> list[Area]:
            photo = Dataset([file_item(data / name, data, sources)])
            found = extract_features(medium, photo, recipe, cache=settings.cache, track=quietly, encoder=encoder)
            if not found.rows:
                raise UnreadableItem(found.failures[0])
            return PhotoNotes(Frame.of(data / name).upright_size).areas(found.boxes)

        return FaceWriter(data, sources, find_faces, dry_run=self.dry_run)
