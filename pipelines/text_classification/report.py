"""The reports on texts' classes and on their tags."""

import numpy as np

from pipelines.problems.classification import Classification
from pipelines.problems.classification.report import by_class_section, confused_classes
from pipelines.problems.tagging import Tagging
from pipelines.problems.tagging.measures import TAGS_A_PHOTO
from pipelines.problems.tagging.tags import tags_of
from pipelines.reporting.parts import Section, Table
from pipelines.reporting.report import Report
from pipelines.reporting.sections import protocol, results_section
from pipelines.training.metrics import figure

_CLASS_COLUMNS = {
    "Accuracy": "accuracy",
    "Balanced accuracy": "balanced_accuracy",
    "Log loss": "log_loss",
    "Called unknown": "called_unknown",
}
_TAG_COLUMNS = {"First tag right": "precision@1", "Precision @5": "precision@5", "Recall @5": "recall@5"}
_TAGS_SHOWN = 200


def class_report(report: Report[Classification]) -> list[Section]:
    text = (
        "Accuracy judges each held-out text's likeliest class. Log loss judges the probabilities, and lower is better."
    )
    return [
        results_section(report, text, _CLASS_COLUMNS),
        *confused_classes(report),
        by_class_section(report),
        protocol(
            report,
            "Under a distance, all training texts vote, the nearer weighing more. The linear probe is a logistic "
            "regression. Every method's probabilities are calibrated on validation texts.",
            "A text is unknown if it lies farther from every training text than 97% of those lie from their nearest.",
        ),
    ]


def tag_report(report: Report[Tagging]) -> list[Section]:
    text = "Precision@5 is the share of five suggested tags that are right, and recall@5 the share of tags found."
    how = protocol(report, "The tagged texts vote by kernel ridge regression.")
    return [results_section(report, text, _TAG_COLUMNS), _by_tag(report), how]


def _by_tag(report: Report[Tagging]) -> Section:
    saved, table = report.metrics["deployed"], tags_of(report.examples)
    results, rows = report.results(saved), []
    sizes = table.matrix[results.rows].sum(axis=0)
    for code in np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _TAGS_SHOWN)]:
        is_first = results.tags[:, 0] == code
        found = (results.hits & (results.tags == code))[:, :TAGS_A_PHOTO].sum() / sizes[code]
        right = figure(results.hits[is_first, 0].mean()) if is_first.any() else "–"
        rows.append([table.vocabulary[code], f"{sizes[code]:,.0f}", figure(found), right])
    columns = ("Tag", "Texts", "Found among five", "Right when first")
    return Section("By tag", f"The suggestions of {saved} for held-out texts.", [Table(columns, rows)])
