"""Labels of whichever kind the data has: a class for each item, several tags, or none at all."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import TAGS, Dataset, Item
from pipelines.datasets.reading import Reading
from pipelines.labels.class_cells import SeveralLabels
from pipelines.labels.classes import Classes, has_enough_classes, settle_classes, unify_labels
from pipelines.labels.corrections import for_review
from pipelines.labels.labels import Place, drop_unlabelled
from pipelines.labels.tag_names import clean_tags, distinct, split_tags
from pipelines.labels.tags import Tags
from pipelines.media.medium import Medium

NONE = "none"  # the kind of labels besides classes and TAGS

_COLUMNS = ("label", "class", "target", "category", "topic", "intent", "labels", "tags", "tag", "sentiment", "choice")
_REPEATED_ON_PURPOSE = 0.15  # the share of texts that come with several labels. Fewer are slips
_FEW = 20  # labelled items, of which each may well be of another class


@dataclass(frozen=True, kw_only=True)
class ClassesOrTags(Tags):
    """It notes the kind in the schema, and a saved model reads new items as that kind."""

    takes_pattern = True

    columns: Sequence[str] = _COLUMNS

    def attach(self, catalogue: Catalogue, reading: Reading) -> None:
        column = self.find_column(catalogue, reading, is_needed=bool(reading.trained))
        trained_kind = reading.trained and reading.trained.label_kind
        cells = catalogue.cells(column)
        is_named_so = bool(
            catalogue.sheet and column is not None and catalogue.sheet.names[column].lower() in ("tags", "labels")
        )
        are_tags = (
            trained_kind == TAGS
            or bool(self.tag_separator)
            or (is_named_so and any(re.search("[,;|]", cell) for cell in cells if cell[:1] not in "[{"))
        )
        if not are_tags:
            try:
                Classes().attach_column(catalogue, column, reading)
            except SeveralLabels:
                if reading.trained:
                    raise
                are_tags = True
        if are_tags:
            catalogue.label_columns = [] if column is None else [column]
            for item, tags in zip(catalogue.items, tags_in(cells, self.tag_separator), strict=True):
                item.label = tags or clean_tags([catalogue.folders.get(item.id)]) or None
        if trained_kind == TAGS or not reading.trained:
            are_tags |= _join_rows_of_one_text(catalogue, are_tags=are_tags)
        catalogue.dataset.schema.label_kind = TAGS if are_tags else ""

    def read_new(self, medium: Medium, data: Place, reading: Reading) -> Dataset:
        return drop_unlabelled(self.gather(medium, data, reading))

    def settle(self, dataset: Dataset, data: Path, reading: Reading) -> Dataset:
        if dataset.schema.label_kind == TAGS:
            return super().settle(dataset, data, reading)
        dataset = for_review(dataset, reading)
        dataset.notes += unify_labels(dataset.items)
        sizes = Counter(item.label for item in dataset.items)
        is_a_start = bool(dataset.unlabelled and dataset.unlabelled.items) or (len(sizes) > 1 and sizes.total() <= _FEW)
        if has_enough_classes(sizes.values()) or not is_a_start:
            return settle_classes(dataset, data)
        dataset.schema.label_kind = "" if sizes else NONE
        return replace(dataset, unlearnable="The classes are too small to hold any of their items out.")


def tags_in(cells: Sequence[str], separator: str = "") -> list[list[str]]:
    """Spaces separate tags only if `separator` says so, since a text's labels are often phrases."""
    lists = split_tags(list(map(_choices, cells)), separator or "none")
    if separator:
        return lists
    return [
        tags if cell[:1] in "[{" else clean_tags(re.split("[,;|，；]", ",".join(tags)))
        for cell, tags in zip(cells, lists, strict=True)
    ]


def _choices(cell: str) -> object:
    """Return the list in Label Studio's {"choices": [...]}, or else the cell."""
    if re.match(r"""\{\s*["']choices""", cell):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return list(ast.literal_eval(cell)["choices"])
    return cell


def _join_rows_of_one_text(catalogue: Catalogue, *, are_tags: bool) -> bool:
    """Make one item of a text that has a row for each of its labels. Return True if any text then has several."""
    rows_of: dict[tuple[str, str], list[Item]] = defaultdict(list)
    for item in catalogue.items:
        rows_of["" if item.numbered else item.id, item.digest or item.id].append(item)
    tags_of = {key: distinct(label for item in rows for label in item.labels) for key, rows in rows_of.items()}
    several = [name for (name, _), tags in tags_of.items() if len(tags) > 1]
    if not (are_tags or any(several) or len(several) > _REPEATED_ON_PURPOSE * sum(map(bool, tags_of.values()))):
        return False
    for key, rows in rows_of.items():
        rows[0].label = tags_of[key] or None
    catalogue.dataset.items = [rows[0] for rows in rows_of.values()]
    return True
