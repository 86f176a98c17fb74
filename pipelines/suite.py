"""Run every application on its bundled sample, and write one page that links their reports."""

from pipelines.workflow.command_line import run_if_named
from pipelines.workflow.suite import SuiteTask

__all__ = ["Suite"]


class Suite(SuiteTask):
    """Runs every application on its sample, and writes index.html beside their reports. One failure stops no other."""


run_if_named(Suite)
