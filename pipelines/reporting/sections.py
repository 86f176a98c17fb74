"""The sections that every report has. Each problem's own are in its folder."""

import json
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pipelines.model.nearest import LARGE_GALLERY, WANTED_RECALL
from pipelines.reporting.parts import Bullets, Chart, Section, Table
from pipelines.reporting.plots import class_map
from pipelines.reporting.report import Report
from pipelines.training.intervals import widening
from pipelines.training.metrics import Metrics, figure
from pipelines.training.problem import AnyProblem

_ROLE_NAMES = {"learned": "learned", "baseline": "unlearned", "reference": "reference"}


def plain_report(report: Report[AnyProblem]) -> list[Section]:
    """Every measure, and the protocol."""
    measures = {name[0].upper() + name[1:]: name for name in report.metrics["results"][report.method]}
    return [results_section(report, "The figures on held-out items.", measures), protocol(report)]


def figures_table(report: Report[AnyProblem], columns: Mapping[str, str]) -> Table:
    """Return a row for each method that has any of the measures. `columns` maps headings to them."""
    rows = [
        [method, *(figure(figures[measure]) if measure in figures else "–" for measure in columns.values())]
        for method, figures in report.metrics["results"].items()
        if figures.keys() & columns.values()
    ]
    return Table(("Method", *columns), rows, marked=list(report.before_and_after.values()))


def results_section(report: Report[AnyProblem], text: str, columns: Mapping[str, str]) -> Section:
    """`figures_table`, with what is known of each method besides."""
    metrics, table = report.metrics, figures_table(report, columns)
    table.columns = (*table.columns, "On validation", "Fit time (s)", "Kind")
    table.rows = [
        [
            method,
            *figures,
            figure(metrics["validation"][method]),
            f"{metrics['fit_seconds'][method]:.2f}",
            _ROLE_NAMES[metrics["roles"][method]],
        ]
        for method, *figures in table.rows
    ]
    return Section("Results", text, [table])


def class_maps(report: Report[AnyProblem], methods: Sequence[str]) -> list[Chart]:
    """Every item by its class, under each method's fit in the first fold."""
    examples = report.examples
    held_out = ~np.isin(np.arange(len(examples.items)), report.first_fold.train)
    return [
        class_map(report.spaces[method].embed(examples.vectors), examples.codes, held_out, examples.classes, method)
        for method in methods
    ]


def large_gallery_lines(report: Report[AnyProblem]) -> list[str]:
    """Explain large galleries, in the protocol of a predictor that may search by hashing."""
    if len(report.examples.items) < LARGE_GALLERY:
        return []
    return [
        f"A gallery of {LARGE_GALLERY:,} items or more is searched through an approximate index, by hashing, wherever "
        f"that finds {WANTED_RECALL:.0%} of the true neighbours among a tenth of the items."
    ]


def protocol(report: Report[AnyProblem], *own_lines: str) -> Section:
    """Explain how the figures were obtained, with the application's own steps among the shared ones."""
    metrics = report.metrics
    counts, recipe = metrics["counts"], metrics["features"]
    features = "your own embeddings" if recipe["name"] == "embeddings" else recipe["name"]
    if "backbone" in recipe:
        features += f", from {recipe['backbone']} at revision {recipe['revision']}"
    factor = widening(report.problem.measure, report.experiment.split)
    widened = f"They are widened {factor:.2f} times, as test items are each other's neighbours. " if factor > 1 else ""
    lines = [
        *metrics["notes"],
        f"Features: {features}.",
        *metrics["split"],
        *own_lines,
        "Whatever is fitted sees training items only. Parameters and methods are chosen on validation items "
        "drawn from them.",
        *_choices(metrics),
        f"Intervals come from a paired bootstrap over the {counts['tested_groups']:,} independent groups among the "
        f"{counts['tested']:,} test items. {widened}The seed is {metrics['seed']}.",
        f"After evaluation the saved model was refitted on all {counts['items']:,} items.",
    ]
    return Section("Protocol", parts=[Bullets(lines)])


def _choices(metrics: Metrics) -> Iterator[str]:
    """Yield each method's parameters, with the values that were tried."""
    for method, parameters in metrics["parameters"].items():
        searched = [{**one["params"], **one["setup"]} for one in metrics["searched"] if one["method"] == method]
        choices = []
        for name, value in {**parameters, **metrics["setups"][method]}.items():
            tried = list(dict.fromkeys(json.dumps(one[name]) for one in searched))
            among = f" (of {', '.join(tried)})" if len(tried) > 1 else ""
            choices.append(f"{name} {json.dumps(value)}{among}")
        if choices:
            yield f"{method}: {'; '.join(choices)}."
