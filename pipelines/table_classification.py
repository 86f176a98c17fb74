"""Give each row of a table a class and its probability, with the most similar past cases as the reason."""

from pipelines.evaluation.candidates import Methods
from pipelines.media.tables import Tables
from pipelines.problems.baselines import BOOSTED_CLASSIFIER, EUCLIDEAN, LOGISTIC, MAJORITY, STANDARDISED
from pipelines.problems.classification.cases import CaseClassification
from pipelines.reporting.sections.cases import case_report
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, serve

__all__ = ["Predict", "Score", "TableClassification"]


class TableClassification(PipelineTask):
    """ModernNCA against Euclidean neighbours, the majority, logistic regression and boosted trees."""

    application = Application(
        name="table_classification",
        title="Table classification",
        medium=Tables(),
        problem=CaseClassification(),
        methods=Methods(
            learned={"ModernNCA": {}},
            unlearned=[EUCLIDEAN, STANDARDISED, MAJORITY, LOGISTIC, BOOSTED_CLASSIFIER],
        ),
        report=case_report,
    )


serve(TableClassification)
