"""The sections that reports on classifying share."""

import numpy as np

from pipelines.problems.classification import Classification
from pipelines.problems.classification.novelty import Novelty
from pipelines.reporting.parts import Chart, Charts, Section
from pipelines.reporting.plots import calibration_plot, confusion_matrix
from pipelines.reporting.report import Report
from pipelines.training.problem import AnyProblem

ACCURACIES = {"Accuracy": "accuracy", "Balanced accuracy": "balanced_accuracy"}


def largest_share(report: Report[AnyProblem]) -> float:
    """Return the accuracy of always naming the largest class."""
    codes = report.examples.codes
    return np.bincount(codes).max() / len(codes)


def confusions(report: Report[Classification]) -> Chart:
    results, examples = report.results(), report.examples
    return confusion_matrix(examples.codes[results.rows], results.predicted, examples.classes, report.method)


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
