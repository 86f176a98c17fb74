"""Predict numbers from the rows that are most alike, under a metric learned for that purpose."""

from pipelines.labels.numbers import Quantities
from pipelines.media.tables import Tables
from pipelines.problems.baselines import BOOSTED_TREES, EUCLIDEAN, MEAN, RIDGE, STANDARDISED
from pipelines.problems.regression import Regression
from pipelines.problems.regression.report import regression_report
from pipelines.training.candidates import Methods
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, Search, run_if_named

__all__ = ["KernelRegression", "Predict", "Score", "Search"]


class KernelRegression(PipelineTask):
    """MLKR and ModernNCA against Euclidean distance, ridge and trees. --label-column may name several targets."""

    application = Application(
        name="kernel_regression",
        title="Kernel regression",
        medium=Tables(),
        labels=Quantities(),
        problem=Regression(),
        methods=Methods(
            learned={"MLKR": {"alpha": [1.0, 0.03]}, "ModernNCA": {}},
            unlearned=[EUCLIDEAN, STANDARDISED, MEAN, RIDGE, BOOSTED_TREES],
        ),
        report=regression_report,
    )


run_if_named(KernelRegression)
