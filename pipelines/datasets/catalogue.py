"""The items that a medium finds, with what the user's lists and folders say about each."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.dependence import carried_down, choose_group_column, names_an_owner, order_in_time
from pipelines.datasets.reading import Reading
from pipelines.datasets.structure import SPLIT_COLUMNS, TIME_COLUMNS, assign_groups
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.splits import parse_split, split_in_name
from pipelines.io.times import parse_time, times_in_column

MOST_COLUMNS_KEPT = 50
_LONGEST_CELL_KEPT = 200  # characters, on average


@dataclass
class Catalogue:
    """A medium opens one, the labels are read from it, and the medium then makes a dataset of it."""

    source: Path | str
    dataset: Dataset
    sheet: Sheet | None = None  # an item's `line` is its row here
    folders: Mapping[str, str | None] = field(default_factory=dict)  # by id: the folder that names a file's kind
    id_column: int | None = None
    content_columns: Collection[int | None] = ()  # those that hold the item itself, such as its text
    label_columns: Sequence[int] = ()
    has_whole_cells: bool = False  # whether a cell is one name, even if it holds commas

    @property
    def items(self) -> list[Item]:
        return self.dataset.items

    def cells(self, column: int | None) -> list[str]:
        """Return each item's cell, or "" for an item that the sheet lacks."""
        texts = self.sheet.texts(column) if self.sheet else []
        return [texts[item.line] if item.line >= 0 and texts else "" for item in self.items]

    def place(self, row: int) -> str:
        line = self.items[row].line
        return self.sheet.place(line) if self.sheet and line >= 0 else self.items[row].id

    def own_columns(self, but: Collection[str] = ()) -> dict[str, np.ndarray]:
        """Return the short columns, by which a search can be narrowed."""
        sheet, kept = self.sheet, dict[str, np.ndarray]()
        if sheet is None:
            return kept
        for column in sorted(range(len(sheet.names)), key=lambda column: sheet.names[column] not in sheet.annotations):
            if column in self.content_columns or sheet.names[column] in but or len(kept) == MOST_COLUMNS_KEPT:
                continue
            cells = sheet.texts(column)
            if sum(map(len, cells)) <= _LONGEST_CELL_KEPT * len(cells):
                kept[sheet.names[column]] = np.array(cells, dtype=object)
        return kept


def listed_items(sheet: Sheet, id_column: int | None, reading: Reading) -> list[Item]:
    """Make an item of each row, with its group, its split and its time."""
    names = sheet.texts(id_column)
    has_ids, has_several_files = any(names), len(set(sheet.files)) > 1
    places = Counter[str]()
    items = []
    for row, name in enumerate(names):
        file = sheet.file_of(row)
        prefix = f"{Path(file).name}/" if has_several_files else ""
        nameless = f"{prefix}row {sheet.lines[row]}" if has_ids else f"{prefix}{places[file]}"  # unlike any id
        places[file] += 1
        items.append(Item(name or nameless, numbered=not name, line=row))
    if reading.group_column:
        for item, group in zip(items, sheet.texts(sheet.require(reading.group_column, "--group-column")), strict=True):
            item.group = group
    if reading.split == "auto":
        read_splits(items, sheet, by_file_name=True)
    if reading.split == "time":
        read_times(items, sheet)
    return items


def read_splits(items: Sequence[Item], sheet: Sheet, *, by_file_name: bool) -> None:
    by_file = {file: split_in_name(Path(file).name) for file in set(sheet.files or [sheet.source]) if by_file_name}
    for row, (item, cell) in enumerate(zip(items, sheet.texts(sheet.find(SPLIT_COLUMNS)), strict=True)):
        item.split = parse_split(cell, sheet.place(row)) or by_file.get(sheet.file_of(row), "")


def read_times(items: Sequence[Item], sheet: Sheet) -> None:
    for row, (item, cell) in enumerate(zip(items, sheet.texts(sheet.find(TIME_COLUMNS)), strict=True)):
        if cell:
            item.time = parse_time(cell, sheet.place(row))


def keep_apart(catalogue: Catalogue, reading: Reading, usual_groups: Sequence[str] = ()) -> None:
    """Settle which items stay on one side of a split, and whether the test must be on later items."""
    dataset, sheet = catalogue.dataset, catalogue.sheet
    if reading.group_column and sheet is None:
        raise InputError(f"{catalogue.source} has folders and no list, so --group-column has no column to name.")
    unusable = {*catalogue.label_columns, *catalogue.content_columns}
    names = enumerate(sheet.names if sheet else ())
    columns = {name: catalogue.cells(column) for column, name in names if column not in unusable}
    grouped_by = reading.group_column or (sheet.name_of(usual_groups) if sheet else "")
    if not (grouped_by or reading.group_pattern):
        owners = {name: cells for name, cells in columns.items() if names_an_owner(name, cells)}
        grouped_by = choose_group_column(owners, dataset.items)
    if grouped_by and grouped_by in columns:
        n_listed = sum(item.line >= 0 for item in dataset.items)
        for item, group in zip(dataset.items, carried_down(columns[grouped_by][:n_listed]), strict=False):
            item.group = group
    assign_groups(dataset, grouped_by, chosen=bool(reading.group_column), pattern=reading.group_pattern)

    are_chosen = bool(reading.group_column or reading.group_pattern)
    for name, cells in columns.items() if reading.split == "auto" else ():
        times = times_in_column(name, np.array(cells, dtype=object))
        if times is not None and order_in_time(dataset, times, name, must_keep_groups=are_chosen):
            return


def make_ids_distinct(items: Sequence[Item], source: object) -> None:
    """Refuse an id that two items have. Where only train and test share ids, put each one's split in front."""
    if len({item.id for item in items}) < len({(item.split, item.id) for item in items}) == len(items):
        for item in items:
            item.id = f"{item.split}/{item.id}"
    seen = set()
    for item in items:
        if item.id in seen:
            raise InputError(f"{source}: two items have the id {item.id!r}.")
        seen.add(item.id)
