"""The report page: the verdict, the application's sections, then what was skipped."""

from collections.abc import Mapping, Sequence
from typing import Any

import jinja2

from pipelines.reporting.parts import Section, Table, data_url
from pipelines.reporting.verdict import judge


def render_page(title: str, source: str, metrics: Mapping[str, Any], sections: Sequence[Section]) -> str:
    """Return one page that needs no other file, and runs no script."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pipelines.reporting"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["data_url"] = data_url
    skipped = [(entry["item"], entry["reason"]) for entry in metrics["skipped"]]
    if skipped:
        table = Table(("Item", "Why"), skipped, numeric=False)
        sections = [*sections, Section("Skipped items", f"{len(skipped):,} could not be used.", [table])]
    return environment.get_template("report.html").render(
        title=title, source=source, verdict=judge(metrics), counts=metrics["counts"], sections=sections
    )
