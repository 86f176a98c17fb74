"""Learn from tagged photos which ones are alike, and suggest tags for new ones."""

from typing import Any

from pipelines.photo_tagging._application import PhotoTaggingApplication
from pipelines.study.settings import parse_list, parse_number, parse_whole
from pipelines.workflow.base import Flag
from pipelines.workflow.command_line import serve_luigi_command
from pipelines.workflow.predict import Predict
from pipelines.workflow.root import PipelineTask

__all__ = ["PhotoTagging", "Predict"]


class PhotoTagging(PipelineTask):
    """Tags → soft chunklets → pRCA → neighbours → ranked tags, against not learning a metric."""

    application = PhotoTaggingApplication()

    tag_separator = Flag("What separates tags in text: comma, semicolon, bar, space or none. Default: detected.")
    min_tag_count = Flag("Ignore tags that fewer photos carry.", "1")
    tag_noise = Flag("Corrupt this share of the training tags. With several shares, the first gives the verdict.", "0")

    def options(self) -> dict[str, Any]:
        return {
            "tag_separator": self.tag_separator.lower(),
            "min_tag_count": parse_whole("--min-tag-count", self.min_tag_count, 1),
            "tag_noise": [parse_number("--tag-noise", share, 0, 1) for share in parse_list(self.tag_noise) or ["0"]],
        }


serve_luigi_command(PhotoTagging)
