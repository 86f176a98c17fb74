"""What a command's processes say to the user and to each other, whether Luigi forks its workers or starts them anew."""

import io
import logging
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import luigi

from pipelines._errors import DataChanged, PipelineError

EXPECTED_FAILURES = (PipelineError, OSError, MemoryError)
ERROR_PREFIX = "Error: "
_FOLDER = "MLCORE_COMMAND_FOLDER"  # in the environment, which every kind of worker inherits


class Sign:
    """Something that has happened in this process or, under one of our commands, in any of its workers."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._is_set_here = False

    def __bool__(self) -> bool:
        return self._is_set_here or (is_our_command() and self._path.exists())

    def set(self) -> bool:
        """Say whether this call was the first."""
        is_first, self._is_set_here = not self._is_set_here, True
        if is_our_command():
            try:
                self._path.touch(exist_ok=False)
            except FileExistsError:
                return False
            except OSError:
                pass  # on a full disk, the failure itself must still be told
        return is_first

    def clear(self) -> None:
        self._is_set_here = False

    @property
    def _path(self) -> Path:
        return Path(os.environ[_FOLDER], self._name)


failed = Sign("failed")  # any task
succeeded = Sign("succeeded")  # the task that was named
_told = Sign("told")


def is_our_command() -> bool:
    """Rather than someone's own graph or program, whose output and logging are theirs to set."""
    return _FOLDER in os.environ


@contextmanager
def command_signs() -> Iterator[None]:
    for sign in (failed, succeeded, _told):
        sign.clear()
    with tempfile.TemporaryDirectory(prefix="mlcore-") as os.environ[_FOLDER]:
        try:
            yield
        finally:
            del os.environ[_FOLDER]


def as_expected(error: BaseException | None) -> BaseException | None:
    """Return the failure as the user should hear of it, or None for a fault of ours, which needs its traceback."""
    # Luigi checks a task's requirements again as it starts, and reading is complete only while the files stay the same.
    if isinstance(error, RuntimeError) and str(error).startswith("Unfulfilled dependenc"):
        return DataChanged("The data, or a finished step in the cache,")
    if isinstance(error, luigi.rpc.RPCError):
        return PipelineError(f"The scheduler cannot be reached. {error}")
    return error if isinstance(error, EXPECTED_FAILURES) else None


def describe_failure(exception: BaseException) -> str:
    if isinstance(exception, OSError) and exception.filename:
        return f"{exception.filename}: {exception.strerror}."
    return "There is not enough memory for this run." if isinstance(exception, MemoryError) else str(exception)


def tell_failure(message: str) -> None:
    """Report the failure once for each command, as its workers may all meet the same fault."""
    if _told.set() or not is_our_command():
        print(ERROR_PREFIX + message, file=sys.stderr, flush=True)


def hide_expected_tracebacks() -> None:
    logging.getLogger("luigi-interface").addFilter(_needs_traceback)


def prepare_streams() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path that the terminal cannot spell is no failure
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Under PYTHONUNBUFFERED a line and its end are two writes, and another worker's line can fall between.
            stream.reconfigure(line_buffering=True, write_through=False)


def end_silently_on_interrupt() -> None:
    """Ctrl-C reaches the workers too, and each would print a traceback."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def _needs_traceback(record: logging.LogRecord) -> bool:
    error = as_expected(record.exc_info[1] if record.exc_info else None)
    if error and is_our_command():
        tell_failure(describe_failure(error))
    return error is None
