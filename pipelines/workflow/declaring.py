"""What an application's module needs of the workflow."""

from pipelines.workflow.application import Application, Export
from pipelines.workflow.base import TextParameter
from pipelines.workflow.command_line import serve
from pipelines.workflow.predict import Predict
from pipelines.workflow.root import PipelineTask
from pipelines.workflow.score import Score

__all__ = ["Application", "Export", "PipelineTask", "Predict", "Score", "TextParameter", "serve"]
