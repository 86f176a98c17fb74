"""The sections of the ranking report."""

from typing import Any

import numpy as np

from pipelines.ranking._experiment import RankingExperiment
from pipelines.reporting.charts import COLOURS, drawing
from pipelines.reporting.parts import Charts, Section
from pipelines.reporting.searches import SearchSections
from pipelines.study.nearest import large_gallery_notes


class RankingReport(SearchSections[RankingExperiment]):
    def sections(self) -> list[Section]:
        has_mlr = "MLR" in self.metrics["results"]
        loss = f"MLR was trained for {self.metrics['parameters']['MLR']['loss']}." if has_mlr else ""
        sections = [self.search_results(loss), Section("Curves", parts=[Charts([self.precision_recall()])])]
        if has_mlr and (fitted := self.first_fit("MLR")):
            sections.append(_cutting_planes(fitted[0].space.metric))
        lines = ["Standardised divides each column by its deviation. Items at one distance share their ranks' credit."]
        return [
            *sections,
            self.sample_queries(self._show),
            self.protocol([*lines, *large_gallery_notes(len(self.experiment.ids))]),
        ]

    def _show(self, row: int) -> str:
        item = self.experiment.dataset.items[row]
        values = ", ".join(f"{value:.4g}" for value in self.experiment.vectors[row, :4])
        return f"class {item.label}" if isinstance(item.label, str) else f"{values}, ..."


def _cutting_planes(metric: Any) -> Section:
    rounds = np.arange(1, len(metric.gap_history_) + 1)
    gaps = np.maximum(metric.gap_history_ / np.maximum(np.abs(metric.objective_history_), 1e-12), metric.tol / 100)
    caption = (
        "The gap: how much the planes so far say that the objective could still fall. MLR stops at the dotted line."
    )
    with drawing(caption, "Round", "Gap, as a share of the objective") as (axes, gap):
        axes.semilogy(rounds, gaps, color=COLOURS[0], marker=".")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
        axes.locator_params("x", integer=True)
        axes.axhline(metric.tol, color="k", linestyle=":")
    with drawing("The working set: how many planes hold the solution in place.", "Round", "Planes") as (axes, planes):
        axes.step(rounds, metric.working_set_history_, color=COLOURS[0], where="mid", marker=".")
        axes.locator_params(integer=True)
    text = (
        "Each round finds the rankings that the current metric gets most wrong, and adds them as one constraint, a "
        f"cutting plane. In the first fold MLR took {len(rounds)} rounds"
        + ("." if metric.converged_ else ", and stopped before the gap had closed.")
    )
    return Section("Cutting planes", text, [Charts([gap, planes])])
