from pipelines.photo_tagging import PhotoTagging
from pipelines.workflow.command_line import run_as_module

run_as_module(PhotoTagging)
