"""An application is a declaration: what to train, and how to tell the user about it."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pipelines.datasets.dataset import Item
from pipelines.io.text import printable
from pipelines.options import parsers
from pipelines.options.flags import Command, Flag
from pipelines.reporting.page import Heading, render_page
from pipelines.reporting.parts import Section
from pipelines.reporting.report import Report
from pipelines.reporting.sections import plain_report
from pipelines.reporting.suggestions import suggestions_section
from pipelines.reporting.unmeasured import RunUnmeasured, run_unmeasured
from pipelines.training.candidates import MethodChoice
from pipelines.training.metrics import Metrics
from pipelines.training.plan import Plan
from pipelines.training.problem import AnyProblem

if TYPE_CHECKING:
    import pandas as pd


class Export(NamedTuple):
    """A flag of Predict that names a path, and what writes the answers there. It returns lines for the terminal."""

    flag: str
    help: str
    write: Callable[["pd.DataFrame", Sequence[Item], Path], list[str]]


class Variant(NamedTuple):
    """What takes the place of an application's own parts, when the data has another kind of labels."""

    problem: AnyProblem
    methods: MethodChoice
    report: Callable[[Report[Any]], list[Section]] = plain_report
    unmeasured: RunUnmeasured = run_unmeasured


@dataclass(frozen=True, kw_only=True)
class Application(Plan):
    """`name` is that of its module. Its flags are those of its parts."""

    title: str = ""
    purpose: str = ""  # one sentence for the head of its report. Default: its module's docstring
    report: Callable[[Report[Any]], list[Section]] = plain_report  # the sections that follow the verdict
    unmeasured: RunUnmeasured = run_unmeasured  # what it does with too few labels for any figure
    exports: Sequence[Export] = ()
    variants: Mapping[str, Variant] = field(default_factory=dict)  # by the schema's `label_kind`

    def for_labels(self, kind: str) -> Self:
        if kind not in self.variants:
            return self
        return replace(self, **self.variants[kind]._asdict()).with_values(self.values())

    @property
    def sample(self) -> Path:
        """The bundled sample: inside the package when installed, under data/ in a checkout."""
        package = Path(__file__).parents[1]
        installed = package / "_samples"
        return (installed if installed.is_dir() else package.parent / "data" / "samples") / self.name

    @property
    def heading(self) -> Heading:
        return Heading(self.name, self.title or self.name, self.purpose)

    def predict_flags(self) -> dict[str, Flag]:
        exports = {one.flag: Flag(one.help, parsers.path, "", (Command.PREDICT,)) for one in self.exports}
        return self.flags(Command.PREDICT) | exports

    def report_texts(self, report: Report[Any]) -> dict[str, str]:
        """Return report.html and metrics.json."""
        metrics = report.metrics
        sections = (self.report if metrics["method"] != metrics["baseline"] else plain_report)(report)
        if "suggestions" in metrics:
            sections.insert(1, suggestions_section(metrics, self.medium.items))
        return self.texts_of(metrics, sections, report.evaluation.findings)

    def texts_of(self, metrics: Metrics, sections: Sequence[Section], findings: Mapping[str, object]) -> dict[str, str]:
        source = "the bundled sample" if self.runs_on_sample else printable(self.settings.data_path.name)
        return {
            "report.html": render_page(self.heading, self.problem.measure, source, metrics, sections),
            "metrics.json": json.dumps({**metrics, **findings}, indent=1, allow_nan=False) + "\n",
        }

    @property
    def runs_on_sample(self) -> bool:
        return self.settings.data_path.is_relative_to(self.sample)
