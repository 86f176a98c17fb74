"""How far the suggested labels can be trusted, in every report that has a review."""

from pipelines.reporting.charts import COLOURS, drawing
from pipelines.reporting.parts import Charts, Section
from pipelines.reporting.plots import calibration_plot
from pipelines.training.metrics import Metrics


def suggestions_section(metrics: Metrics, items: str) -> Section:
    figures = metrics["suggestions"]
    best = figures["recommended"]
    text = (
        f"Each suggested label comes with the probability that it is right. We recommend a threshold of "
        f"{best['threshold']:.2f}: on held-out {items}, {best['precision']:.0%} of the suggestions that reach it were "
        f"right, and {best['coverage']:.0%} of the {items} got one. That holds for unlabelled {items} as far as they "
        "are like the labelled ones."
    )
    if "rarest" in figures:
        name, share = figures["rarest"]
        text += f" At that threshold the rarest class, {name}, is suggested for {share:.0%} of its {items}."
    caption = "A higher threshold gives fewer suggestions, and more of them are right."
    with drawing(caption, f"Coverage: share of {items} with a suggestion", "Precision") as (axes, chart):
        coverages, precisions = zip(*((one["coverage"], one["precision"]) for one in figures["curve"]), strict=True)
        axes.plot(coverages, precisions, color=COLOURS[0], marker=".")
        point = best["coverage"], best["precision"]
        axes.plot(*point, color=COLOURS[1], marker="o", linestyle="", label=f"Threshold {best['threshold']:.2f}")
        axes.set(xlim=(0, 1.03), ylim=(0, 1.03))
        axes.legend(loc="lower left", frameon=False)
    charts = Charts([chart, calibration_plot(figures["reliability"], "a suggestion", figures["band_sizes"])])
    return Section("Suggested labels", text, [charts])
