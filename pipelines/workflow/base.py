"""What all our tasks share: flags, progress, and failures told in plain words."""

import mmap
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import luigi

from pipelines._errors import PipelineError
from pipelines._progress import Step, show_progress
from pipelines.io.keys import content_key
from pipelines.options.flags import as_flag_text

EXPECTED_FAILURES = (PipelineError, OSError, MemoryError)
ERROR_PREFIX = "Error: "


class TextParameter(luigi.Parameter):
    """A flag kept as text. We parse it later, where a bad value can get a plain message."""

    def __init__(self, help: str, default: str = "") -> None:
        super().__init__(default=default, description=help.replace("%", "%%"), positional=False)
        self.help, self.default_text = help, default

    def normalize(self, value: object) -> str:
        return as_flag_text(value)

    def _warn_on_wrong_param_type(self, param_name: str, param_value: object) -> None:
        """Any type will do, as `normalize` makes it text."""


class SwitchParameter(luigi.BoolParameter):
    """A flag without a value."""

    def __init__(self, help: str) -> None:
        super().__init__(description=help, positional=False)
        self.help, self.default_text = help, ""


class Task(luigi.Task):
    # Where `pipelines.run` collects failures to raise them. Otherwise the first one is printed.
    caught: ClassVar[list[BaseException] | None] = None
    _failure_told = mmap.mmap(-1, 1)  # shared with forked workers, which may all meet the same fault
    failed = mmap.mmap(-1, 1)  # likewise shared: whether any task of this process has failed
    quiet = False  # on a cluster's worker, whose terminal is not the user's

    def track(self, steps: Sequence[Step], label: str) -> Iterator[Step]:
        """Show progress on the terminal, and in luigid's page."""
        told = -1
        for done, step in enumerate(steps if self.quiet else show_progress(steps, label)):
            percent = 100 * done // len(steps)
            if percent > told:
                told = percent
                self._tell_scheduler(percent, f"{label}: {done:,} of {len(steps):,}")
            yield step
        self._tell_scheduler(100, f"{label}: done")

    def _tell_scheduler(self, percent: int, message: str) -> None:
        if getattr(self, "set_progress_percentage", None):
            self.set_progress_percentage(percent)
            self.set_status_message(message)

    def on_failure(self, exception: BaseException) -> str:
        Task.failed[0] = 1
        if Task.caught is not None:
            Task.caught.append(exception)
        if not isinstance(exception, EXPECTED_FAILURES):
            return super().on_failure(exception)  # a fault of ours: Luigi shows the traceback
        message = describe_failure(exception)
        tell_failure(message)
        return message


class NamedTask(Task):
    """A task that users name."""

    succeeded = mmap.mmap(-1, 1)  # shared with forked workers: whether the one that was named is done

    @classmethod
    def add_parameter(cls, name: str, parameter: TextParameter) -> None:
        """As if the class's body had declared it."""
        setattr(cls, name, parameter)
        if hasattr(parameter, "__set_name__"):  # from Luigi 3.8
            parameter.__set_name__(cls, name)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Relative paths mean other places in another folder, and luigid knows tasks by their ids alone.
        self.task_id += "_" + content_key(str(Path.cwd()))[:6]


def describe_failure(exception: BaseException) -> str:
    if isinstance(exception, OSError) and exception.filename:
        return f"{exception.filename}: {exception.strerror}."
    return "There is not enough memory for this run." if isinstance(exception, MemoryError) else str(exception)


def tell_failure(message: str) -> None:
    if Task.caught is None and not Task._failure_told[0]:
        Task._failure_told[0] = 1
        print(ERROR_PREFIX + message, file=sys.stderr, flush=True)


@Task.event_handler(luigi.Event.PROCESS_FAILURE)
def _tell_of_death(task: Task, explanation: str) -> None:
    Task.failed[0] = 1
    tell_failure(f"The process running {task.task_family} died, perhaps for lack of memory. Run again to resume.")


@Task.event_handler(luigi.Event.BROKEN_TASK)
def _note_breakage(task: Task, error: BaseException) -> None:
    Task.failed[0] = 1


@NamedTask.event_handler(luigi.Event.SUCCESS)
@NamedTask.event_handler(luigi.Event.DEPENDENCY_PRESENT)
def _note_success(task: NamedTask) -> None:
    NamedTask.succeeded[0] = 1
