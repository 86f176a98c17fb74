"""Tasks given in place of paths, as in `Ranking(data=Extract())`.

Luigi rebuilds a task from its parameters' text in other processes, so such tasks are kept as JSON in one parameter.
"""

import json
from collections.abc import Mapping
from typing import Protocol, runtime_checkable

import luigi
from luigi.task import flatten
from luigi.task_register import load_task

from pipelines._errors import InputError


@runtime_checkable
class _Provider(Protocol):
    def provided_path(self) -> str:
        """Return the one of its several outputs that another task takes."""


def split_off_tasks(flags: Mapping[str, object]) -> dict[str, object]:
    """Replace each task among the flags by the path that it writes, and list those tasks under `upstream`."""
    tasks = {name: value for name, value in flags.items() if isinstance(value, luigi.Task)}
    if not tasks:
        return dict(flags)
    described = [[task.task_module, task.task_family, task.to_str_params()] for task in tasks.values()]
    paths = {name: _path_of(name, task) for name, task in tasks.items()}
    return {**flags, **paths, "upstream": json.dumps(described)}


def upstream_tasks(described: str) -> list[luigi.Task]:
    return [load_task(*task) for task in json.loads(described or "[]")]


def are_complete(described: str) -> bool:
    return all(task.complete() for task in upstream_tasks(described))


def _path_of(flag: str, task: luigi.Task) -> str:
    if isinstance(task, _Provider):
        return task.provided_path()
    outputs = flatten(task.output())
    if len(outputs) != 1 or not isinstance(outputs[0], luigi.LocalTarget):
        raise InputError(f"{task.task_family} cannot be given as {flag}: its output() must be one luigi.LocalTarget.")
    return str(outputs[0].path)
