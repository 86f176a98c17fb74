"""Give each row of a table a class and its probability, with the most similar past cases as the reason."""

from pipelines.media.tables import Tables
from pipelines.problems.baselines import BOOSTED_CLASSIFIER, EUCLIDEAN, LOGISTIC, MAJORITY, STANDARDISED
from pipelines.problems.classification.cases import fit_cases
from pipelines.problems.classification.measures import BALANCED_ACCURACY
from pipelines.table_classification.report import ColumnsThatMatter, NamedClasses, case_report
from pipelines.table_classification.starting import RowClasses, RowClassification
from pipelines.training.candidates import Methods
from pipelines.training.results import Goal
from pipelines.workflow.declaring import Application, PipelineTask, Predict, Score, Search, run_if_named

__all__ = ["Predict", "Score", "Search", "TableClassification"]


class TableClassification(PipelineTask):
    """ModernNCA against Euclidean neighbours, the majority, logistic regression and boosted trees."""

    application = Application(
        name="table_classification",
        title="Table classification",
        medium=Tables(),
        labels=RowClasses(),
        problem=RowClassification(
            measure=BALANCED_ACCURACY,
            goal=Goal(
                measure="balanced_accuracy",
                achieved="Averaged over the classes, the saved model finds {value} of a class's {items}",
                trivial="Majority",
                guessed="always naming the commonest class finds {value}",
            ),
            fit_classifier=fit_cases,
            studies=(ColumnsThatMatter(), NamedClasses()),
            ignores_unseen_classes=True,
        ),
        methods=Methods(
            learned={"ModernNCA": {}},
            unlearned=[STANDARDISED, EUCLIDEAN, MAJORITY, LOGISTIC, BOOSTED_CLASSIFIER],
        ),
        report=case_report,
    )


run_if_named(TableClassification)
