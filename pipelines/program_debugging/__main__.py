from pipelines.program_debugging import ProgramDebugging
from pipelines.workflow.command_line import run_as_module

run_as_module(ProgramDebugging)
