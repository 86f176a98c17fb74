"""The report on ranking a table's rows."""

import numpy as np

from pipelines.model.space import Space
from pipelines.problems.retrieval import Retrieval
from pipelines.problems.retrieval.report import other_views, precision_recall, sample_queries, search_results
from pipelines.reporting.charts import COLOURS, drawing
from pipelines.reporting.parts import Charts, Section
from pipelines.reporting.report import Report
from pipelines.reporting.sections import large_gallery_lines, protocol


def ranking_report(report: Report[Retrieval]) -> list[Section]:
    curves = Section("Curves", parts=[Charts([precision_recall(report)])])
    if "MLR" in report.metrics["results"]:
        trained_for = f"MLR was trained for {report.metrics['parameters']['MLR']['loss']}."
        sections = [
            search_results(report, trained_for),
            other_views(report),
            curves,
            cutting_planes(report.spaces["MLR"]),
        ]
    else:
        sections = [search_results(report), other_views(report), curves]
    ties = "Standardised divides each column by its deviation. Items at one distance share their ranks' credit."
    return [*sections, sample_queries(report), protocol(report, ties, *large_gallery_lines(report))]


def cutting_planes(space: Space) -> Section:
    """Show how MLR's fit went."""
    mlr = space.learned
    rounds = np.arange(1, len(mlr.gap_history_) + 1)
    gaps = np.maximum(mlr.gap_history_ / np.maximum(np.abs(mlr.objective_history_), 1e-12), mlr.tol / 100)
    caption = (
        "The gap: how much the planes so far say that the objective could still fall. MLR stops at the dotted line."
    )
    with drawing(caption, "Round", "Gap, as a share of the objective") as (axes, gap):
        axes.semilogy(rounds, gaps, color=COLOURS[0], marker=".")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
        axes.locator_params("x", integer=True)
        axes.axhline(mlr.tol, color="k", linestyle=":")
    with drawing("The working set: how many planes hold the solution in place.", "Round", "Planes") as (axes, planes):
        axes.step(rounds, mlr.working_set_history_, color=COLOURS[0], where="mid", marker=".")
        axes.locator_params(integer=True)
    ending = "." if mlr.converged_ else ", and stopped before the gap had closed."
    text = (
        "Each round finds the rankings that the current metric gets most wrong, and adds them as one constraint, a "
        f"cutting plane. In the first fold MLR took {len(rounds)} rounds{ending}"
    )
    return Section("Cutting planes", text, [Charts([gap, planes])])
