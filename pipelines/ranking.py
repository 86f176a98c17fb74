"""Learn a distance under which sorting by closeness to a query puts the relevant items first."""

from dataclasses import dataclass

from pipelines.datasets.dataset import Dataset
from pipelines.evaluation.candidates import MethodChoice, Methods, has_scores
from pipelines.media.tables import JudgedTables
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings
from pipelines.problems.baselines import EUCLIDEAN, STANDARDISED
from pipelines.problems.retrieval import Retrieval
from pipelines.reporting.parts import Charts, Section
from pipelines.reporting.report import Report
from pipelines.reporting.sections import large_gallery_lines, protocol
from pipelines.reporting.sections.retrieval import (
    cutting_planes,
    other_views,
    precision_recall,
    sample_queries,
    search_results,
)
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, serve

__all__ = ["Predict", "Ranking", "Score"]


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


def _report(report: Report[Retrieval]) -> list[Section]:
    curves = Section("Curves", parts=[Charts([precision_recall(report)])])
    if "MLR" in report.metrics["results"]:
        trained_for = f"MLR was trained for {report.metrics['parameters']['MLR']['loss']}."
        sections = [
            search_results(report, trained_for),
            other_views(report),
            curves,
            cutting_planes(report.spaces["MLR"]),
        ]
    else:
        sections = [search_results(report), other_views(report), curves]
    ties = "Standardised divides each column by its deviation. Items at one distance share their ranks' credit."
    return [*sections, sample_queries(report), protocol(report, ties, *large_gallery_lines(report))]


class Ranking(PipelineTask):
    """MLR by cutting planes against Euclidean distance, LMNN and ITML, on five ranking measures."""

    application = Application(
        name="ranking",
        title="Ranking",
        medium=JudgedTables(),
        problem=Retrieval(),
        methods=_Rankers(),
        report=_report,
    )


serve(Ranking)
