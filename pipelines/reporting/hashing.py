"""The curve of a measure against the share of the gallery that hashing searches."""

import numpy as np

from pipelines.reporting.charts import method_curves
from pipelines.reporting.parts import Chart
from pipelines.study.evaluation import Evaluation
from pipelines.study.nearest import SHARES

HASHING = (
    "Hashing files each item under the signs of random projections of its embedding, and compares a query only with "
    "the items filed near it. Under a learned metric the hash functions are learned too."
)


def hashing_curve(evaluation: Evaluation, key: str, measure: str) -> Chart:
    """The outcomes hold `key` and "searched", with a column for each of SHARES first."""
    outcomes = {method: outcome for method, outcome in evaluation.outcomes.items() if key in outcome}
    searched = outcomes[evaluation.metrics["method"]]["searched"].mean(axis=0)[: len(SHARES)]
    # A small gallery cannot be searched more sparingly than the neighbours asked for.
    shown = np.unique(np.round(100 * searched), return_index=True)[1]
    return method_curves(
        np.maximum(np.round(100 * searched[shown]), 1).tolist(),
        {method: outcome[key].mean(axis=0)[shown] for method, outcome in outcomes.items()},
        evaluation.metrics["roles"],
        x_label="Share of the gallery searched (%)",
        y_label=measure,
        caption=f"{measure} on held-out images, by how much of the gallery is searched. 100% is exact search.",
        logarithmic=True,
    )
