"""Suggest tags for photos, find them by words, and get better with every tag that you give."""

from dataclasses import dataclass

from pipelines.encoders.images.recipes import WORDS_BACKBONE
from pipelines.labels.photos.reading import LibraryTags
from pipelines.media.images import Images
from pipelines.photo_tagging.guesses import write_sidecars
from pipelines.photo_tagging.write_tags import WriteTags
from pipelines.problems.baselines import COSINE, EUCLIDEAN
from pipelines.problems.tagging import FREQUENCY, Tagging
from pipelines.problems.tagging.report import tagging_report
from pipelines.training.candidates import Methods
from pipelines.workflow.declaring import Application, Export, PipelineTask, Predict, Score, Search, run_if_named

__all__ = ["PhotoTagging", "Predict", "Score", "Search", "WriteTags"]

_RCA = {"shrinkage": [0.9, 0.5], "scale": "uniform", "normalize": True}


@dataclass(frozen=True, kw_only=True)
class _Photos(Images):
    items = "photos"
    default_backbone = WORDS_BACKBONE


class PhotoTagging(PipelineTask):
    """The tags' names give a first guess, which a vote of the tagged photos corrects, with and without pRCA."""

    own_tasks = (WriteTags,)
    application = Application(
        name="photo_tagging",
        title="Photo tagging",
        medium=_Photos(),
        labels=LibraryTags(),
        problem=Tagging(),
        methods=Methods(
            learned={
                "PRCA": {**_RCA, "emphasis": [0, 0.5], "gamma": [0.01, 0.3], "tol": 0.03},
                "RCA": _RCA,
                "DCA": {**_RCA, "emphasis": [0.5, 0.9]},
            },
            unlearned=[COSINE, EUCLIDEAN, FREQUENCY],
        ),
        report=tagging_report,
        exports=[Export("xmp_dir", "Also write the tags as XMP sidecars into this folder.", write_sidecars)],
    )


run_if_named(PhotoTagging)
