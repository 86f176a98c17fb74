"""Cluster a table's rows the way that a few must-link and cannot-link pairs, or a few labels, suggest."""

from typing import TYPE_CHECKING, Any

from pipelines.clustering._reading import read_guided_table
from pipelines.datasets.dataset import Dataset
from pipelines.io.sources import Sources
from pipelines.media.describe import TABLE
from pipelines.study.candidates import Candidate, Setup, has_scores, list_candidates
from pipelines.study.settings import Settings, parse_path, parse_whole
from pipelines.workflow.application import Application
from pipelines.workflow.base import Flag
from pipelines.workflow.command_line import serve_luigi_command
from pipelines.workflow.predict import Predict
from pipelines.workflow.table_task import TABLE_OPTIONS, TableTask, table_reader

if TYPE_CHECKING:
    from pipelines.study.splits import Split

__all__ = ["Clustering", "Predict"]

_LEARNED: dict[str, dict[str, Any]] = {
    "MMC": {"shrinkage": [0.3, 0.02]},
    "ITML": {"gamma": [0.1, 3.0]},
    "BDFL": {"shrinkage": 0.1},
    "MPCKMeans": {"shrinkage": [0.5, 0.1]},
}
_UNLEARNED = (Candidate("k-means", "baseline"), Candidate("Standardised k-means", "baseline"))
_COUNTS_TRIED = [2, 3, 4, 5, 6, 8, 10]


class _Application(Application):
    name, title, measure = "clustering", "Clustering", "ARI"
    experiment, model, report = "_experiment:ClusterExperiment", "_model:ClusterModel", "_report:ClusterReport"
    recipe, reading_options = TABLE, (*TABLE_OPTIONS, "pairs")

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        return read_guided_table(settings.data_path, settings.options["pairs"], table_reader(settings), sources)

    def split(self, settings: Settings, dataset: Dataset) -> "Split":
        from pipelines.study.splits import make_split

        return make_split(dataset, settings, stratified="classes" in dataset.counts)

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        count = settings.options["n_clusters"] or dataset.counts.get("classes")
        return list_candidates(
            settings,
            _LEARNED,
            _UNLEARNED,
            {"n_clusters": Setup([count] if count else _COUNTS_TRIED, 2)},
            suits=has_scores,
        )


class Clustering(TableTask):
    """MMC, ITML, BDFL and MPCK-means against k-means, scored on rows outside the constraints."""

    application = _Application()

    pairs = Flag(
        "Must-link and cannot-link pairs (left, right, link). Default: a pairs file in the folder, else labels."
    )
    n_clusters = Flag(
        "How many clusters. Default: as many as there are labels; without labels, chosen on validation pairs."
    )

    def options(self) -> dict[str, Any]:
        count = parse_whole("--n-clusters", self.n_clusters, 2) if self.n_clusters else None
        return super().options() | {"pairs": parse_path(self.pairs), "n_clusters": count}


serve_luigi_command(Clustering)
