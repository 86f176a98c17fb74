"""The report on clustering."""

import numpy as np

from pipelines.encoders.heads import standardising
from pipelines.problems.clustering import GuidedClustering, with_unknown_rows
from pipelines.problems.clustering.agreement import FEWEST_TO_SCORE_ALONE
from pipelines.reporting.charts import method_curves
from pipelines.reporting.parts import Chart, Charts, Section
from pipelines.reporting.plots import class_map
from pipelines.reporting.report import Report
from pipelines.reporting.sections import protocol, results_section

_COLUMNS = {"ARI": "ARI", "Pair precision": "pair_precision", "Pair recall": "pair_recall"}


def cluster_report(report: Report[GuidedClustering]) -> list[Section]:
    truth = "labels" if report.examples.classes else "held-out pairs"
    text = (
        f"ARI, the adjusted Rand index, is 1 when the clusters agree with the {truth} and 0 by chance. It is "
        "measured on rows that no training constraint mentions. "
        "Pair precision is the share of pairs put together that belong together; pair recall the reverse."
    )
    curve = method_curves(
        report.metrics["curve"]["values"],
        report.metrics["curve"]["results"],
        report.metrics["roles"],
        x_label="Number of constraints",
        y_label="ARI",
        caption="ARI by the number of pairs learned from, over the first folds. A gap means too few to fit.",
        logarithmic=True,
    )
    return [
        results_section(report, text, _COLUMNS),
        Section("More constraints", parts=[Charts([curve])]),
        Section("The clusters", parts=[Charts([_map(report, name) for name in report.before_and_after.values()])]),
        _protocol(report),
    ]


def _map(report: Report[GuidedClustering], method: str) -> Chart:
    examples, space, clusters = report.examples, report.spaces[method], report.results(method).clusters[0]
    trained = with_unknown_rows(examples.subset(report.first_fold.train)).rows
    X = space.preprocess(examples.vectors)
    points = space.project(X) if space.embeds else standardising(X).apply(X)
    names = [f"cluster {cluster + 1}" for cluster in range(clusters.max() + 1)]
    return class_map(points, clusters, ~np.isin(np.arange(len(X)), trained), names, method)


def _protocol(report: Report[GuidedClustering]) -> Section:
    if report.examples.dataset.links:
        source = "The given pairs are the constraints, and any labels only choose and judge."
    else:
        source = "The constraints are pairs drawn from the training rows' labels."
    if report.examples.classes:
        scoring = (
            f"With fewer than {FEWEST_TO_SCORE_ALONE} held-out rows in a fold, their pairs with labelled training "
            "rows count too."
        )
    else:
        scoring = (
            "Without labels the index is computed on the held-out rows' own pairs, so it depends on how those "
            "were picked."
        )
    forming = (
        "Clusters are formed from the training rows and those of which nothing is known. Held-out rows then "
        "join the nearest. Every distance gets the same k-means; MPCK-means has its own."
    )
    return protocol(report, source, forming, scoring)
