"""Name the activity in a video or a wearable sensor's recording, and cut a long one into a timeline."""

from pipelines.activity_recognition.recogniser import fit_recogniser
from pipelines.activity_recognition.report import activity_report
from pipelines.activity_recognition.studies import Activities, PersonByPerson, UnknownActivities
from pipelines.media.recordings import Recordings
from pipelines.problems.baselines import EUCLIDEAN, LDA
from pipelines.problems.classification import Classification
from pipelines.problems.classification.classifiers import VOTERS
from pipelines.training.candidates import BY_COSINE, Methods, has_scores
from pipelines.training.results import Goal
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, Search, run_if_named

__all__ = ["ActivityRecognition", "Predict", "Score", "Search"]


class ActivityRecognition(PipelineTask):
    """LMNN against Euclidean distance and LDA, on people who were not trained on."""

    application = Application(
        name="activity_recognition",
        title="Activity recognition",
        medium=Recordings(),
        labels=Activities(),
        problem=Classification(
            goal=Goal(
                measure="accuracy",
                achieved="The saved model names the right activity {value} of the time",
                trivial="Majority",
                guessed="always naming the commonest activity, {value}",
            ),
            fit_classifier=fit_recogniser,
            folding=PersonByPerson(),
            studies=(UnknownActivities(),),
        ),
        methods=Methods(
            learned={"LMNN": {"alpha": [1000.0, 100.0], "scale": "uniform", "tol": 1e-2, "hedge": False}},
            unlearned=[EUCLIDEAN, LDA],
            setups={BY_COSINE: [1, 0], VOTERS: [15]},
            suits=has_scores,
        ),
        report=activity_report,
    )


run_if_named(ActivityRecognition)
