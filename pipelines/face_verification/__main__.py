from pipelines.face_verification import FaceVerification
from pipelines.workflow.command_line import main

if __name__ == "__main__":
    main(FaceVerification)
