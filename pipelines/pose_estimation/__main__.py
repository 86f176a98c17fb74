from pipelines.pose_estimation import PoseEstimation
from pipelines.workflow.command_line import main

if __name__ == "__main__":
    main(PoseEstimation)
