"""Predict numbers from the rows that are most alike, under a metric learned for that purpose."""

from pipelines.evaluation.candidates import Methods
from pipelines.media.tables import TablesWithTargets
from pipelines.problems.baselines import BOOSTED_TREES, EUCLIDEAN, MEAN, RIDGE, STANDARDISED
from pipelines.problems.regression import Regression
from pipelines.reporting.sections.regression import regression_report
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, serve

__all__ = ["KernelRegression", "Predict", "Score"]


class KernelRegression(PipelineTask):
    """MLKR and ModernNCA against Euclidean distance, ridge and trees. --label-column may name several targets."""

    application = Application(
        name="kernel_regression",
        title="Kernel regression",
        medium=TablesWithTargets(),
        problem=Regression(),
        methods=Methods(
            learned={"MLKR": {"alpha": [1.0, 0.03]}, "ModernNCA": {}},
            unlearned=[EUCLIDEAN, STANDARDISED, MEAN, RIDGE, BOOSTED_TREES],
        ),
        report=regression_report,
    )


serve(KernelRegression)
