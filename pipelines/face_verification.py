"""Say whether two photos show the same person, or who a photo shows. Not fit for access control."""

from pipelines.evaluation.candidates import Methods, Unlearned
from pipelines.media.faces import Faces
from pipelines.media.faces.comparing import compare_faces
from pipelines.problems.baselines import EUCLIDEAN
from pipelines.problems.verification import Verification
from pipelines.reporting.sections.faces import face_report
from pipelines.workflow.compare import Compare
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, serve

__all__ = ["Compare", "FaceVerification", "Predict", "Score", "compare_faces"]


class FaceVerification(PipelineTask):
    """LDML against Euclidean distance, whitened cosine and ITML, on folds that share no person."""

    application = Application(
        name="face_verification",
        title="Face verification",
        medium=Faces(),
        problem=Verification(),
        methods=Methods(
            learned={
                "LDML": {"alpha": [3000.0, 300.0], "normalize": True, "scale": "uniform", "tol": 1e-3},
                "ITML": {"gamma": 0.1, "n_neighbors": None, "scale": "uniform", "tol": 1e-3},
            },
            unlearned=[Unlearned("Whitened cosine", cosine=True), EUCLIDEAN],
            setups={"n_directions": [250, 80]},
        ),
        report=face_report,
    )


serve(FaceVerification, Compare)
