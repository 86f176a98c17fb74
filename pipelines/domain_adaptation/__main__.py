from pipelines.domain_adaptation import DomainAdaptation
from pipelines.workflow.command_line import run_as_module

run_as_module(DomainAdaptation)
