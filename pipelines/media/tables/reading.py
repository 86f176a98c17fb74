"""From a sheet to items with a matrix of features."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.catalogue import MOST_COLUMNS_KEPT, Catalogue, read_splits, read_times
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.dependence import carried_down, choose_group_column, order_in_time
from pipelines.datasets.reading import Reading
from pipelines.datasets.schema import Columns
from pipelines.datasets.structure import SPLIT_COLUMNS, TIME_COLUMNS, assign_groups
from pipelines.io.sheets.numbers import Numbers
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.splits import split_in_name
from pipelines.io.text import some
from pipelines.media.tables import identity
from pipelines.media.tables.columns import find_features
from pipelines.media.tables.leaks import leak_cautions
from pipelines.media.tables.new_rows import find_columns, read_values
from pipelines.media.tables.summaries import find_summaries

GROUP_COLUMNS = ("patient", "subject", "patient id", "subject id", "group id")
_NAMES_SHOWN = 8
_FEATURES_LISTED = 500
_IS_AN_ID, _IS_A_RUNNING_NUMBER = "it is an id", "it is a running number"

LeftOut = dict[str, list[str]]  # the columns that are no features, by the reason


@dataclass(frozen=True)
class TableReader:
    """How to read a table, besides what `reading` says."""

    reading: Reading
    id_column: str = ""
    ignore_columns: Sequence[str] = ()
    category_columns: Sequence[str] = ()
    keep_columns: Sequence[str] = ()
    decimal: str = ""
    numbers_only: bool = False
    reads_text: bool = True  # whether dates and free text are features

    def list_rows(self, sheet: Sheet) -> Catalogue:
        """Make an item of each row."""
        summaries = find_summaries(sheet, Numbers(sheet, self.decimal))
        id_column = self._find_ids(sheet, sorted(set(range(len(sheet.lines))).difference(summaries)))
        are_numbers = id_column is None or (bool(self.reading.trained) and identity.holds_row_numbers(sheet, id_column))
        items = []
        for row, name in enumerate(sheet.texts(id_column)):
            # A bare number in place of a missing id could be another row's id.
            nameless = str(row) if id_column is None else f"{sheet.row_word} {sheet.lines[row]}"
            items.append(Item(name or nameless, numbered=are_numbers or not name, line=row))
        for row in summaries:
            items[row].fault = f"it is a summary of the other rows ({sheet.row_word} {sheet.lines[row]})"
        if self.reading.split == "time":
            read_times(items, sheet)
        elif self.reading.split == "auto":
            read_splits(items, sheet, by_file_name=bool(sheet.files))
        for row, file in enumerate(sheet.files if self.reading.trained else ()):  # which may each count ids from 1
            items[row].split = split_in_name(Path(file).name)
        return Catalogue(sheet.source, Dataset(items), sheet, id_column=id_column)

    def tabulate(self, catalogue: Catalogue, sheet: Sheet) -> Dataset:
        """Find the features among the columns that have no other use, and the rows that belong together."""
        dataset, id_column, group_column = catalogue.dataset, catalogue.id_column, self._group_column(sheet)
        dataset.schema.id_column = "" if id_column is None else sheet.names[id_column]
        time_column = sheet.find(TIME_COLUMNS) if self.reading.split == "time" else None
        ignored = {sheet.require(name, "--ignore-columns") for name in self.ignore_columns}
        taken = {*catalogue.label_columns, *ignored, group_column, time_column, sheet.find(SPLIT_COLUMNS), id_column}
        free = [column for column in range(len(sheet.names)) if column not in taken]
        left_out = self._add_features(dataset, sheet, Numbers(sheet, self.decimal), free)
        self._keep_apart(dataset, sheet, free, group_column, left_out)
        self._describe(dataset, sheet, left_out)
        private = [sheet.names[column] for column in ignored]  # a model must not hold what it was told to ignore
        features = dataset.schema.features
        dataset.columns = catalogue.own_columns(but={*features.names, *private} - {*features.dates})
        _keep_texts(dataset, sheet, features)
        return dataset

    def match(self, catalogue: Catalogue, sheet: Sheet) -> Dataset:
        """Read a saved model's new rows. Its columns are found by name, and others are no features."""
        dataset, features = catalogue.dataset, self._trained_features
        for item, group in zip(dataset.items, sheet.texts(self._group_column(sheet)), strict=True):
            item.group = group
        dataset.values = read_values(sheet, Numbers(sheet, self.decimal), features, dataset.items)
        _keep_texts(dataset, sheet, features)
        if self.reading.labelled:
            dataset.columns = catalogue.own_columns(
                but=set(features.names) if len(features.names) > MOST_COLUMNS_KEPT else ()
            )
        return dataset

    @property
    def _trained_features(self) -> Columns:
        return self.reading.trained.features if self.reading.trained and self.reading.needs_content else Columns()

    def _find_ids(self, sheet: Sheet, cases: Sequence[int]) -> int | None:
        trained = self.reading.trained
        not_ids = {*map(sheet.look_up, self.reading.label_names), *find_columns(sheet, self._trained_features.names)}
        if trained and sheet.find([trained.id_column]) is not None:
            return sheet.find([trained.id_column])
        if self.id_column:
            return sheet.require(self.id_column, "--id-column")
        identities = identity.Identities(sheet, cases, sheet.files or [""] * len(sheet.lines))
        chosen_group = sheet.find([self.reading.group_column])
        if chosen_group is not None and identities.fault(chosen_group):  # rows share its values on purpose
            not_ids.add(chosen_group)
        return identities.find(not_ids | set(map(sheet.look_up, self.ignore_columns)))

    def _group_column(self, sheet: Sheet) -> int | None:
        chosen = self.reading.group_column
        return sheet.require(chosen, "--group-column") if chosen else sheet.find(GROUP_COLUMNS)

    def _add_features(self, dataset: Dataset, sheet: Sheet, numbers: Numbers, free: Sequence[int]) -> LeftOut:
        categories = {sheet.require(name, "--category-columns") for name in self.category_columns}
        kept = categories | {sheet.require(name, "--keep-columns") for name in self.keep_columns}
        free = [column for column in free if sheet.names[column] not in sheet.annotations]
        doubtful = [column for column in free if column not in kept]
        ids = {column for column in doubtful if identity.identifies(sheet, column)}
        if not self.numbers_only:  # a gene may have any name
            ids.update(identity.owner_columns(sheet, doubtful))
        usable = [column for column in free if column not in ids and self.reading.needs_content]
        dataset.schema.features, dataset.values, left_out = find_features(
            sheet,
            usable,
            numbers,
            categories,
            numbers_only=self.numbers_only,
            reads_text=self.reads_text and not self.numbers_only,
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
        if group_column is None and not self.reading.group_pattern:
            owners = {sheet.names[column]: carried_down(sheet.texts(column)) for column in ids}
            group_column = sheet.find([choose_group_column(owners, dataset.items)])
        for item, group in zip(dataset.items, carried_down(sheet.texts(group_column)), strict=True):
            item.group = group
        grouped_by = "" if group_column is None else sheet.names[group_column]
        assign_groups(dataset, grouped_by, chosen=bool(self.reading.group_column), pattern=self.reading.group_pattern)
        if not dataset.schema.id_column:
            dataset.doubtful_ids = _doubt_of_ids(sheet, [c for c in ids if sheet.names[c] in left_out[_IS_AN_ID]])

        are_chosen = bool(self.reading.group_column or self.reading.group_pattern)
        id_column = sheet.find([dataset.schema.id_column])  # dates that never repeat may serve as the ids
        timed = (
            []
            if self.reading.split != "auto" or self.numbers_only
            else [c for c in (*free, id_column) if c is not None]
        )
        for column, times in identity.time_columns(sheet, timed).items():
            name = sheet.names[column]
            if order_in_time(dataset, times, name, must_keep_groups=are_chosen):
                if name in dataset.schema.features.dates:
                    dataset.schema.features.dates[name]["has_trend"] = name in self.keep_columns
                elif name in dataset.schema.features.names and name not in self.keep_columns:
                    left_out["it puts the rows in order of time"] = [name]
                    _drop_features(dataset, [name])
                return

    def _describe(self, dataset: Dataset, sheet: Sheet, left_out: LeftOut) -> None:
        columns, values, labels = dataset.schema.features, dataset.values, dataset.schema.label_columns
        assert values is not None
        remarks = [f"Not a feature, as {why}: {some(names)}." for why, names in left_out.items() if names]
        if left_out.get(_IS_A_RUNNING_NUMBER):
            remarks[-1] += " --keep-columns makes a column of numbers a feature all the same."
        if self.reading.needs_content and not columns.names:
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
        if self.reading.needs_content:
            dataset.cautions += remarks


def _keep_texts(dataset: Dataset, sheet: Sheet, features: Columns) -> None:
    """Give each row its free texts, by their columns' names, as its content."""
    found = dict(zip(features.names, find_columns(sheet, features.names), strict=True)) if features.texts else {}
    for name in features.texts:
        for item, text in zip(dataset.items, sheet.texts(found[name]), strict=True):
            item.content = (item.content or {}) | {name: text}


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


def _encoding_notes(columns: Columns, values: np.ndarray) -> list[str]:
    gaps = np.isnan(values).sum(axis=0)
    notes = []
    if columns.levels:
        notes.append(f"Read as categories, with a 0/1 column for each common value: {some(list(columns.levels))}.")
    if columns.texts:
        notes.append(f"Read as free text, and scored by its words: {some(columns.texts)}.")
    for name, how in columns.dates.items():
        example = "the day before the month" if how["day_first"] else "the month before the day"
        notes.append(f"{name} was read as dates, with {example}.")
    if gaps.any():
        notes.append(
            f"{gaps.sum():,} missing values, in {some([columns.names[c] for c in np.flatnonzero(gaps)])}, are imputed "
            "from the training rows: by the median, or for a category by its values' shares."
        )
    return notes
