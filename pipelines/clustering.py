"""Cluster a table's rows the way that a few must-link and cannot-link pairs, or a few labels, suggest."""

from dataclasses import dataclass, replace

from pipelines.datasets.dataset import Dataset
from pipelines.labels.links import Links
from pipelines.media.tables import Tables
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings
from pipelines.problems.baselines import EUCLIDEAN, STANDARDISED
from pipelines.problems.clustering import CLUSTERS, GuidedClustering
from pipelines.problems.clustering.report import cluster_report
from pipelines.training.candidates import MethodChoice, Methods, has_scores
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, Search, run_if_named

__all__ = ["Clustering", "Predict", "Score", "Search"]

_COUNTS_TRIED = [2, 3, 4, 5, 6, 8, 10]


@dataclass(frozen=True, kw_only=True)
class _Clusterers(MethodChoice):
    n_clusters: int | None = flag(
        "How many clusters. Default: as many as there are labels; without labels, chosen on validation pairs.",
        parsers.whole(2),
        default=None,
    )

    def for_data(self, settings: Settings, dataset: Dataset) -> Methods:
        count = self.n_clusters or dataset.counts.get("classes")
        return Methods(
            learned={
                "MMC": {"shrinkage": [0.3, 0.02]},
                "ITML": {"gamma": [0.1, 3.0]},
                "BDFL": {"shrinkage": 0.1},
                "MPCKMeans": {"shrinkage": [0.5, 0.1]},
            },
            unlearned=[replace(EUCLIDEAN, name="k-means"), replace(STANDARDISED, name="Standardised k-means")],
            setups={CLUSTERS: [count] if count else _COUNTS_TRIED},
            suits=has_scores,
        )


class Clustering(PipelineTask):
    """MMC, ITML, BDFL and MPCK-means against k-means, scored on rows outside the constraints."""

    application = Application(
        name="clustering",
        title="Clustering",
        medium=Tables(scores_by_label=False),  # any labels are there to judge the clusters by
        labels=Links(),
        problem=GuidedClustering(),
        methods=_Clusterers(),
        report=cluster_report,
    )


run_if_named(Clustering)
