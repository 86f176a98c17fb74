"""From sheets to items with labels and a matrix of features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets import structure
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.dependence import carried_down, choose_group_column, order_in_time
from pipelines.datasets.label_cells import read_classes
from pipelines.datasets.schema import Columns, Schema
from pipelines.io.sheets.files import choose_tables, open_sheet, table_files
from pipelines.io.sheets.grids import LABEL_COLUMNS
from pipelines.io.sheets.numbers import Numbers
from pipelines.io.sheets.sheet import Sheet, text_column
from pipelines.io.sources import Sources
from pipelines.io.splits import parse_split, split_in_name
from pipelines.io.text import some
from pipelines.io.times import parse_time
from pipelines.media.tables import identity
from pipelines.media.tables.columns import find_features
from pipelines.media.tables.leaks import leak_cautions
from pipelines.media.tables.new_rows import find_columns, read_values
from pipelines.media.tables.summaries import find_summaries

_GROUP_COLUMNS = ("patient", "subject", "patient id", "subject id", "group id")
_NAMES_SHOWN = 8
_FEATURES_LISTED = 500
_IS_AN_ID, _IS_A_RUNNING_NUMBER = "it is an id", "it is a running number"

LeftOut = dict[str, list[str]]  # the columns that are no features, by the reason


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
    keep_columns: Sequence[str] = ()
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
        sheet = stacked(sheets)
        numbers = Numbers(sheet, self.decimal)
        label_columns = self._label_columns(sheet)
        group_column = self._group_column(sheet)
        time_column = sheet.find(structure.TIME_COLUMNS) if self.split == "time" else None
        split_column = sheet.find(structure.SPLIT_COLUMNS)
        ignored = {sheet.require(name, "--ignore-columns") for name in self.ignore_columns}
        items, id_column = self._items(sheet, numbers, label_columns, not_ids={*label_columns, *ignored})

        cells = zip(items, sheet.texts(time_column), sheet.texts(split_column), strict=True)
        for row, (item, time, split) in enumerate(cells):
            if time:
                item.time = parse_time(time, sheet.place(row))
            if self.split == "auto":
                item.split = parse_split(split, sheet.place(row))
                if not item.split and isinstance(sheet, _Stacked):
                    item.split = sheet.splits[row]

        dataset = Dataset(items, schema=Schema([sheet.names[column] for column in label_columns]))
        dataset.schema.id_column = "" if id_column is None else sheet.names[id_column]
        taken = {*label_columns, *ignored, group_column, time_column, split_column, id_column}
        free = [column for column in range(len(sheet.names)) if column not in taken]
        left_out = self._add_features(dataset, sheet, numbers, free)
        self._keep_apart(dataset, sheet, free, group_column, left_out)
        self._describe(dataset, sheet, left_out)
        return dataset

    def match(self, sheet: Sheet, columns: Columns, labels: Sequence[str] = ()) -> Dataset:
        """Read new rows of a table that was read before. Columns are found by name, and others ignored."""
        feature_columns = find_columns(sheet, columns.names)
        numbers = Numbers(sheet, self.decimal)
        label_columns = [sheet.require(name, "--label-column") for name in labels]
        reader = self if sheet.find([self.id_column]) is not None else replace(self, id_column="")
        items, id_column = reader._items(sheet, numbers, label_columns, not_ids={*feature_columns, *label_columns})
        are_numbered = id_column is not None and identity.holds_row_numbers(sheet, id_column)
        for row, group in enumerate(sheet.texts(self._group_column(sheet))):
            items[row].group = group
            if isinstance(sheet, _Stacked):
                items[row].split = sheet.splits[row]
            items[row].numbered |= are_numbered
        return Dataset(items, values=read_values(sheet, numbers, columns, items))

    def _items(
        self, sheet: Sheet, numbers: Numbers, label_columns: Sequence[int], not_ids: set[int]
    ) -> tuple[list[Item], int | None]:
        """Return an item for each row, and the column of their ids."""
        summaries = find_summaries(sheet, numbers)
        cases = sorted(set(range(len(sheet.lines))).difference(summaries))
        if self.id_column:
            id_column: int | None = sheet.require(self.id_column, "--id-column")
        else:
            tables = sheet.splits if isinstance(sheet, _Stacked) else [""] * len(sheet.lines)
            chosen_group = sheet.find([self.group_column])
            identities = identity.Identities(sheet, cases, tables)
            shared_on_purpose = {chosen_group} if chosen_group is not None and identities.fault(chosen_group) else set()
            id_column = identities.find(not_ids | shared_on_purpose)

        names, labels = sheet.texts(id_column), self._labels(sheet, numbers, label_columns)
        if id_column is None:
            items = [Item(str(row), label, numbered=True) for row, label in enumerate(labels)]
        else:  # a bare number in place of a missing id could be another row's id
            rows = zip(names, sheet.lines, labels, strict=True)
            items = [Item(name or f"{sheet.row_word} {line}", label, numbered=not name) for name, line, label in rows]
        if self.labels == "classes":
            structure.cut_labels(items, self.label_pattern, from_ids=not label_columns)
        for row in summaries:
            items[row].fault = f"it is a summary of the other rows ({sheet.row_word} {sheet.lines[row]})"
        return items, id_column

    def _labels(self, sheet: Sheet, numbers: Numbers, columns: Sequence[int]) -> Sequence[object]:
        if self.labels == "numbers" and columns:
            targets = np.column_stack([_targets(sheet, numbers, column) for column in columns])
            return [None if np.isnan(row).any() else row.tolist() for row in targets]
        cells = sheet.texts(columns[0] if columns else None)
        return read_classes(cells, sheet.place, are_whole=bool(self.label_pattern))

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

    def _add_features(self, dataset: Dataset, sheet: Sheet, numbers: Numbers, free: Sequence[int]) -> LeftOut:
        categories = {sheet.require(name, "--category-columns") for name in self.category_columns}
        kept = categories | {sheet.require(name, "--keep-columns") for name in self.keep_columns}
        free = [column for column in free if sheet.names[column] not in sheet.annotations]
        doubtful = [column for column in free if column not in kept]
        ids = {column for column in doubtful if identity.identifies(sheet, column)}
        if not self.numbers_only:  # a gene may have any name
            ids.update(identity.owner_columns(sheet, doubtful))
        usable = [column for column in free if column not in ids and self.needs_features]
        dataset.schema.features, dataset.values, left_out = find_features(
            sheet, usable, numbers, categories, numbers_only=self.numbers_only
        )

        left_out = {_IS_AN_ID: [sheet.names[column] for column in sorted(ids)], **left_out}
        if not self.numbers_only:
            columns, kept_names = dataset.schema.features, {sheet.names[column] for column in kept}
            owners = identity.unnamed_owners(columns, dataset.values, dataset.items)
            left_out[_IS_AN_ID] += [name for name in owners if name not in kept_names]
            running = identity.running_numbers(columns, dataset.values)
            left_out[_IS_A_RUNNING_NUMBER] = [name for name in running if name not in kept_names]
            _drop_features(dataset, [*left_out[_IS_AN_ID], *left_out[_IS_A_RUNNING_NUMBER]])
        return left_out

    def _keep_apart(
        self, dataset: Dataset, sheet: Sheet, free: Sequence[int], group_column: int | None, left_out: LeftOut
    ) -> None:
        """Settle which rows stay on one side of a split, and whether the test must be on later rows."""
        about = [column for column in free if not self.numbers_only or sheet.names[column] in sheet.annotations]
        named = {*left_out[_IS_AN_ID], *left_out.get(_IS_A_RUNNING_NUMBER, ())}
        ids = [column for column in free if sheet.names[column] in named]
        ids += identity.owner_columns(sheet, [column for column in about if sheet.names[column] in sheet.annotations])
        if group_column is None and not self.group_pattern:
            owners = {sheet.names[column]: carried_down(sheet.texts(column)) for column in ids}
            group_column = sheet.find([choose_group_column(owners, dataset.items)])
        for item, group in zip(dataset.items, carried_down(sheet.texts(group_column)), strict=True):
            item.group = group
        grouped_by = "" if group_column is None else sheet.names[group_column]
        structure.assign_groups(dataset, grouped_by, chosen=bool(self.group_column), pattern=self.group_pattern)
        if not dataset.schema.id_column:
            dataset.doubtful_ids = _doubt_of_ids(sheet, [c for c in ids if sheet.names[c] in left_out[_IS_AN_ID]])

        are_chosen = bool(self.group_column or self.group_pattern)
        id_column = sheet.find([dataset.schema.id_column])  # dates that never repeat may serve as the ids
        timed = [] if self.split != "auto" or self.numbers_only else [c for c in (*free, id_column) if c is not None]
        for column, times in identity.time_columns(sheet, timed).items():
            name = sheet.names[column]
            if order_in_time(dataset, times, name, must_keep_groups=are_chosen):
                if name in dataset.schema.features.names and name not in self.keep_columns:
                    left_out["it puts the rows in order of time"] = [name]
                    _drop_features(dataset, [name])
                return

    def _describe(self, dataset: Dataset, sheet: Sheet, left_out: LeftOut) -> None:
        columns, values, labels = dataset.schema.features, dataset.values, dataset.schema.label_columns
        assert values is not None
        remarks = [f"Not a feature, as {why}: {some(names)}." for why, names in left_out.items() if names]
        if left_out.get(_IS_A_RUNNING_NUMBER):
            remarks[-1] += " --keep-columns makes a column of numbers a feature all the same."
        if self.needs_features and not columns.names:
            raise InputError(" ".join([f"{sheet.source} has no column to learn from.", *remarks]))

        summary = f"{Path(sheet.source).name} has {len(sheet.lines):,} {sheet.row_word}s"
        summary += f" of {len(columns.names):,} features"
        if labels:
            summary += f", labelled by {some(labels)}"
        dataset.notes.append(f"{summary}.")
        if columns.names and not self.numbers_only:
            dataset.notes.append(f"The features are {some(columns.names, _FEATURES_LISTED)}.")
            dataset.cautions += leak_cautions(columns, values, dataset.items)[:_NAMES_SHOWN]
        if dataset.schema.id_column:
            dataset.notes.append(f"The rows are named by {dataset.schema.id_column}.")
        dataset.notes += _encoding_notes(columns, values)
        if self.needs_features:
            dataset.cautions += remarks


def stacked(sheets: Sequence[Sheet]) -> Sheet:
    return sheets[0] if len(sheets) == 1 else _Stacked(sheets)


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


def _drop_features(dataset: Dataset, names: Sequence[str]) -> None:
    assert dataset.values is not None
    columns = dataset.schema.features
    if set(names).intersection(columns.names):
        dataset.values = dataset.values[:, [name not in names for name in columns.names]]
        dataset.schema.features = columns.without(names)


def _doubt_of_ids(sheet: Sheet, ids: Sequence[int]) -> str:
    """Rows that have no ids are named by number, and someone may take those numbers for a column's values."""
    rows = range(len(sheet.lines))
    for column in ids:
        fault = identity.Identities(sheet, rows, [""] * len(rows)).fault(column)
        if fault and any(text.isdecimal() and int(text) in rows for text in sheet.texts(column)):
            return (
                f"{fault} Give each row an id of its own. If the corrections count the rows from 0, name "
                f"{sheet.names[column]} in --group-column or --ignore-columns."
            )
    return ""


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
