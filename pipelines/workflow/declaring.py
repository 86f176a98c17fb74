"""What an application's module needs of the workflow."""

from pipelines.reporting.application import Application, Export, Variant
from pipelines.workflow.base import TextParameter
from pipelines.workflow.command_line import run_if_named
from pipelines.workflow.predict import Predict
from pipelines.workflow.root import PipelineTask
from pipelines.workflow.score import Score
from pipelines.workflow.search import Search

__all__ = [
    "Application",
    "Export",
    "PipelineTask",
    "Predict",
    "Score",
    "Search",
    "TextParameter",
    "Variant",
    "run_if_named",
]
