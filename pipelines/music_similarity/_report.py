"""The sections of the music report."""

import numpy as np

from pipelines.music_similarity._experiment import MusicExperiment
from pipelines.reporting.parts import Card, Cards, Charts, Section, Strip
from pipelines.reporting.sections import ReportSections

_QUERIES_SHOWN = 4


class MusicReport(ReportSections[MusicExperiment]):
    def sections(self) -> list[Section]:
        label, codes = self.experiment.dataset.about["label"], self.experiment.codes
        text = (
            f"Accuracy is how often a held-out file's nearest training files vote for its own {label}. Always naming "
            f"the commonest would score {np.bincount(codes).max() / len(codes):.2f}. Balanced accuracy weighs each "
            f"{label} alike."
        )
        if unscored := int(np.isnan(self.evaluation.outcomes[self.method]["score"]).sum()):
            text += f" {unscored:,} files had no other of their {label} in training, and do not count."
        maps = [
            self.held_out_map(fitted[0].embed(self.experiment.vectors), method)
            for method in self.before_and_after
            if (fitted := self.first_fit(method))
        ]
        lines = [
            "A file is described by up to eight excerpts of 5 s: timbre (MFCCs, spectral contrast and shape), harmony "
            "in any key, and rhythm. Loudness plays no part.",
            "RCA learns from all files. NCA sees one mean vector a track, and LMNN takes its target neighbours from "
            "other tracks, since a clip's nearest are its own track's.",
        ]
        columns = {"kNN accuracy": "accuracy", "Balanced accuracy": "balanced_accuracy", "MRR": "MRR"}
        return [
            self.results(text, columns),
            Section("Before and after", parts=[Charts(maps)]),
            self._queries(),
            self.protocol(lines),
        ]

    def _queries(self) -> Section:
        rows, codes, cards = self.evaluation.rows, self.experiment.codes, []
        for place in np.random.default_rng(self.metrics["seed"]).permutation(len(rows))[:_QUERIES_SHOWN]:
            strips = [self._strip("", [rows[place]], None)]
            for moment, (method, outcome) in zip(("Before", "After"), self.before_and_after.items(), strict=True):
                nearest = [row for row in outcome["nearest"][place] if row >= 0]
                strips.append(self._strip(f"{moment} ({method})", nearest, codes[rows[place]]))
            cards.append(Card(self.experiment.ids[rows[place]], strips))
        text = (
            "Held-out files, drawn at random, with their nearest tracks. Each plays 5 s. Those of the same label are "
            "ticked."
        )
        return Section("Sample queries", text, [Cards(cards)])

    def _strip(self, label: str, rows: list[int], wanted: int | None) -> Strip:
        items = [self.experiment.dataset.items[row] for row in rows]
        lines = [
            (
                f"{item.label}: {item.content.get('title', item.id)}",
                None if wanted is None else bool(self.experiment.codes[row] == wanted),
            )
            for row, item in zip(rows, items, strict=True)
        ]
        return Strip(label, lines=lines, sounds=[self.store.preview(item) if self.store else b"" for item in items])
