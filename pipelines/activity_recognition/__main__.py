from pipelines.activity_recognition import ActivityRecognition
from pipelines.workflow.command_line import main

if __name__ == "__main__":
    main(ActivityRecognition)
