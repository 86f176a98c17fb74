"""Making `luigi --module pipelines.<application>` work as it stands.

Luigi has no default task, waits a minute for a scheduler that is not there, logs at debug level, exits with 0
when a task fails, and gives up on tasks that another process runs. All this is changed here, for our own
command line, and only where the user has not chosen otherwise. In a user's graph only the exit status changes.
"""

import atexit
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from types import TracebackType

import luigi
import luigi.cmdline
from luigi.task_register import Register

from pipelines.workflow import terminal
from pipelines.workflow.base import NamedTask
from pipelines.workflow.predict import Predict
from pipelines.workflow.receipts import ReceiptTask
from pipelines.workflow.score import Score
from pipelines.workflow.search import Search
from pipelines.workflow.usage import usage

_SCHEDULER_SETTINGS = ("scheduler_host", "scheduler_port", "scheduler_url")
_FAILURES = ("task_failed", "missing_data", "scheduling_error")
_LEFT_TO_OTHERS = 75  # the status that we have Luigi end with when luigid kept tasks from it


def run_if_named(root: type[NamedTask]) -> None:
    """Call this at the end of an application's module. It runs the command, if the command line names that module."""
    if multiprocessing.current_process().name != "MainProcess":  # a worker, which inherits the command line
        return
    if root.__module__ == "__main__":  # python -m pipelines.<application>
        main_module = sys.modules["__main__"]
        module = main_module.__spec__.name if main_module.__spec__ else root.__module__
        sys.modules[module] = main_module  # or finding the application by name would declare its task again
        run_command(root, module, sys.argv[1:])
        return
    program, arguments = Path(sys.argv[0] if sys.argv else ""), sys.argv[1:]
    is_luigi = program.stem == "luigi" or (program.stem, program.parent.name) == ("__main__", "luigi")
    is_ours = _value_of("--module", arguments) == root.__module__
    if not is_luigi:
        return
    task = named_task(arguments)
    is_luigis_own = task in Register.task_names() and Register.get_task_cls(task).__module__.startswith("luigi")
    if is_ours and not is_luigis_own:
        run_command(root, root.__module__, arguments)
    else:  # a graph of the user's, which must not end with 0 after one of our tasks has failed
        _set_unless_chosen({("retcode", failure): "1" for failure in _FAILURES})


def wait_for_others(first_time: bool) -> None:
    """Pause before asking luigid again for tasks that it has given to another process."""
    if first_time:
        print("Waiting for steps that luigid has given to another process, or holds back.", file=sys.stderr, flush=True)
    time.sleep(1)


def run_as_module(root: type[NamedTask]) -> None:
    """Serve `python -m pipelines.<application>`, where that is a package."""
    run_command(root, root.__module__, sys.argv[1:])


def run_command(root: type[NamedTask], module: str, arguments: Sequence[str]) -> None:
    """Run the task that `arguments` name, or else `root`, and exit."""
    task = named_task(arguments)
    others: list[type[NamedTask]] = [Predict, Search, Score, *root.own_tasks]
    ours: dict[str | None, type[NamedTask]] = {None: root, **{one.__name__: one for one in (root, *others)}}
    if task not in ours:
        names = ", ".join(filter(None, ours))
        sys.exit(f"{terminal.ERROR_PREFIX}{module} has no task {task!r}. Its tasks are {names}.")
    if {"-h", "--help"} & set(arguments):
        print(usage(root, others, module, ours[task]))
        sys.exit()
    _set_defaults(arguments)
    ReceiptTask.is_the_command = True
    position = _task_position(arguments)
    flags = [argument for index, argument in enumerate(arguments) if index != position]
    family = ours[task].task_family
    with terminal.command_signs():
        for attempt in count():
            try:
                luigi.cmdline.luigi_run([family, *flags])
            except SystemExit as end:
                if end.code != _LEFT_TO_OTHERS:
                    raise
            if terminal.failed or terminal.succeeded:
                sys.exit(int(bool(terminal.failed)))
            wait_for_others(attempt == 0)


def named_task(arguments: Sequence[str]) -> str | None:
    position = _task_position(arguments)
    return None if position is None else arguments[position]


def _task_position(arguments: Sequence[str]) -> int | None:
    """Return the position of the first argument that is neither a flag nor a flag's value."""
    switches = {
        "--" + spelling.replace("_", "-")
        for task, _, name, parameter in Register.get_all_params()
        for spelling in (name, f"{task}_{name}")
        if isinstance(parameter, luigi.BoolParameter)
    }
    awaits_value = False
    for position, argument in enumerate(arguments):
        if argument.startswith("--"):
            awaits_value = "=" not in argument and argument not in switches
        elif awaits_value:
            awaits_value = False
        elif not argument.startswith("-"):
            return position
    return None


def scheduler_is_configured(arguments: Sequence[str] = ()) -> bool:
    """Return True if the user names a luigid, in Luigi's configuration or by a flag."""
    return any(
        _value_of("--" + name.replace("_", "-"), arguments)
        or _is_set("core", name)
        or _is_set("core", f"default_{name}")
        for name in _SCHEDULER_SETTINGS
    )


def _value_of(flag: str, arguments: Sequence[str]) -> str | None:
    for argument, following in zip(arguments, [*arguments[1:], None], strict=False):
        if argument == flag or argument.startswith(flag + "="):
            return following if argument == flag else argument.partition("=")[2]
    return None


def _is_set(section: str, name: str) -> bool:
    config = luigi.configuration.get_config()
    return any(config.has_option(section, spelling) for spelling in (name, name.replace("_", "-")))


def _set_unless_chosen(defaults: Mapping[tuple[str, str], str]) -> None:
    for (section, name), value in defaults.items():
        if not _is_set(section, name):
            luigi.configuration.get_config().set(section, name, value)


def _set_defaults(arguments: Sequence[str]) -> None:
    defaults = {("retcode", failure): "1" for failure in _FAILURES}
    shared = scheduler_is_configured(arguments)
    defaults |= {("retcode", left): str(_LEFT_TO_OTHERS if shared else 1) for left in ("not_run", "already_running")}
    defaults["core", "no_lock"] = "true"  # equal commands may run at once, as all writes are atomic
    if not shared:
        defaults["core", "local_scheduler"] = "true"
    if not (_is_set("core", "log_level") or _value_of("--log-level", arguments)):
        defaults["core", "log_level"] = "ERROR"
        terminal.hide_expected_tracebacks()
    _set_unless_chosen(defaults)
    # Importing scikit-learn makes very many lasting objects, which the collector would go over again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    terminal.prepare_streams()
    sys.excepthook = _end_quietly_on_interrupt
    sys.unraisablehook = _repeat_lost_interrupt
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=terminal.end_silently_on_interrupt)


def _end_quietly_on_interrupt(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if issubclass(kind, KeyboardInterrupt):
        print("Interrupted. Run the same command to resume.", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, trace)


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that arrives within a finaliser, or within a callback from C."""
    if issubclass(lost.exc_type, KeyboardInterrupt):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(lost)
