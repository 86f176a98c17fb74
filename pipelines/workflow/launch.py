"""Running a pipeline from Python."""

import subprocess
import sys
from collections.abc import Mapping
from itertools import count
from typing import TypeVar

import luigi
from luigi.task_register import Register

from pipelines._errors import InputError, PipelineError
from pipelines.options import parsers
from pipelines.options.flags import spelled
from pipelines.workflow import terminal
from pipelines.workflow.base import NamedTask, Task
from pipelines.workflow.cluster import LOCAL
from pipelines.workflow.command_line import scheduler_is_configured, wait_for_others
from pipelines.workflow.receipts import ReceiptTask
from pipelines.workflow.root import PipelineTask
from pipelines.workflow.terminal import ERROR_PREFIX

Root = TypeVar("Root", bound=NamedTask)


def launch(root_type: type[Root], name: str, workers: int, flags: Mapping[str, object]) -> Root:
    """Run an application or the suite to the end, and return its root task."""
    known = root_type.flags()
    unknown = [flag for flag in flags if flag not in known]
    if unknown:
        raise InputError(f"{name} has no flag {unknown[0]!r}. Its flags are {', '.join(known)} and workers.")
    if any(isinstance(value, luigi.Task) for value in flags.values()):
        raise InputError(f"pipelines.run takes paths. In a Luigi graph, give tasks to {root_type.__name__} itself.")
    Register.clear_instance_cache()  # an earlier run's task would remember that run's features and folder
    root = root_type(**{flag: value for flag, value in flags.items() if value is not None})
    root.workers = parsers.whole(1)("workers", workers)
    if isinstance(root, ReceiptTask):
        root.is_the_command = True
    if isinstance(root, PipelineTask) and (root.workers > 1 or root.cluster == LOCAL):
        _run_apart(root, workers)
    else:
        _run_here(root)
    return root


def _run_here(root: NamedTask) -> None:
    failures: list[BaseException] = []
    Task.caught = failures
    local = not scheduler_is_configured()
    terminal.failed.clear()
    terminal.succeeded.clear()
    try:
        for attempt in count():
            result = luigi.build([root], local_scheduler=local, workers=1, log_level="CRITICAL", detailed_summary=True)
            if local or terminal.failed or terminal.succeeded:
                break
            wait_for_others(attempt == 0)
    finally:
        Task.caught = None
    if failures:
        raise failures[0]
    if not terminal.succeeded:
        raise PipelineError(f"The run did not finish: {result.status.value[1]}.")


def _run_apart(root: PipelineTask, workers: int) -> None:
    """Luigi's workers are forked, and would hang if this process had already used torch or OpenMP.

    A local cluster's are spawned, and would run the caller's script again.
    """
    flags = [
        spelled(name) if getattr(root, name) is True else f"{spelled(name)}={text}"
        for name, text in root.to_str_params().items()
        if getattr(root, name) is not False  # a switch takes no value
    ]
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
