"""Making `luigi --module pipelines.<application>` work as it stands.

Luigi has no default task, waits a minute for a scheduler that is not there, logs at debug level, and exits
with 0 when a task fails. All four are changed here, for our own command line only, and only where the user
has not chosen otherwise.
"""

import io
import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType

import luigi
import luigi.cmdline
from luigi.task_register import Register

from pipelines.workflow.base import EXPECTED_FAILURES, Task, describe_failure, tell_failure
from pipelines.workflow.predict import Predict

_SCHEDULER_SETTINGS = ("scheduler_host", "scheduler_port", "scheduler_url")
_FAILURES = ("task_failed", "missing_data", "scheduling_error", "not_run", "already_running")


def serve_luigi_command(root: type[Task]) -> None:
    """Call as the application's module is imported. If `luigi` named that module and no task, run `root`."""
    program, arguments = Path(sys.argv[0] if sys.argv else ""), sys.argv[1:]
    is_luigi = program.stem == "luigi" or (program.stem, program.parent.name) == ("__main__", "luigi")
    if not is_luigi or _value_of("--module", arguments) != root.__module__:
        return
    task = named_task(arguments)
    if task in (None, root.task_family, Predict.task_family):
        _set_defaults(arguments)
    if task is None:
        luigi.cmdline.luigi_run([root.task_family, *arguments])


def main(root: type[Task]) -> None:
    """Serve `python -m pipelines.<application>`."""
    arguments = ["--help" if argument == "-h" else argument for argument in sys.argv[1:]]
    _set_defaults(arguments)
    luigi.cmdline.luigi_run(arguments if named_task(arguments) else [root.task_family, *arguments])


def named_task(arguments: Sequence[str]) -> str | None:
    """The first argument that is neither a flag nor a flag's value."""
    switches = {
        "--" + spelling.replace("_", "-")
        for task, _, name, parameter in Register.get_all_params()
        for spelling in (name, f"{task}_{name}")
        if isinstance(parameter, luigi.BoolParameter)
    }
    awaits_value = False
    for argument in arguments:
        if argument.startswith("--"):
            awaits_value = "=" not in argument and argument not in switches
        elif awaits_value:
            awaits_value = False
        elif not argument.startswith("-"):
            return argument
    return None


def scheduler_is_configured(arguments: Sequence[str] = ()) -> bool:
    """Whether the user names a luigid, in Luigi's configuration or by a flag."""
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


def _set_defaults(arguments: Sequence[str]) -> None:
    defaults = {("retcode", failure): "1" for failure in _FAILURES}
    if not scheduler_is_configured(arguments):
        defaults["core", "local_scheduler"] = "true"
    if not (_is_set("core", "log_level") or _value_of("--log-level", arguments)):
        defaults["core", "log_level"] = "ERROR"
        logging.getLogger("luigi-interface").addFilter(_needs_traceback)
    for (section, name), value in defaults.items():
        if not _is_set(section, name):
            luigi.configuration.get_config().set(section, name, value)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path that the terminal cannot spell is no failure
    sys.excepthook = _end_quietly_on_interrupt


def _needs_traceback(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, luigi.rpc.RPCError):
        tell_failure(f"The scheduler cannot be reached. {error}")
    elif isinstance(error, EXPECTED_FAILURES):
        tell_failure(describe_failure(error))
    return not isinstance(error, (luigi.rpc.RPCError, *EXPECTED_FAILURES))


def _end_quietly_on_interrupt(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if issubclass(kind, KeyboardInterrupt):
        print("Interrupted. Run the same command to resume.", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, trace)
