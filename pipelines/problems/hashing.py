"""Searching a gallery by hashing, at several efforts, to see what that costs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.model.nearest import Neighbors, hashed_neighbors
from pipelines.model.predictor import Predictor
from pipelines.options import parsers
from pipelines.options.flags import Options, flag
from pipelines.reporting.charts import method_curves
from pipelines.reporting.parts import Chart
from pipelines.reporting.report import Report
from pipelines.training.problem import AnyProblem
from pipelines.training.results import mean_scores

# Results of hashing have a column for each of these shares of the gallery, and then one for --search-share.
SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
EXACT, CHOSEN = len(SHARES) - 1, len(SHARES)


HASHING = (
    "Hashing files each item under the signs of random projections of its embedding, and compares a query only with "
    "the items filed near it. Under a learned metric the hash functions are learned too."
)


class HashedSearches(NamedTuple):
    neighbors: list[Neighbors]
    searched: np.ndarray  # (queries, searches): the share of the gallery that was compared


@dataclass(frozen=True, kw_only=True)
class Hashing(Options):
    search_share: float = flag(
        "The share of the gallery that the hashed search of the results may compare.",
        parsers.number(1e-6, 1),
        default="0.1",
    )

    def search_by_hashing(self, predictor: Predictor, test: Subset, k: int) -> HashedSearches:
        queries, shares = predictor.space.embed(test.vectors), (*SHARES, self.search_share)
        searches = list(hashed_neighbors(predictor.gallery.points, queries, k, shares, test.examples.seed))
        searched = np.tile([share for _, share in searches], (len(test), 1))
        return HashedSearches([neighbors for neighbors, _ in searches], searched)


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
