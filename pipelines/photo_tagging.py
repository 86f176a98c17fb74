"""Learn from tagged photos which ones are alike, and suggest tags for new ones."""

from pipelines.evaluation.candidates import Methods
from pipelines.media.images import TaggedPhotos
from pipelines.problems.baselines import COSINE, EUCLIDEAN
from pipelines.problems.tagging import FREQUENCY, Tagging
from pipelines.reporting.sections.tagging import tagging_report
from pipelines.reporting.sidecars import write_sidecars
from pipelines.workflow.declaring import Application, Export, PipelineTask, Predict, Score, serve
from pipelines.workflow.write_tags import WriteTags

__all__ = ["PhotoTagging", "Predict", "Score", "WriteTags"]

_RCA = {"shrinkage": [0.9, 0.5], "scale": "uniform", "normalize": True}


class PhotoTagging(PipelineTask):
    """Tags → soft chunklets → pRCA → neighbours → ranked tags, against not learning a metric."""

    application = Application(
        name="photo_tagging",
        title="Photo tagging",
        medium=TaggedPhotos(),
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


serve(PhotoTagging, WriteTags)
