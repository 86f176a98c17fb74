"""The report on similar music."""

from collections.abc import Iterable

import numpy as np

from pipelines.problems.classification.tracks import Recommendation
from pipelines.reporting.parts import Card, Cards, Charts, Section, Strip
from pipelines.reporting.report import Report
from pipelines.reporting.sections import class_maps, protocol, results_section
from pipelines.reporting.sections.classification import largest_share

_QUERIES_SHOWN = 4
_COLUMNS = {"kNN accuracy": "accuracy", "Balanced accuracy": "balanced_accuracy", "MRR": "MRR"}


def music_report(report: Report[Recommendation]) -> list[Section]:
    (label,) = report.examples.dataset.schema.label_columns
    text = (
        f"Accuracy is how often a held-out file's nearest training files vote for its own {label}. Always naming "
        f"the commonest would score {largest_share(report):.2f}. Balanced accuracy weighs each {label} alike."
    )
    n_unscored = int(np.isnan(report.results().score).sum())
    if n_unscored:
        text += f" {n_unscored:,} files had no other of their {label} in training, and do not count."
    return [
        results_section(report, text, _COLUMNS),
        Section("Before and after", parts=[Charts(class_maps(report, list(report.before_and_after.values())))]),
        _queries(report),
        protocol(
            report,
            "A file is described by up to eight excerpts of 5 s: timbre (MFCCs, spectral contrast and shape), harmony "
            "in any key, and rhythm. Loudness plays no part.",
            "RCA learns from all files. NCA sees one mean vector a track, and LMNN takes its target neighbours from "
            "other tracks, since a clip's nearest are its own track's.",
        ),
    ]


def _queries(report: Report[Recommendation]) -> Section:
    rows, codes = report.results().rows, report.examples.codes

    def strip(label: str, marked: Iterable[tuple[int, bool | None]]) -> Strip:
        found = dict(marked)
        lines = [(report.show(row), right) for row, right in found.items()]
        return Strip(label, lines=lines, sounds=[report.preview(row) for row in found])

    cards = []
    for index in report.drawn(len(rows), _QUERIES_SHOWN):
        query = rows[index]
        strips = [strip("", [(query, None)])]
        for moment, method in report.before_and_after.items():
            nearest = [row for row in report.results(method).nearest[index] if row >= 0]
            strips.append(strip(f"{moment} ({method})", [(row, bool(codes[row] == codes[query])) for row in nearest]))
        cards.append(Card(report.examples.ids[query], strips))
    text = (
        "Held-out files, drawn at random, with their nearest tracks. Each plays 5 s. Those of the same label are "
        "ticked."
    )
    return Section("Sample queries", text, [Cards(cards)])
