"""The sections of the activity report."""

from contextlib import suppress
from itertools import cycle
from pathlib import Path

import numpy as np

from pipelines._errors import UnreadableItem
from pipelines.activity_recognition._experiment import ActivityExperiment
from pipelines.media.recordings.sensors import read_signals
from pipelines.reporting.charts import COLOURS, drawing, short
from pipelines.reporting.parts import Card, Cards, Chart, Charts, Section, Strip, Table
from pipelines.reporting.plots import confusion_matrix
from pipelines.reporting.sections import ReportSections

_SAMPLES_SHOWN = 6
_SUBJECTS_SHOWN = 40
_SECONDS_DRAWN = 8


class ActivityReport(ReportSections[ActivityExperiment]):
    def sections(self) -> list[Section]:
        experiment, rows, recipe = self.experiment, self.evaluation.rows, self.experiment.recipe
        columns = {"Accuracy": "accuracy", "Balanced accuracy": "balanced_accuracy"}
        text = (
            f"Accuracy is the share of {len(rows):,} held-out clips that are labelled rightly, by their windows' votes."
        )
        if experiment.scores_windows:
            text = (
                f"Accuracy is over {len(rows):,} held-out windows of {recipe['window']:g} s, each labelled on its own."
            )
            columns["Accuracy on whole segments"] = "segment_accuracy"
        predicted = self.evaluation.outcomes[self.method]["predicted"]
        confusions = confusion_matrix(experiment.codes[rows], predicted, experiment.classes, self.method)
        described = {
            "sensors": "A window's features are each channel's level, spread, shape and spectrum, and correlations.",
            "video": "A window's features are the figure's silhouette, its change, its optical flow and its path.",
        }
        lines = [
            *filter(None, [described.get(recipe.get("medium", ""))]),
            "LMNN takes its target neighbours from other people, since a window's nearest are its own recording's. LDA "
            "is scikit-learn's, with shrinkage. Under every distance the nearest n_voters windows vote.",
        ]
        return [
            self.results(text, columns),
            Section("Confusions", parts=[Charts([confusions])]),
            *self._subjects(),
            self.novelty("unknown_activity", "Unknown activities", "an unknown activity"),
            *self._samples(),
            self.protocol(lines),
        ]

    def _subjects(self) -> list[Section]:
        if not (column := self.experiment.dataset.grouped_by):
            return []
        subjects = np.array([self.experiment.dataset.items[row].group for row in self.evaluation.rows])
        scores = [outcome["score"] for outcome in self.evaluation.outcomes.values()]
        names = sorted(
            set(subjects),
            key=lambda name: (self.evaluation.outcomes[self.method]["score"][subjects == name].mean(), name),
        )
        rows = [
            [name, f"{(subjects == name).sum():,}", *(f"{own[subjects == name].mean():.3f}" for own in scores)]
            for name in names[:_SUBJECTS_SHOWN]
        ]
        text = f"Accuracy for each held-out person ({column}), the hardest first."
        return [Section("Per-subject results", text, [Table(("Subject", "Tested", *self.evaluation.outcomes), rows)])]

    def _samples(self) -> list[Section]:
        rows, outcome = self.evaluation.rows, self.evaluation.outcomes[self.method]
        firsts = np.unique(self.experiment.codes[rows], return_index=True)[1][:_SAMPLES_SHOWN]
        if self.experiment.scores_windows:
            charts = [chart for place in firsts for chart in self._signals(rows[place])]
            return [Section("Sample signals", "The start of a segment of each activity.", [Charts(charts)])]
        cards = []
        for place in dict.fromkeys([*firsts, *np.flatnonzero(outcome["score"] == 0)[:3]]) if self.store else ():
            item, answer = (
                self.experiment.dataset.items[rows[place]],
                self.experiment.classes[outcome["predicted"][place]],
            )
            strip = Strip(
                f"{item.label}; answered:", [(answer, answer == item.label)], self.pictures([rows[place]]), wide=True
            )
            cards.append(Card(item.id, [strip]))
        return [Section("Sample frames", "Held-out clips, and then any mistakes.", [Cards(cards)])] if cards else []

    def _signals(self, row: int) -> list[Chart]:
        item, recipe = self.experiment.dataset.items[row], self.experiment.recipe
        start, end = item.content or (0, _SECONDS_DRAWN)
        with suppress(UnreadableItem):
            rows = slice(round(start * recipe["rate"]), round(min(end, start + _SECONDS_DRAWN) * recipe["rate"]))
            rate = recipe["rate"] if recipe.get("timed") else None
            signals = read_signals(Path(item.path), recipe["channels"], rate)[rows, :3]
            with drawing(f"{item.label}: {item.id}", "Seconds", "Reading", height=2.4) as (axes, chart):
                lines = [
                    axes.plot(np.arange(len(own)) / recipe["rate"], own, color=colour, linewidth=1)[0]
                    for own, colour in zip(signals.T, cycle(COLOURS))
                ]
                axes.figure.legend(
                    lines,
                    [short(name, 14) for name in recipe["channels"][:3]],
                    loc="outside upper center",
                    ncols=3,
                    frameon=False,
                )
            return [chart]
        return []
