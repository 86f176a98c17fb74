"""From sheets to items with labels and a matrix of features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets import structure
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.labels import clean_label
from pipelines.datasets.schema import Columns, Schema
from pipelines.io.sheets.files import choose_tables, open_sheet, table_files
from pipelines.io.sheets.grids import LABEL_COLUMNS
from pipelines.io.sheets.numbers import Numbers
from pipelines.io.sheets.sheet import Sheet, text_column
from pipelines.io.sources import Sources
from pipelines.io.splits import parse_split, split_in_name
from pipelines.io.times import parse_time
from pipelines.media.tables.columns import ID_COLUMNS, find_features, holds_row_numbers, identifies
from pipelines.media.tables.leaks import leak_cautions
from pipelines.media.tables.summaries import find_summaries

_GROUP_COLUMNS = ("patient", "subject", "patient id", "subject id", "group id")
_NAMES_SHOWN = 8
_FEATURES_LISTED = 500


@dataclass(frozen=True)
class TableReader:
    """The flags that say how to read a table. A row without a label gets None."""

    label_column: str = ""
    group_column: str = ""
    group_pattern: str = ""
    split: str = "folds"
    label_pattern: str = ""
    id_column: str = ""
    ignore_columns: Sequence[str] = ()
    category_columns: Sequence[str] = ()
    decimal: str = ""
    labels: str = "classes"  # or "numbers", of which there may be several columns, or "none"
    numbers_only: bool = False
    needs_features: bool = True  # False when the user brings embeddings

    @property
    def named_columns(self) -> list[str]:
        return [self.label_column, self.group_column, self.id_column]

    def read(self, data: Path, sources: Sources) -> Dataset:
        paths = choose_tables(data, table_files(data, sources))
        return self.tabulate([open_sheet(path, sources, self.named_columns) for path in paths])

    def tabulate(self, sheets: Sequence[Sheet]) -> Dataset:
        """Several sheets are a split, and their names say which is train and which is test."""
        sheet = sheets[0] if len(sheets) == 1 else _Stacked(sheets)
        numbers = Numbers(sheet, self.decimal)
        label_columns = self._label_columns(sheet)
        group_column = self._group_column(sheet)
        time_column = sheet.find(structure.TIME_COLUMNS) if self.split == "time" else None
        split_column = sheet.find(structure.SPLIT_COLUMNS)
        id_column = self._id_column(sheet, label_columns)
        items = self.items(sheet, numbers, label_columns, id_column)
        cells = zip(items, sheet.texts(group_column), sheet.texts(time_column), sheet.texts(split_column), strict=True)
        for row, (item, group, time, split) in enumerate(cells):
            item.group = group
            if time:
                item.time = parse_time(time, sheet.place(row))
            if self.split == "auto":
                item.split = parse_split(split, sheet.place(row))
                if not item.split and isinstance(sheet, _Stacked):
                    item.split = sheet.splits[row]
        dataset = Dataset(items, schema=Schema([sheet.names[column] for column in label_columns]))
        taken = {*label_columns, group_column, time_column, split_column}
        self._add_features(dataset, sheet, numbers, taken, id_column)
        dataset.schema.id_column = "" if id_column is None else sheet.names[id_column]
        grouped_by = "" if group_column is None else sheet.names[group_column]
        structure.assign_groups(dataset, grouped_by, chosen=bool(self.group_column), pattern=self.group_pattern)
        return dataset

    def items(self, sheet: Sheet, numbers: Numbers, label_columns: Sequence[int], id_column: int | None) -> list[Item]:
        items = [Item(name or str(row), numbered=not name) for row, name in enumerate(sheet.texts(id_column))]
        labels = list(map(clean_label, sheet.texts(label_columns[0] if label_columns else None)))
        if self.labels == "numbers" and label_columns:
            targets = np.column_stack([_targets(sheet, numbers, column) for column in label_columns])
            labels = [None if np.isnan(row).any() else row.tolist() for row in targets]
        for item, label in zip(items, labels, strict=True):
            item.label = label
        if self.labels == "classes":
            structure.cut_labels(items, self.label_pattern, from_ids=not label_columns)
        for row in find_summaries(sheet, numbers):
            items[row].fault = f"it is a summary of the other rows ({sheet.row_word} {sheet.lines[row]})"
        return items

    def _label_columns(self, sheet: Sheet) -> list[int]:
        if self.labels == "none":
            return []
        if self.label_column:
            several = self.labels == "numbers" and sheet.find([self.label_column]) is None
            names = self.label_column.split(",") if several else [self.label_column]
            return [sheet.require(name.strip(), "--label-column") for name in names]
        column = sheet.find(LABEL_COLUMNS[::-1] if self.labels == "numbers" else LABEL_COLUMNS)
        if column is not None:
            return [column]
        if self.label_pattern:
            return []
        parts = [c for c, name in enumerate(sheet.names) if name.startswith(("label ", "target "))]
        if self.labels == "numbers" and parts and sheet.names[parts[0]] in sheet.annotations:  # an archive's matrix y
            return parts
        raise InputError(
            f"{sheet.source} has no column named label, class or target. Name the one to learn from with "
            f"--label-column. {sheet.describe_columns()}"
        )

    def _group_column(self, sheet: Sheet) -> int | None:
        return sheet.require(self.group_column, "--group-column") if self.group_column else sheet.find(_GROUP_COLUMNS)

    def _id_column(self, sheet: Sheet, taken: Sequence[int]) -> int | None:
        if self.id_column:
            return sheet.require(self.id_column, "--id-column")
        named = [sheet.find([name]) for name in ID_COLUMNS[:-1]]
        others = (c for c in range(len(sheet.names)) if identifies(sheet, c) or (c == 0 and _is_text(sheet, c)))
        for column in (*named, *sorted(others, key=lambda c: sheet.names[c] == "unnamed 0")):
            if column is not None and column not in taken and len(set(sheet.texts(column))) == len(sheet.lines):
                return column
        return None

    def _add_features(
        self, dataset: Dataset, sheet: Sheet, numbers: Numbers, taken: set[int | None], id_column: int | None
    ) -> None:
        ignored = {sheet.require(name, "--ignore-columns") for name in self.ignore_columns}
        categories = {sheet.require(name, "--category-columns") for name in self.category_columns}
        free = [c for c, name in enumerate(sheet.names) if c not in taken | ignored and name not in sheet.annotations]
        ids = {c for c in free if c == id_column or (c not in categories and identifies(sheet, c))}
        usable = [c for c in free if c not in ids and self.needs_features]
        columns, dataset.values, left_out = find_features(
            sheet, usable, numbers, categories, numbers_only=self.numbers_only
        )
        left_out = {"it is an id": [sheet.names[c] for c in sorted(ids)], **left_out}
        remarks = [f"Not a feature, as {why}: {some(names)}." for why, names in left_out.items() if names]
        if self.needs_features and not columns.names:
            raise InputError(" ".join([f"{sheet.source} has no column to learn from.", *remarks]))
        dataset.schema.features = columns
        labels = dataset.schema.label_columns
        summary = f"{Path(sheet.source).name} has {len(sheet.lines):,} {sheet.row_word}s"
        summary += f" of {len(columns.names):,} features"
        if labels:
            summary += f", labelled by {some(labels)}"
        dataset.notes.append(f"{summary}.")
        if columns.names and not self.numbers_only:
            dataset.notes.append(f"The features are {some(columns.names, _FEATURES_LISTED)}.")
            dataset.cautions += leak_cautions(columns, dataset.values, dataset.items)[:_NAMES_SHOWN]
        dataset.notes += [*remarks, *_encoding_notes(columns, dataset.values)]

    def match(self, sheet: Sheet, columns: Columns, labels: Sequence[str] = ()) -> Dataset:
        """Read new rows of a table that was read before. Columns are found by name, and others ignored."""
        feature_columns = _find_columns(sheet, columns.names)
        numbers = Numbers(sheet, self.decimal)
        label_columns = [sheet.require(name, "--label-column") for name in labels]
        id_column = sheet.find([self.id_column])
        if id_column is None:
            id_column = replace(self, id_column="")._id_column(sheet, feature_columns)
        items = self.items(sheet, numbers, label_columns, id_column)
        are_numbered = id_column is not None and holds_row_numbers(sheet, id_column)
        for item, group in zip(items, sheet.texts(self._group_column(sheet)), strict=True):
            item.group = group
            item.numbered |= are_numbered
        values = np.empty((len(sheet.lines), len(feature_columns)))
        for feature, (name, column) in enumerate(zip(columns.names, feature_columns, strict=True)):
            cells = sheet.columns[column]
            if name in columns.levels:
                values[:, feature] = columns.codes(name, sheet.texts(column))
                for row in np.flatnonzero(values[:, feature] < 0).tolist():
                    items[row].note = f"the model has not seen {name} {str(cells[row])!r}"
            else:
                values[:, feature], invalid = numbers.read(column)
                for row in invalid:
                    location = f"{sheet.row_word} {sheet.lines[row]}"
                    items[row].fault = f"{str(cells[row])!r} in {name} is not a finite number ({location})"
        _note_far_values(items, values, columns)
        for item, gaps in zip(items, np.isnan(values).sum(axis=1), strict=True):
            if gaps:
                item.note = "; ".join(filter(None, (item.note, f"{gaps} missing value(s) filled in")))
                if gaps == len(feature_columns) and not item.fault:
                    item.fault = "all its values are missing"
        return Dataset(items, values=values)


class _Stacked(Sheet):
    """The train and the test tables as one, with the first one's columns."""

    def __init__(self, sheets: Sequence[Sheet]) -> None:
        first = sheets[0]
        columns = []
        for name in first.names:
            parts = [sheet.columns[sheet.require(name, Path(first.source).name)] for sheet in sheets]
            mixed = any(part.dtype == object for part in parts)
            columns.append(np.concatenate([text_column(part.tolist()) if mixed else part for part in parts]))
        self._origins = [(sheet, row) for sheet in sheets for row in range(len(sheet.lines))]
        self.splits = [split_in_name(Path(sheet.source).name) for sheet, _ in self._origins]
        lines = [line for sheet in sheets for line in sheet.lines]
        source = str(Path(first.source).parent)
        super().__init__(source, first.names, columns, lines, first.has_header, first.decimal, first.annotations)

    def place(self, row: int) -> str:
        sheet, own_row = self._origins[row]
        return sheet.place(own_row)


def some(names: Sequence[str], most: int = _NAMES_SHOWN) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def _find_columns(sheet: Sheet, names: Sequence[str]) -> list[int]:
    """By name; or in order, if the sheet has no header and as many columns as there are names."""
    found = [sheet.find([name]) for name in names]
    lacking = [name for name, column in zip(names, found, strict=True) if column is None]
    if not lacking:
        return [column for column in found if column is not None]
    if not sheet.has_header and len(sheet.names) == len(names):
        return list(range(len(names)))
    raise InputError(
        f"{sheet.source} lacks {len(lacking):,} of the {len(names):,} columns that the model needs: "
        f"{some(lacking)}. {sheet.describe_columns()}"
    )


def _note_far_values(items: Sequence[Item], values: np.ndarray, columns: Columns) -> None:
    """Of a row's values that lie outside the training range by more than its width, the farthest."""
    if not columns.ranges:
        return
    low, high = np.array([columns.ranges.get(name, (np.nan, np.nan)) for name in columns.names]).T
    outside = np.nan_to_num(np.maximum(low - values, values - high) / (high - low))
    for row in np.flatnonzero(outside.max(axis=1) > 1).tolist():
        column = outside[row].argmax()
        note = f"{columns.names[column]} is far outside the training range of {low[column]:.6g} to {high[column]:.6g}"
        items[row].note = "; ".join(filter(None, (items[row].note, note)))


def _is_text(sheet: Sheet, column: int) -> bool:
    return 2 * len(Numbers(sheet, ".").read(column)[1]) > len(sheet.lines) and any(map(str.isalpha, sheet.texts(0)[0]))


def _targets(sheet: Sheet, numbers: Numbers, column: int) -> np.ndarray:
    values, invalid = numbers.read(column)
    if invalid:
        cell = str(sheet.columns[column][invalid[0]])
        raise InputError(f"{sheet.place(invalid[0])}: the target {sheet.names[column]} must be a number; got {cell!r}.")
    return values


def _encoding_notes(columns: Columns, values: np.ndarray) -> list[str]:
    gaps = np.isnan(values).sum(axis=0)
    notes = []
    if columns.levels:
        notes.append(f"Read as categories, with a 0/1 column for each common value: {some(list(columns.levels))}.")
    if gaps.any():
        notes.append(
            f"{gaps.sum():,} missing values, in {some([columns.names[c] for c in np.flatnonzero(gaps)])}, are imputed "
            "from the training rows: by the median, or for a category by its values' shares."
        )
    return notes
