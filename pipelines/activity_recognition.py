"""Name the activity in a video or a wearable sensor's recording, and cut a long one into a timeline."""

from pipelines.evaluation.candidates import Methods, has_scores
from pipelines.media.recordings import Recordings
from pipelines.problems.baselines import EUCLIDEAN, LDA
from pipelines.problems.classification.activities import WindowClassification
from pipelines.reporting.sections.activities import activity_report
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, serve

__all__ = ["ActivityRecognition", "Predict", "Score"]


class ActivityRecognition(PipelineTask):
    """LMNN against Euclidean distance and LDA, on people who were not trained on."""

    application = Application(
        name="activity_recognition",
        title="Activity recognition",
        medium=Recordings(),
        problem=WindowClassification(),
        methods=Methods(
            learned={"LMNN": {"alpha": [1000.0, 100.0], "scale": "uniform", "tol": 1e-2, "hedge": False}},
            unlearned=[EUCLIDEAN, LDA],
            setups={"cosine": [1, 0], "n_voters": [15]},
            suits=has_scores,
        ),
        report=activity_report,
    )


serve(ActivityRecognition)
