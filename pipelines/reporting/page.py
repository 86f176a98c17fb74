"""The report page: the verdict, the application's sections, then the protocol."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2

from pipelines.reporting.parts import Bullets, Section, Table, data_url
from pipelines.reporting.verdict import judge

_ROLE_NAMES = {"learned": "learned", "baseline": "unlearned", "reference": "reference"}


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


def results_table(metrics: Mapping[str, Any], columns: Mapping[str, str]) -> Table:
    """Each method's held-out figures. `columns` maps headings to measures."""
    rows = []
    for method, figures in metrics["results"].items():
        shown = [figures[name] for name in columns.values()]
        cells = [f"{value:,}" if isinstance(value, int) else f"{value:.3f}" for value in shown]
        kind = _ROLE_NAMES[metrics["roles"][method]]
        rows.append(
            [
                method,
                *cells,
                f"{metrics['validation'][method]:.3f}",
                f"{metrics['fit_seconds'][method]:.2f}",
                kind,
            ]
        )
    headings = ("Method", *columns, f"Validation {metrics['measure']}", "Fit time (s)", "Kind")
    return Table(headings, rows, marked=(metrics["method"], metrics["baseline"]))


def protocol_section(metrics: Mapping[str, Any], own_lines: Sequence[str]) -> Section:
    """How the figures were obtained, with the application's own steps among the shared ones."""
    counts, recipe = metrics["counts"], metrics["features"]
    features = "your own embeddings" if recipe["name"] == "embeddings" else recipe["name"]
    if "backbone" in recipe:
        features += f", from {recipe['backbone']} at revision {recipe['revision']}"
    lines = [
        *metrics["notes"],
        f"Features: {features}.",
        *metrics["split"],
        *own_lines,
        "Whatever is fitted sees training items only. Parameters and methods are chosen on validation items "
        "drawn from them.",
        *_searches(metrics),
        f"The interval comes from a paired bootstrap over the {counts['tested_groups']:,} independent groups "
        f"among the {counts['tested']:,} test items. The seed is {metrics['seed']}.",
        f"After evaluation the saved model was refitted on all {counts['items']:,} items.",
    ]
    return Section("Protocol", parts=[Bullets(lines)])


def _searches(metrics: Mapping[str, Any]) -> list[str]:
    tried: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for candidate in metrics["searched"]:
        for name, value in candidate["params"].items():
            tried[candidate["method"]][name][json.dumps(value)] = None
    lines = []
    for method, chosen in metrics["parameters"].items():
        settings = [
            f"{name} {json.dumps(value)}" + (f" (of {', '.join(tried[method][name])})" * (len(tried[method][name]) > 1))
            for name, value in chosen.items()
        ]
        if settings:
            lines.append(f"{method}: {'; '.join(settings)}.")
    return lines
