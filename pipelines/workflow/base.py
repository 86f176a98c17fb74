"""What all our tasks share: flags, progress, and failures told in plain words."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import luigi

from pipelines._progress import Step, show_progress
from pipelines.io.keys import content_key
from pipelines.options.flags import as_flag_text
from pipelines.workflow import terminal
from pipelines.workflow.upstream import split_off_tasks

HIDDEN = luigi.parameter.ParameterVisibility.HIDDEN


class TextParameter(luigi.Parameter):
    """A flag kept as text. We parse it later, where a bad value can get a plain message."""

    def __init__(self, help: str, default: str = "") -> None:
        super().__init__(default=default, description=help.replace("%", "%%"), positional=False)
        self.help, self.default_text = help, default

    def normalize(self, value: object) -> str:
        return as_flag_text(value)

    def _warn_on_wrong_param_type(self, param_name: str, param_value: object) -> None:
        """Accept any type, since `normalize` makes it text."""


class SwitchParameter(luigi.BoolParameter):
    """A flag without a value."""

    def __init__(self, help: str) -> None:
        super().__init__(description=help, positional=False)
        self.help, self.default_text = help, ""


class Task(luigi.Task):
    # Where `pipelines.run` collects failures to raise them. Otherwise the first one is printed.
    caught: ClassVar[list[BaseException] | None] = None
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
        terminal.failed.set()
        expected = terminal.as_expected(exception)
        if Task.caught is not None:
            Task.caught.append(expected or exception)
        if expected is None:
            return super().on_failure(exception)  # Luigi shows the traceback
        return _tell(terminal.describe_failure(expected))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker that was not forked gets its task this way, and nothing else of what the command set up."""
        self.__dict__.update(state)
        if terminal.is_our_command():
            terminal.hide_expected_tracebacks()
            terminal.prepare_streams()
            terminal.end_silently_on_interrupt()


class NamedTask(Task):
    """A task that users name. Any of its paths may be given as the task that writes it."""

    upstream = luigi.Parameter(default="", positional=False, visibility=HIDDEN)
    own_tasks: ClassVar[Sequence[type["NamedTask"]]] = ()  # what its module offers besides Predict, Search and Score
    workers: int | None = None  # `pipelines.run` sets it; on the command line it is Luigi's own flag

    @classmethod
    def flags(cls) -> dict[str, Any]:
        """Return the parameters that are for users."""
        return {name: parameter for name, parameter in cls.get_params() if name != "upstream"}

    @classmethod
    def get_param_values(cls, params: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        return super().get_param_values(params, args, split_off_tasks(kwargs))

    @classmethod
    def add_parameter(cls, name: str, parameter: TextParameter | SwitchParameter) -> None:
        """Add a parameter as if the class's body had declared it."""
        setattr(cls, name, parameter)
        parameter.__set_name__(cls, name)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Relative paths mean other places in another folder, and luigid knows tasks by their ids alone.
        self.task_id += "_" + content_key(str(Path.cwd()), self.upstream)[:6]

    @property
    def n_workers(self) -> int:
        return self.workers or luigi.interface.core().workers

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"workers": self.n_workers}  # a worker that was not forked has no command line


def _tell(message: str) -> str:
    if Task.caught is None:
        terminal.tell_failure(message)
    return message


@Task.event_handler(luigi.Event.PROCESS_FAILURE)
def _tell_of_death(task: Task, explanation: str) -> None:
    terminal.failed.set()
    _tell(f"The process running {task.task_family} died, perhaps for lack of memory. Run again to resume.")


@Task.event_handler(luigi.Event.BROKEN_TASK)
def _note_breakage(task: Task, error: BaseException) -> None:
    terminal.failed.set()


@NamedTask.event_handler(luigi.Event.SUCCESS)
@NamedTask.event_handler(luigi.Event.DEPENDENCY_PRESENT)
def _note_success(task: NamedTask) -> None:
    terminal.succeeded.set()
