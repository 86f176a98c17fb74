"""The task that hands reviewed tags to a photo manager."""

from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.io.sources import Sources
from pipelines.workflow.base import SwitchParameter
from pipelines.workflow.write_back import WriteBackTask

if TYPE_CHECKING:
    from pipelines.labels.photos.writing import TagWriter


class WriteTags(WriteBackTask):
    """Merge the accepted tags into each photo's XMP sidecar, and take the rejected ones out."""

    task_namespace = "pipelines"
    application_name = "photo_tagging"
    into_photos = SwitchParameter(
        "For Lightroom: also change the keywords inside the photos, with ExifTool, which keeps each original."
    )

    def writer(self, data: Path, sources: Sources) -> "TagWriter":
        from pipelines.labels.photos.exiftool import find_exiftool
        from pipelines.labels.photos.writing import TagWriter

        if self.into_photos:
            find_exiftool()
        return TagWriter(data, sources, dry_run=self.dry_run, into_photos=self.into_photos)
