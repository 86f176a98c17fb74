"""The curve of a measure against the share of the gallery that hashing searches."""

from collections.abc import Mapping

import numpy as np

from pipelines.evaluation.problem import AnyProblem
from pipelines.evaluation.results import mean_scores
from pipelines.problems.hashing import SHARES
from pipelines.reporting.charts import method_curves
from pipelines.reporting.parts import Chart
from pipelines.reporting.report import Report

HASHING = (
    "Hashing files each item under the signs of random projections of its embedding, and compares a query only with "
    "the items filed near it. Under a learned metric the hash functions are learned too."
)


def hashing_curve(
    report: Report[AnyProblem], searched: np.ndarray, figures: Mapping[str, np.ndarray], measure: str
) -> Chart:
    """`searched` and each method's `figures` are (queries, searches)."""
    percentages = np.round(100 * searched.mean(axis=0)[: len(SHARES)])
    # A small gallery cannot be searched more sparingly than the neighbours asked for.
    shown = np.unique(percentages, return_index=True)[1]
    return method_curves(
        np.maximum(percentages[shown], 1).tolist(),
        {method: mean_scores(own)[shown] for method, own in figures.items() if own.size},
        report.metrics["roles"],
        x_label="Share of the gallery searched (%)",
        y_label=measure,
        caption=f"{measure} on held-out images, by how much of the gallery is searched. 100% is exact search.",
        logarithmic=True,
    )
