"""The report on recognising activities."""

from pathlib import Path

import numpy as np

from pipelines._errors import UnreadableItem
from pipelines.media.recordings.grouping import BY_RECORDING
from pipelines.media.recordings.sensors import recipe_signals
from pipelines.problems.classification import Classification
from pipelines.problems.classification.report import ACCURACIES, confusions, novelty_section
from pipelines.reporting.charts import COLOURS, drawing, short
from pipelines.reporting.parts import Card, Cards, Chart, Charts, Section, Strip, Table
from pipelines.reporting.report import Report
from pipelines.reporting.sections import protocol, results_section

_SAMPLES_SHOWN = 6
_MISTAKES_SHOWN = 3
_SUBJECTS_SHOWN = 40
_SECONDS_DRAWN = 8
_CHANNELS_DRAWN = 3
_FEATURES = {
    "sensors": ["A window's features are each channel's level, spread, shape and spectrum, and correlations."],
    "video": ["A window's features are the figure's silhouette, its change, its optical flow and its path."],
}


def activity_report(report: Report[Classification]) -> list[Section]:
    examples = report.examples
    sections = [_results(report), Section("Confusions", parts=[Charts([confusions(report)])])]
    if examples.dataset.grouped_by not in ("", BY_RECORDING):
        sections.append(_subjects(report))
    sections.append(
        novelty_section(
            report, report.evaluation.findings["unknown_activity"], "Unknown activities", "an unknown activity"
        )
    )
    first_of_each = np.unique(examples.codes[report.results().rows], return_index=True)[1][:_SAMPLES_SHOWN]
    if examples.features.windows_are_cases:
        sections.append(_signals(report, first_of_each))
    elif report.store:
        sections.append(_frames(report, first_of_each))
    how = protocol(
        report,
        *_FEATURES.get(examples.recipe.get("medium", ""), []),
        "LMNN takes its target neighbours from other people, or else other recordings, since "
        "a window's nearest are its own recording's. LDA "
        "is scikit-learn's, with shrinkage. Under every distance the nearest n_voters windows vote.",
    )
    return [*sections, how]


def _results(report: Report[Classification]) -> Section:
    count = len(report.results().rows)
    if report.examples.features.windows_are_cases:
        seconds = report.examples.recipe["window"]
        text = f"Accuracy is over {count:,} held-out windows of {seconds:g} s, each labelled on its own."
        return results_section(report, text, ACCURACIES | {"Accuracy on whole segments": "segment_accuracy"})
    text = f"Accuracy is the share of {count:,} held-out clips that are labelled rightly, by their windows' votes."
    return results_section(report, text, ACCURACIES)


def _subjects(report: Report[Classification]) -> Section:
    methods = report.methods
    subjects = np.array([report.examples.items[row].group for row in report.results().rows])

    def accuracy(subject: str, method: str) -> float:
        return report.results(method).score[subjects == subject].mean()

    hardest = sorted(set(subjects), key=lambda subject: (accuracy(subject, report.method), subject))
    rows = [
        [subject, f"{(subjects == subject).sum():,}", *(f"{accuracy(subject, method):.3f}" for method in methods)]
        for subject in hardest[:_SUBJECTS_SHOWN]
    ]
    text = f"Accuracy for each held-out person ({report.examples.dataset.grouped_by}), the hardest first."
    return Section("Per-subject results", text, [Table(("Subject", "Tested", *methods), rows)])


def _frames(report: Report[Classification], shown: np.ndarray) -> Section:
    results, cards = report.results(), []
    for index in dict.fromkeys([*shown, *np.flatnonzero(results.score == 0)[:_MISTAKES_SHOWN]]):
        row = results.rows[index]
        item, answer = report.examples.items[row], report.examples.classes[results.predicted[index]]
        strip = Strip(f"{item.label}; answered:", [(answer, answer == item.label)], report.pictures([row]), wide=True)
        cards.append(Card(item.id, [strip]))
    return Section("Sample frames", "Held-out clips, and then any mistakes.", [Cards(cards)])


def _signals(report: Report[Classification], shown: np.ndarray) -> Section:
    charts = [_signal_chart(report, row) for row in report.results().rows[shown]]
    return Section("Sample signals", "The start of a segment of each activity.", [Charts(list(filter(None, charts)))])


def _signal_chart(report: Report[Classification], row: int) -> Chart | None:
    """Draw the recording, or return None if it can no longer be read."""
    item, recipe = report.examples.items[row], report.examples.recipe
    rate, channels = recipe["rate"], recipe["channels"]
    try:
        signals = recipe_signals(Path(item.path), recipe, report.experiment.settings.encoding).values
    except UnreadableItem:
        return None
    start, end = item.content or (0, _SECONDS_DRAWN)
    drawn = signals[round(start * rate) : round(min(end, start + _SECONDS_DRAWN) * rate), :_CHANNELS_DRAWN]
    with drawing(f"{item.label}: {item.id}", "Seconds", "Reading", height=2.4) as (axes, chart):
        seconds = np.arange(len(drawn)) / rate
        lines = [
            axes.plot(seconds, own, color=colour, linewidth=1)[0] for own, colour in zip(drawn.T, COLOURS, strict=False)
        ]
        names = [short(name, 14) for name in channels[:_CHANNELS_DRAWN]]
        axes.figure.legend(lines, names, loc="outside upper center", ncols=3, frameon=False)
    return chart
