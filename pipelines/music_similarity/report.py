"""The report on similar music."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.model.predictor import first_of_each
from pipelines.music_similarity.recommender import Recommender, track_numbers
from pipelines.problems.classification import Classification
from pipelines.problems.classification.measures import ClassResults
from pipelines.problems.classification.report import largest_share
from pipelines.problems.classification.study import Study
from pipelines.reporting.parts import Card, Cards, Charts, Section, Strip
from pipelines.reporting.report import Report
from pipelines.reporting.sections import class_maps, protocol, results_section

_QUERIES_SHOWN = 4
_TRACKS_SHOWN = 3
_FILES_SEARCHED = 200
_COLUMNS = {"kNN accuracy": "accuracy", "Balanced accuracy": "balanced_accuracy", "MRR": "MRR"}


@dataclass(frozen=True, kw_only=True)
class NearestTracks(Study):
    """Observes the rows of each held-out file's nearest tracks, or -1."""

    def observe(self, classifier: Recommender, test: Subset, results: ClassResults) -> dict[str, np.ndarray]:
        gallery, tracks = classifier.gallery, test.examples.everything.shared(track_numbers)
        nearest = np.full((len(test), _TRACKS_SHOWN), -1)
        for kept, point in zip(nearest, classifier.space.embed(test.vectors), strict=True):
            scores = classifier.space.compare(point[None], gallery.points)[0]
            files = gallery.rows[np.argsort(-scores, kind="stable")[:_FILES_SEARCHED]]
            found = first_of_each(files, tracks)[:_TRACKS_SHOWN]
            kept[: len(found)] = found
        return {"nearest": nearest}


def music_report(report: Report[Classification]) -> list[Section]:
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


def _queries(report: Report[Classification]) -> Section:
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
            nearest = [row for row in report.results(method).observed["nearest"][index] if row >= 0]
            strips.append(strip(f"{moment} ({method})", [(row, bool(codes[row] == codes[query])) for row in nearest]))
        cards.append(Card(report.examples.ids[query], strips))
    text = (
        "Held-out files, drawn at random, with their nearest tracks. Each plays 5 s. Those of the same label are "
        "ticked."
    )
    return Section("Sample queries", text, [Cards(cards)])
