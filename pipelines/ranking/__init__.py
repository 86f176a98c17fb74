"""Learn a distance under which sorting by closeness to a query puts the relevant items first."""

from typing import Any

from pipelines.datasets.dataset import Dataset
from pipelines.datasets.labels import settle_classes
from pipelines.datasets.listed import make_ids_distinct
from pipelines.datasets.qrels import find_qrels, judge_queries
from pipelines.io.sheets.files import choose_tables, open_sheet, table_files
from pipelines.io.sources import Sources
from pipelines.media.describe import TABLE
from pipelines.study.candidates import Candidate, has_scores, list_candidates
from pipelines.study.settings import Settings, parse_choice, parse_path
from pipelines.workflow.application import Application
from pipelines.workflow.base import Flag
from pipelines.workflow.command_line import serve_luigi_command
from pipelines.workflow.predict import Predict
from pipelines.workflow.table_task import TABLE_OPTIONS, TableTask, table_reader

__all__ = ["Predict", "Ranking"]

_UNLEARNED = (Candidate("Euclidean", "baseline"), Candidate("Standardised", "baseline"))


class _Application(Application):
    name, title, measure = "ranking", "Ranking", "MAP"
    experiment, model, report = "_experiment:RankingExperiment", "_model:RankingModel", "_report:RankingReport"
    recipe, reading_options = TABLE, (*TABLE_OPTIONS, "qrels")

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        data = settings.data_path
        qrels = find_qrels(data, settings.options["qrels"], sources)
        paths = choose_tables(data, [path for path in table_files(data, sources) if path != qrels])
        reader = table_reader(settings, labels="none" if qrels else "classes")
        dataset = reader.tabulate([open_sheet(path, sources) for path in paths])
        make_ids_distinct(dataset.items, data)
        if not qrels:
            return settle_classes(dataset, data)
        judge_queries(dataset, dataset.items, dataset.items, sources.use(qrels), sources)
        return dataset

    def candidates(self, settings: Settings, dataset: Dataset) -> list[Candidate]:
        ranker = {"loss": settings.options["loss"], "loss_weight": [20.0, 200.0], "shrinkage": 0.02}
        return list_candidates(settings, {"MLR": ranker, "LMNN": {}, "ITML": {}}, _UNLEARNED, suits=has_scores)


class Ranking(TableTask):
    """MLR by cutting planes against Euclidean distance, LMNN and ITML, on five ranking measures."""

    application = _Application()

    loss = Flag("The measure that MLR optimises: auc, precision, map, mrr or ndcg.", "map")
    qrels = Flag(
        "Judgements (query, item, relevance) by the table's ids. Default: a qrels file in the folder, else labels."
    )

    def options(self) -> dict[str, Any]:
        loss = parse_choice("--loss", self.loss, ("auc", "precision", "map", "mrr", "ndcg"))
        return super().options() | {"loss": loss, "qrels": parse_path(self.qrels)}


serve_luigi_command(Ranking)
