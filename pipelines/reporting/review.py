"""The files under review/: the two lists, and the page on which to accept or reject what they hold."""

import csv
import html
import io
import json
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from pipelines.datasets.dataset import Item
from pipelines.io.keys import content_key
from pipelines.model.library import relative_path
from pipelines.model.strangers import UNKNOWN
from pipelines.reporting.export import as_cell, predictions_csv
from pipelines.reporting.page import render
from pipelines.training.metrics import Metrics
from pipelines.training.plan import Plan
from pipelines.training.review.findings import Findings
from pipelines.training.suggestions import has_tags

_NO_FOLDER = 'data-folder=""'
_NONE_NEW = 'data-new="[]"'
_NO_FIGURES = {"recommended": {"threshold": 0.2}, "curve": []}


class ReviewFiles(NamedTuple):
    texts: Mapping[str, str] = {}  # by their names
    media: Mapping[str, str] = {}  # for each picture or sound that the page names, the digest of its item
    files: Mapping[str, str] = {}  # the digest of each item that is a file, by its id

    def linked_to(self, data_folder: str) -> "ReviewFiles":
        """Tell the page the relative path from itself to the items' files."""
        if '"original":' not in self.texts.get("index.html", ""):
            return self
        page = self.texts["index.html"].replace(_NO_FOLDER, f'data-folder="{_as_url(data_folder)}/"', 1)
        return self._replace(texts={**self.texts, "index.html": page})

    def with_new(self, new: Collection[str]) -> "ReviewFiles":
        """Mark these items as new, in the note of each of their suggestions and on the page."""
        if not new:
            return self
        old = self.texts["suggestions.csv"]
        header, *rows = csv.reader(io.StringIO(old, newline=""))
        cells = set(map(as_cell, new))
        for row in rows:
            if row[0] in cells:
                row[-1] = "; ".join(filter(None, ("new", row[-1])))
        table = io.StringIO()
        csv.writer(table, lineterminator="\r\n" if "\r" in old else "\n").writerows([header, *rows])
        page = self.texts["index.html"].replace(_NONE_NEW, f'data-new="{html.escape(json.dumps(sorted(new)))}"', 1)
        return self._replace(texts={**self.texts, "suggestions.csv": table.getvalue(), "index.html": page})


def review_files(findings: Findings, plan: Plan, metrics: Metrics, *, has_media: bool) -> ReviewFiles:
    import pandas as pd

    ids = findings.labelled.ids
    suspects = pd.DataFrame(
        [(ids[one.row], one.label, one.suspicion, one.suggested) for one in findings.suspects],
        columns=["item", "label", "suspicion", "suggested"],
    )
    page = _Page(findings, plan, has_media)
    texts = {
        "suggestions.csv": predictions_csv(findings.suggestions.table()).decode(),
        "suspects.csv": predictions_csv(suspects).decode(),
        "index.html": render(
            "review.html",
            title=f"Review of {plan.settings.data_path.name}",
            application=plan.name,
            data=page.data() | {"figures": metrics.get("suggestions", _NO_FIGURES)},
        ),
    }
    return ReviewFiles(texts, page.media(), {item.id: item.digest for item in page.items if item.path and item.digest})


class _Page:
    """The page's data, in which items and labels are indices, as there may be very many."""

    def __init__(self, findings: Findings, plan: Plan, has_media: bool) -> None:
        self.findings, self.plan = findings, plan
        self.media_type = plan.medium.preview_type if has_media else ""
        self.items = [*findings.labelled.items, *findings.unlabelled.items]
        lists = [*findings.labelled_neighbors.values(), *findings.unlabelled_neighbors.values()]
        self.numbers = sorted(set(findings.labelled_neighbors).union(*lists))
        self.index_of = {number: index for index, number in enumerate(self.numbers)}
        labels = {label for item in findings.labelled.items for label in item.labels}
        labels |= {str(answer.prediction) for own in findings.suggestions.ranked.values() for answer in own} - {UNKNOWN}
        self.labels = sorted(sorted(labels), key=str.casefold)
        self.code_of = {label: code for code, label in enumerate(self.labels)}

    def media(self) -> dict[str, str]:
        shown = (self.items[number] for number in self.numbers)
        return {self._media_name(item): item.digest for item in shown if self.media_type and item.digest}

    def data(self) -> dict[str, object]:
        findings, plan = self.findings, self.plan
        return {
            "key": content_key(plan.name, plan.settings.data),
            "noun": plan.medium.items,
            "hasTags": has_tags(findings.labelled),
            "labels": self.labels,
            "items": list(map(self._item, self.numbers)),
            "suggestions": self._suggestions(),
            "suspects": [
                [self.index_of[one.row], self.code_of[one.label], self.code_of.get(one.suggested, -1)]
                for one in findings.suspects
                if one.row in findings.labelled_neighbors
            ],
            "decisions": findings.decisions,
        }

    def _item(self, number: int) -> dict[str, object]:
        findings, item, medium = self.findings, self.items[number], self.plan.medium
        n_labelled = len(findings.labelled.items)
        examples, row = (
            (findings.labelled, number) if number < n_labelled else (findings.unlabelled, number - n_labelled)
        )
        fields = {
            "id": item.id,
            "media": f"media/{self._media_name(item)}" if self.media_type and item.digest else "",
            "fingerprint": item.fingerprint,
            "original": self._original(item) if medium.preview_type and item.path and item.digest else "",
            "text": medium.summary(examples, row),
            "labels": [self.code_of[label] for label in item.labels],
            "near": self._indices(findings.labelled_neighbors.get(number, ())),
            "alike": self._indices(findings.unlabelled_neighbors.get(number, ())),
        }
        return {name: value for name, value in fields.items() if value}

    def _suggestions(self) -> list[tuple[int, int, float]]:
        answers, number_of = self.findings.suggestions, {item.id: number for number, item in enumerate(self.items)}
        return [
            (self.index_of[number], self.code_of[str(answer.prediction)], round(float(chance), 3))
            for row, own in answers.ranked.items()
            if (number := number_of[answers.items[row].id]) in self.findings.labelled_neighbors
            for answer, chance in zip(own, answers.probabilities(own), strict=True)
            if str(answer.prediction) in self.code_of
        ]

    def _original(self, item: Item) -> str:
        return _as_url(relative_path(Path(item.path), self.plan.settings.data_folder))

    def _indices(self, numbers: Sequence[int]) -> list[int]:
        return [self.index_of[number] for number in numbers]

    def _media_name(self, item: Item) -> str:
        return f"{str(item.digest)[:24]}.{self.media_type}"


def _as_url(path: str) -> str:
    return quote(os.fsencode(path))
