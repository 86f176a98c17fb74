"""Running a pipeline from Python."""

import subprocess
import sys
from collections.abc import Mapping
from itertools import count
from pkgutil import resolve_name
from typing import Any

import luigi
from luigi.task_register import Register

from pipelines._errors import InputError, PipelineError
from pipelines.study.settings import parse_whole
from pipelines.workflow.application import root_task_type
from pipelines.workflow.base import ERROR_PREFIX, Command, Task
from pipelines.workflow.cluster import LOCAL
from pipelines.workflow.command_line import scheduler_is_configured, wait_for_others
from pipelines.workflow.root import PipelineTask


def launch(application: str, workers: int, flags: Mapping[str, Any]) -> Any:
    """Run to the end, and return the root task."""
    root_type = resolve_name("pipelines.suite:Suite") if application == "suite" else root_task_type(application)
    known = root_type.get_param_names(include_significant=True)
    for name in flags.keys() - set(known):
        raise InputError(f"{application} has no flag {name!r}. Its flags are {', '.join(known)} and workers.")
    Register.clear_instance_cache()  # an earlier run's task would remember that run's features and folder
    root = root_type(**{name: value for name, value in flags.items() if value is not None})
    root.workers = parse_whole("workers", workers, 1)
    if application == "suite" or (root.workers == 1 and root.cluster != LOCAL):
        _run_here(root)
    else:
        _run_apart(root, workers)
    return root


def _run_here(root: PipelineTask) -> None:
    failures: list[BaseException] = []
    Task.caught, local = failures, not scheduler_is_configured()
    Task.failed[0] = Command.succeeded[0] = 0
    try:
        for attempt in count():
            result = luigi.build([root], local_scheduler=local, workers=1, log_level="CRITICAL", detailed_summary=True)
            if local or Task.failed[0] or Command.succeeded[0]:
                break
            wait_for_others(attempt == 0)
    finally:
        Task.caught = None
    if failures:
        raise failures[0]
    if not Command.succeeded[0]:
        raise PipelineError(f"The run did not finish: {result.status.value[1]}.")


def _run_apart(root: PipelineTask, workers: int) -> None:
    """Luigi's workers are forked, and would hang if this process had already used torch or OpenMP.

    A local cluster's are spawned, and would run the caller's script again.
    """
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in root.to_str_params().items()]
    command = [sys.executable, "-m", f"pipelines.{root.application.name}", f"--workers={workers}", *flags]
    fault = ""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as child:
        for line in child.stdout or ():
            if line.startswith(ERROR_PREFIX):
                fault = line.removeprefix(ERROR_PREFIX).strip()
            else:
                print(line, end="")
    if child.returncode:
        raise InputError(fault) if fault else PipelineError(f"The run failed with status {child.returncode}.")
