"""Group and name the people in a photo library, or say whether two photos show one. Not fit for access control."""

from pipelines.datasets.dataset import FACES
from pipelines.encoders.heads import DIRECTIONS
from pipelines.face_verification.comparing import Compare, compare_faces
from pipelines.face_verification.grouping import group_library
from pipelines.face_verification.people import People
from pipelines.face_verification.report import face_report
from pipelines.face_verification.write_tags import WriteTags
from pipelines.media.faces import Faces
from pipelines.problems.baselines import EUCLIDEAN
from pipelines.problems.people import PeopleInPhotos
from pipelines.training.candidates import Methods, Unlearned
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, Search, Variant, run_if_named

__all__ = ["Compare", "FaceVerification", "Predict", "Score", "Search", "WriteTags", "compare_faces"]

_FOR_A_LIBRARY = Methods(learned={"RCA": {"shrinkage": [0.9, 0.6], "scale": "uniform"}}, unlearned=[EUCLIDEAN])


class FaceVerification(PipelineTask):
    """LDML against Euclidean distance, whitened cosine and ITML, on folds that share no person."""

    own_tasks = (Compare, WriteTags)
    application = Application(
        name="face_verification",
        title="Face verification",
        medium=Faces(),
        labels=People(columns=("label", "person", "name", "class")),
        problem=PeopleInPhotos(),
        methods=Methods(
            learned={
                "LDML": {"alpha": [3000.0, 300.0], "normalize": True, "scale": "uniform", "tol": 1e-3},
                "ITML": {"gamma": 0.1, "n_neighbors": None, "scale": "uniform", "tol": 1e-3},
            },
            unlearned=[Unlearned("Whitened cosine", cosine=True), EUCLIDEAN],
            setups={DIRECTIONS: [250, 80]},
        ),
        report=face_report,
        variants={FACES: Variant(PeopleInPhotos(), _FOR_A_LIBRARY, unmeasured=group_library)},
    )


run_if_named(FaceVerification)
