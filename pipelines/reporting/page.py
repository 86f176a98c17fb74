"""The report page: the verdict, the application's sections, then what was skipped. And the suite's index."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipelines.reporting.parts import Section, Table, data_url
from pipelines.training.metrics import Metrics, figure
from pipelines.training.results import Measure
from pipelines.training.verdict import OUTCOMES, gain_figures, judge, next_command, review_line


@dataclass(frozen=True)
class Heading:
    name: str
    title: str
    purpose: str


def render_page(heading: Heading, measure: Measure, source: str, metrics: Metrics, sections: Sequence[Section]) -> str:
    """Return one page that needs no other file, and runs no script."""
    skipped = [(entry["item"], entry["reason"]) for entry in metrics["skipped"]]
    if skipped:
        table = Table(("Item", "Why"), skipped, numeric=False)
        sections = [*sections, Section("Skipped items", f"{len(skipped):,} could not be used.", [table])]
    return render(
        "report.html",
        title=heading.title,
        purpose=heading.purpose,
        measure=measure.explanation,
        source=source,
        verdict=judge(metrics),
        next_command=next_command(metrics, "model"),
        review=review_line(metrics) if "suggested_for" in metrics["counts"] else "",
        counts=metrics["counts"],
        ladder=metrics.get("ladder", []),
        sections=sections,
    )


def render_index(runs: Sequence[tuple[Heading, Metrics | str]]) -> str:
    """Render a card for each application, from its metrics or from the reason why it has none."""
    cards = [vars(heading) | _card(heading.name, found) for heading, found in runs]
    return render("index.html", title="Metric learning, application by application", cards=cards)


def _card(folder: str, metrics: Metrics | str) -> dict[str, object]:
    if isinstance(metrics, str):
        return {"kind": "failed", "outcome": "Failed", "reason": metrics}
    measure, verdict = metrics["measure"], judge(metrics)
    return {
        "kind": verdict.kind,
        "job": verdict.job,
        "warning": verdict.warning,
        "outcome": OUTCOMES[verdict.kind],
        "measure": measure if metrics["higher_is_better"] else f"{measure}, where lower is better",
        "scores": [
            (name, figure(metrics["results"][name][measure])) for name in (metrics["method"], metrics["baseline"])
        ],
        "gain": gain_figures(metrics["gain"]),
        "deployed": metrics["deployed"],
        "next_command": next_command(metrics, f"{folder}/model"),
    }


def render(template: str, **values: object) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pipelines.reporting"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"data_url": data_url, "figure": figure, "gain": gain_figures}
    return environment.get_template(template).render(**values)
