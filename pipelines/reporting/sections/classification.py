"""The sections that reports on classifying share."""

from typing import TypeVar

import numpy as np

from pipelines.evaluation.metrics import Novelty
from pipelines.evaluation.problem import AnyProblem, P, Problem
from pipelines.problems.classification.measures import ClassResults
from pipelines.reporting.parts import Chart, Charts, Section
from pipelines.reporting.plots import calibration_plot, confusion_matrix
from pipelines.reporting.report import Report

C = TypeVar("C", bound=ClassResults)
ACCURACIES = {"Accuracy": "accuracy", "Balanced accuracy": "balanced_accuracy"}


def largest_share(report: Report[AnyProblem]) -> float:
    """The accuracy of always naming the largest class."""
    codes = report.examples.codes
    return np.bincount(codes).max() / len(codes)


def confusions(report: Report[Problem[P, C]]) -> Chart:
    results, examples = report.results(), report.examples
    return confusion_matrix(examples.codes[results.rows], results.predicted, examples.classes, report.method)


def novelty_section(report: Report[AnyProblem], novelty: Novelty | None, title: str, kind: str) -> Section:
    """How well items of a `kind` that is not known are told apart."""
    if not novelty:
        return Section(title, f"There are too few classes to hide some, so the model cannot point out {kind}.")
    text = (
        f"The distance to the nearest known item becomes the chance of {kind}. To calibrate it, whole classes were "
        f"hidden from {report.metrics['deployed']}, in turns, assuming that {novelty['rate']:.0%} of items are such. "
        f"On held-out items its AUC is {novelty['auc']:.2f}, where 0.5 is guessing. At even odds it flags "
        f"{novelty['found']:.0%} of the hidden classes' items, and {novelty['false_alarms']:.0%} of the others."
    )
    return Section(title, text, [Charts([calibration_plot(novelty["reliability"], kind)])])
