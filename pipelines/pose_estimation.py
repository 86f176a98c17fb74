"""Estimate a pose from the images that look most alike, under a metric that follows the distance between poses."""

from dataclasses import replace

from pipelines.evaluation.candidates import Methods
from pipelines.media.images import PosedImages
from pipelines.problems.baselines import EUCLIDEAN, MEAN
from pipelines.problems.regression import PoseRegression
from pipelines.reporting.sections.poses import pose_report
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, serve

__all__ = ["PoseEstimation", "Predict", "Score"]


class PoseEstimation(PipelineTask):
    """ITML towards the true distances between poses against Euclidean distance, exactly and with hashing."""

    application = Application(
        name="pose_estimation",
        title="Pose estimation",
        medium=PosedImages(),
        problem=PoseRegression(),
        methods=Methods(
            learned={"ITML": {"gamma": [0.03, 1.0], "scale": "uniform", "tol": 1e-3}},
            unlearned=[EUCLIDEAN, replace(MEAN, setups={"n_directions": [1]})],
            setups={"n_directions": [40, 120]},
        ),
        report=pose_report,
    )


serve(PoseEstimation)
