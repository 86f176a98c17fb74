"""The sections that reports on classifying share."""

from collections import Counter

import numpy as np

from pipelines.model.calibration import band_sizes, reliability
from pipelines.problems.classification import Classification
from pipelines.problems.classification.measures import class_aucs
from pipelines.problems.classification.novelty import Novelty
from pipelines.reporting.charts import short
from pipelines.reporting.parts import Chart, Charts, Section, Table
from pipelines.reporting.plots import calibration_plot, confusion_matrix
from pipelines.reporting.report import Report
from pipelines.training.metrics import figure
from pipelines.training.problem import AnyProblem

ACCURACIES = {"Accuracy": "accuracy", "Balanced accuracy": "balanced_accuracy"}

_CLASSES_SHOWN = 200
_CONFUSIONS_SHOWN = 10
_ITEMS_A_BAND = 60


def largest_share(report: Report[AnyProblem]) -> float:
    """Return the accuracy of always naming the largest class."""
    codes = report.examples.codes
    return np.bincount(codes).max() / len(codes)


def confusions(report: Report[Classification]) -> Chart:
    results, examples = report.results(), report.examples
    return confusion_matrix(examples.codes[results.rows], results.predicted, examples.classes, report.method)


def by_class_section(report: Report[Classification]) -> Section:
    """Show each class's figures under the saved model, which must give probabilities, and what it confuses."""
    saved, classes, items = report.metrics["deployed"], report.examples.classes, report.medium.items
    results = report.results(saved)
    aucs, sizes, rows = class_aucs(results.probabilities, results.truth), np.bincount(results.truth), []
    for code in sorted(aucs, key=lambda code: -sizes[code])[:_CLASSES_SHOWN]:
        is_true, is_decided = results.truth == code, results.predicted == code
        precision = figure(is_true[is_decided].mean()) if is_decided.any() else "–"
        rows.append(
            [classes[code], f"{sizes[code]:,}", figure(is_decided[is_true].mean()), precision, figure(aucs[code])]
        )
    text = (
        f"The decisions of {saved} on held-out {items}. Recall is the share of a class's {items} that are found, and "
        "precision the share of the decisions for it that are right."
    )
    table = Table(("Class", items.title(), "Recall", "Precision", "AUC"), rows)
    charts = Charts([confusion_matrix(results.truth, results.predicted, classes, saved), _calibration(report)])
    return Section("By class", text, [table, charts])


def confused_classes(report: Report[Classification]) -> list[Section]:
    results, classes = report.results(report.metrics["deployed"]), report.examples.classes
    mistakes = Counter(
        (truth, named) for truth, named in zip(results.truth, results.predicted, strict=True) if truth != named
    )
    sizes = np.bincount(results.truth)
    rows = [
        [classes[truth], classes[named], f"{count:,} of {sizes[truth]:,}"]
        for (truth, named), count in mistakes.most_common(_CONFUSIONS_SHOWN)
    ]
    text = "Two classes that are often taken for each other may be worth merging, or may need clearer labels."
    table = Table(("True class", "Taken for", "How often"), rows, numeric=False)
    return [Section("The classes most often confused", text, [table])] if rows else []


def _calibration(report: Report[Classification]) -> Chart:
    """Chart the calibration of the rarer of two classes, or with more classes that of each item's likeliest."""
    results, classes = report.results(report.metrics["deployed"]), report.examples.classes
    probabilities = np.nan_to_num(results.probabilities)
    if len(classes) == 2:
        rarer = np.bincount(report.examples.codes).argmin()
        named, event = np.full(len(probabilities), rarer), short(classes[rarer], 22)
    else:
        named, event = probabilities.argmax(axis=1), "the likeliest class"
    stated = probabilities[np.arange(len(named)), named]
    n_bands = int(np.clip(len(named) // _ITEMS_A_BAND, 3, 8))
    points = reliability(stated, named == results.truth, np.ones(len(named)), n_bands)
    return calibration_plot(points, event, band_sizes(stated, n_bands))


def novelty_section(report: Report[AnyProblem], novelty: Novelty | None, title: str, kind: str) -> Section:
    """Show how well the model tells when an item is of a `kind` that it does not know."""
    if not novelty:
        return Section(title, f"There are too few classes to hide some, so the model cannot point out {kind}.")
    text = (
        f"The distance to the nearest known item becomes the chance of {kind}. To calibrate it, whole classes were "
        f"hidden from {report.metrics['deployed']}, in turns, assuming that {novelty['rate']:.0%} of items are such. "
        f"On held-out items its AUC is {novelty['auc']:.2f}, where 0.5 is guessing. At even odds it flags "
        f"{novelty['found']:.0%} of the hidden classes' items, and {novelty['false_alarms']:.0%} of the others."
    )
    return Section(title, text, [Charts([calibration_plot(novelty["reliability"], kind)])])
