"""Learn a distance under which sorting by closeness to a query puts the relevant items first."""

from dataclasses import dataclass

from pipelines.datasets.dataset import Dataset
from pipelines.labels.judgements import Judgements
from pipelines.media.tables import Tables
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings
from pipelines.problems.baselines import EUCLIDEAN, STANDARDISED
from pipelines.problems.retrieval import Retrieval
from pipelines.ranking.report import ranking_report
from pipelines.training.candidates import MethodChoice, Methods, has_scores
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, Search, run_if_named

__all__ = ["Predict", "Ranking", "Score", "Search"]


@dataclass(frozen=True, kw_only=True)
class _Rankers(MethodChoice):
    loss: str = flag(
        "The measure that MLR optimises: auc, precision, map, mrr or ndcg.",
        parsers.choice("auc", "precision", "map", "mrr", "ndcg"),
        default="map",
    )

    def for_data(self, settings: Settings, dataset: Dataset) -> Methods:
        return Methods(
            learned={
                # Rounds beyond these are spent only where MLR can learn the training rows by heart.
                "MLR": {"loss": self.loss, "loss_weight": [20.0, 200.0], "shrinkage": 0.02, "max_iter": 60},
                "LMNN": {"hedge": False},  # validation chooses among the methods anyway
                "ITML": {},
            },
            unlearned=[EUCLIDEAN, STANDARDISED],
            suits=has_scores,
        )


class Ranking(PipelineTask):
    """MLR by cutting planes against Euclidean distance, LMNN and ITML, on five ranking measures."""

    application = Application(
        name="ranking",
        title="Ranking",
        medium=Tables(),
        labels=Judgements(),
        problem=Retrieval(),
        methods=_Rankers(),
        report=ranking_report,
    )


run_if_named(Ranking)
