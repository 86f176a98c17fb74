from pipelines.text_retrieval import TextRetrieval
from pipelines.workflow.command_line import run_as_module

run_as_module(TextRetrieval)
