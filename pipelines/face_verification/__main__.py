from pipelines.face_verification import FaceVerification
from pipelines.workflow.command_line import run_as_module

run_as_module(FaceVerification)
