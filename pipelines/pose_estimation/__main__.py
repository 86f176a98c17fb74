from pipelines.pose_estimation import PoseEstimation
from pipelines.workflow.command_line import run_as_module

run_as_module(PoseEstimation)
