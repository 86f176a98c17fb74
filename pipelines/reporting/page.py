"""The report page: the verdict, the application's sections, then what was skipped."""

from collections.abc import Mapping, Sequence
from typing import Any

import jinja2

from pipelines.reporting.parts import Section, Table, data_url
from pipelines.reporting.verdict import MEASURES, OUTCOMES, figure, gain_figures, judge


def render_page(application: Any, source: str, metrics: Mapping[str, Any], sections: Sequence[Section]) -> str:
    """Return one page that needs no other file, and runs no script."""
    skipped = [(entry["item"], entry["reason"]) for entry in metrics["skipped"]]
    if skipped:
        table = Table(("Item", "Why"), skipped, numeric=False)
        sections = [*sections, Section("Skipped items", f"{len(skipped):,} could not be used.", [table])]
    about = {"title": application.title, "purpose": application.purpose, "measure": MEASURES[metrics["measure"]]}
    return _render(
        "report.html", **about, source=source, verdict=judge(metrics), counts=metrics["counts"], sections=sections
    )


def render_index(runs: Sequence[tuple[Any, Mapping[str, Any] | str]]) -> str:
    """A card for each application, from its metrics or from the reason why it has none."""
    cards = [
        {"name": application.name, "title": application.title, "purpose": application.purpose, **_card(found)}
        for application, found in runs
    ]
    return _render("index.html", title="Metric learning, application by application", cards=cards)


def _card(metrics: Mapping[str, Any] | str) -> dict[str, Any]:
    if isinstance(metrics, str):
        return {"kind": "failed", "outcome": "Failed", "reason": metrics}
    scores = [
        (metrics[side], figure(metrics["results"][metrics[side]][metrics["measure"]]))
        for side in ("method", "baseline")
    ]
    kind, measure = (
        judge(metrics).kind,
        metrics["measure"] + ", where lower is better" * (not metrics["higher_is_better"]),
    )
    return {
        "kind": kind,
        "outcome": OUTCOMES[kind],
        "measure": measure,
        "scores": scores,
        "gain": gain_figures(metrics["gain"]),
        "deployed": metrics["deployed"],
    }


def _render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pipelines.reporting"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["data_url"] = data_url
    return environment.get_template(template).render(**values)
