"""The report on classifying a table's rows."""

from dataclasses import dataclass

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.model.calibration import reliability
from pipelines.problems.classification import Classification
from pipelines.problems.classification.cases import MOST_COLUMNS_PROBED, CaseClassifier
from pipelines.problems.classification.measures import ClassResults, class_aucs, log_loss
from pipelines.problems.classification.study import Study
from pipelines.reporting.charts import short
from pipelines.reporting.parts import Chart, Charts, Section, Table
from pipelines.reporting.plots import bars, calibration_plot, confusion_matrix
from pipelines.reporting.report import Report
from pipelines.reporting.sections import protocol, results_section
from pipelines.training.metrics import figure

_COLUMNS = {"Balanced accuracy": "balanced_accuracy", "Accuracy": "accuracy", "AUC": "AUC", "Log loss": "log_loss"}
_CLASSES_SHOWN = 30
_COLUMNS_SHOWN = 15
_ROWS_A_BAND = 60
_ROWS_SHUFFLED = 400


@dataclass(frozen=True, kw_only=True)
class ColumnsThatMatter(Study):
    """Observes how much the log loss rises in each fold when one column is shuffled."""

    def observe(self, classifier: CaseClassifier, test: Subset, results: ClassResults) -> dict[str, np.ndarray]:
        if not (classifier.probe and classifier.space.metric):
            return {}
        return {"column losses": _column_losses(classifier, classifier.probe.columns, test)[None]}


def case_report(report: Report[Classification]) -> list[Section]:
    saved, classes = report.metrics["deployed"], report.examples.classes
    results = report.results(saved)
    measures = (
        "Balanced accuracy judges the decision: the class that is likeliest for its size, which gives a rare class its "
        "chance. Accuracy judges the likeliest class. AUC is the chance that a class's row gets a higher probability "
        "for it than another row does, so 0.5 is guessing. Log loss judges the probabilities, and lower is better."
    )
    by_class = (
        f"The decisions of {saved} on held-out rows. Recall is the share of a class's rows that are found, and "
        "precision the share of the decisions for it that are right."
    )
    charts = Charts([confusion_matrix(results.truth, results.predicted, classes, saved), _calibration(report)])
    return [
        results_section(report, measures, _COLUMNS),
        Section("By class", by_class, [_by_class(report), charts]),
        *_columns_that_matter(report),
        protocol(
            report,
            "Under every distance all training rows vote, with weights that fall exponentially with the distance. "
            "ModernNCA learns how steeply; for the others it is chosen by leaving rows out. Standardised divides each "
            "column by its deviation first.",
            "Every method's probabilities are calibrated on validation rows, by one slope and a bias for each class.",
        ),
    ]


def _by_class(report: Report[Classification]) -> Table:
    results, classes = report.results(report.metrics["deployed"]), report.examples.classes
    aucs = class_aucs(results.probabilities, results.truth)
    sizes = np.bincount(results.truth)
    rows = []
    for code in sorted(aucs, key=lambda code: -sizes[code])[:_CLASSES_SHOWN]:
        is_true, is_decided = results.truth == code, results.predicted == code
        precision = figure(is_true[is_decided].mean()) if is_decided.any() else "–"
        rows.append(
            [classes[code], f"{sizes[code]:,}", figure(is_decided[is_true].mean()), precision, figure(aucs[code])]
        )
    return Table(("Class", "Rows", "Recall", "Precision", "AUC"), rows)


def _calibration(report: Report[Classification]) -> Chart:
    """Chart the calibration of the rarer of two classes, or with more classes that of each row's likeliest."""
    results, classes = report.results(report.metrics["deployed"]), report.examples.classes
    probabilities = np.nan_to_num(results.probabilities)
    if len(classes) == 2:
        rarer = np.bincount(report.examples.codes).argmin()
        named, event = np.full(len(probabilities), rarer), short(classes[rarer], 22)
    else:
        named, event = probabilities.argmax(axis=1), "the likeliest class"
    stated = probabilities[np.arange(len(named)), named]
    n_bands = int(np.clip(len(named) // _ROWS_A_BAND, 3, 8))
    return calibration_plot(reliability(stated, named == results.truth, np.ones(len(named)), n_bands), event)


def _columns_that_matter(report: Report[Classification]) -> list[Section]:
    losses, names = report.results().observed.get("column losses"), report.examples.dataset.schema.features.names
    if losses is None:
        return []
    rises = losses.mean(axis=0)
    top = np.argsort(-rises, kind="stable")[:_COLUMNS_SHOWN]
    text = (
        f"How much worse the probabilities of {report.method} get on held-out rows when one column is shuffled. "
        "Columns that say the same thing cover for each other, and so each seems to matter less."
    )
    if len(names) > MOST_COLUMNS_PROBED:
        text += f" The {MOST_COLUMNS_PROBED} columns whose values differ most between the classes were tried."
    chart = bars([names[index] for index in top], rises[top], "Rise in log loss", "The columns that matter most.")
    return [Section("The columns that matter", text, [Charts([chart])])]


def _column_losses(predictor: CaseClassifier, columns: np.ndarray, test: Subset) -> np.ndarray:
    random = np.random.default_rng(test.examples.seed)
    some = test.examples.subset(random.permutation(test.rows)[:_ROWS_SHUFFLED])
    unshuffled = log_loss(predictor.class_scores(some.vectors), some.codes)
    rises = np.zeros(some.vectors.shape[1])
    for column in columns:
        shuffled = some.vectors.copy()
        shuffled[:, column] = random.permutation(shuffled[:, column])
        rises[column] = log_loss(predictor.class_scores(shuffled), some.codes) - unshuffled
    return rises
