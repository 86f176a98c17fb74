from pipelines.ranking import Ranking
from pipelines.workflow.command_line import run_as_module

run_as_module(Ranking)
