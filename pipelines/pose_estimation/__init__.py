"""Estimate a pose from the images that look most alike, under a metric that follows the distance between poses."""

from dataclasses import replace

from pipelines.encoders.heads import DIRECTIONS
from pipelines.pose_estimation.problem import PoseRegression
from pipelines.pose_estimation.reading import PosedImages, Poses
from pipelines.pose_estimation.report import pose_report
from pipelines.problems.baselines import EUCLIDEAN, MEAN
from pipelines.training.candidates import Methods
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, Search, run_if_named

__all__ = ["PoseEstimation", "Predict", "Score", "Search"]


class PoseEstimation(PipelineTask):
    """ITML towards the true distances between poses against Euclidean distance, exactly and with hashing."""

    application = Application(
        name="pose_estimation",
        title="Pose estimation",
        medium=PosedImages(),
        labels=Poses(),
        problem=PoseRegression(),
        methods=Methods(
            learned={"ITML": {"gamma": [0.03, 1.0], "scale": "uniform", "tol": 1e-3}},
            unlearned=[EUCLIDEAN, replace(MEAN, setups={DIRECTIONS: [1]})],
            setups={DIRECTIONS: [40, 120]},
        ),
        report=pose_report,
    )


run_if_named(PoseEstimation)
