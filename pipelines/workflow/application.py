"""An application is a declaration: a medium, a problem, and the methods to compare."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeAlias, TypeVar

from pipelines.datasets.dataset import Item
from pipelines.evaluation.candidates import MethodChoice
from pipelines.evaluation.problem import AnyProblem
from pipelines.media.medium import Medium
from pipelines.options import parsers
from pipelines.options.flags import Command, Flag
from pipelines.options.settings import Settings
from pipelines.reporting.parts import Section
from pipelines.reporting.report import Report
from pipelines.reporting.sections import plain_report

if TYPE_CHECKING:
    import pandas as pd

Kind = TypeVar("Kind", bound=AnyProblem)


class Export(NamedTuple):
    """A flag of Predict that names a path, and what writes the answers there. It returns lines for the terminal."""

    flag: str
    help: str
    write: Callable[["pd.DataFrame", Sequence[Item], Path], list[str]]


@dataclass(frozen=True, kw_only=True)
class Application(Generic[Kind]):
    """Its flags are those of `settings`, `medium`, `problem` and `methods`, which hold their values in a run."""

    name: str  # its module's
    title: str
    medium: Medium
    problem: Kind
    methods: MethodChoice
    report: Callable[[Report[Kind]], list[Section]] = plain_report  # the sections that follow the verdict
    exports: Sequence[Export] = ()
    settings: Settings = field(default_factory=Settings)

    @property
    def sample(self) -> Path:
        """The bundled sample: inside the package when installed, under data/ in a checkout."""
        package = Path(__file__).parents[1]
        installed = package / "_samples"
        return (installed if installed.is_dir() else package.parent / "data" / "samples") / self.name

    @property
    def purpose(self) -> str:
        """One sentence for the head of its report: its module's docstring."""
        return import_module(f"pipelines.{self.name}").__doc__ or ""

    def own_flags(self) -> dict[str, Flag]:
        return self.methods.flags() | self.problem.flags() | self.medium.flags()

    def predict_flags(self) -> dict[str, Flag]:
        exports = {one.flag: Flag(one.help, parsers.path, "", (Command.PREDICT,)) for one in self.exports}
        return self.medium.flags(Command.PREDICT) | exports

    def values(self) -> dict[str, object]:
        return self.settings.values() | self.medium.values() | self.problem.values() | self.methods.values()

    def with_texts(self, texts: Mapping[str, str]) -> Self:
        """With its flags parsed from a command line's."""
        parts = (self.settings, self.medium, self.problem, self.methods)
        return self.with_values(
            {name: value for part in parts for name, value in part.with_texts(texts).values().items()}
        )

    def with_values(self, values: Mapping[str, object]) -> Self:
        return replace(
            self,
            settings=self.settings.with_values(values),
            medium=self.medium.with_values(values),
            problem=self.problem.with_values(values),
            methods=self.methods.with_values(values),
        )


AnyApplication: TypeAlias = Application[Any]
