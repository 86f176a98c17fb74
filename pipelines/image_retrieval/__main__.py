from pipelines.image_retrieval import ImageRetrieval
from pipelines.workflow.command_line import run_as_module

run_as_module(ImageRetrieval)
