"""Cells under named columns, whatever file they came from."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pipelines._errors import InputError
from pipelines.io.limits import check_table
from pipelines.io.listings import column_key
from pipelines.io.text import abridged, composed


@dataclass
class Sheet:
    source: str  # for messages
    names: list[str]
    columns: list[np.ndarray]  # each of numbers, or of str objects
    lines: Sequence[int]  # where each row is in the file, from 1
    has_header: bool = True
    decimal: str = ""  # the mark that the file's delimiter suggests
    annotations: set[str] = field(default_factory=set)  # columns that describe the rows, and are never features
    row_word: str = "row"  # "column" where the file is transposed
    files: Sequence[str] = ()  # the file of each row, where several were stacked

    def __post_init__(self) -> None:
        if not len(self.lines):
            raise InputError(f"{self.source} has no rows of data.")
        check_table(len(self.lines), len(self.names), self.source)
        seen: Counter[str] = Counter()
        for column, name in enumerate(self.names):
            seen[name] += 1
            if seen[name] > 1:
                self.names[column] = f"{name} ({seen[name]})"

    @cached_property
    def _column_of(self) -> tuple[dict[str, int], dict[str, int]]:
        """The first column of each name, and of each name's key."""
        backwards = list(enumerate(self.names))[::-1]
        return {name: column for column, name in backwards}, {column_key(name): column for column, name in backwards}

    def find(self, names: Iterable[str]) -> int | None:
        """Return the first of `names` that is present: as written, else whatever its letter case and spacing."""
        by_name, by_key = self._column_of
        for name in names:
            if name in by_name:
                return by_name[name]
            key = column_key(name)
            if key and key in by_key:
                return by_key[key]
        return None

    def name_of(self, names: Iterable[str]) -> str:
        """Return how the sheet spells the first of `names` that it has, or "" if it has none."""
        column = self.find(names)
        return "" if column is None else self.names[column]

    def look_up(self, name: str) -> int | None:
        """Find a column that the user has named, for which "last" will do."""
        is_last = name.lower() in ("last", "-1") and name not in self.names
        return len(self.names) - 1 if is_last else self.find([name])

    def require(self, name: str, flag: str) -> int:
        column = self.look_up(name)
        if column is None:
            raise InputError(f"{self.source} has no column {name!r}, which {flag} names. {self.describe_columns()}")
        return column

    def describe_columns(self) -> str:
        if not self.has_header:
            return f"It has no header, so its columns are numbered from 0 to {len(self.names) - 1}."
        names = [name for name in self.names if name in self.annotations] or self.names
        kind = "annotations" if self.annotations else "columns"
        return f"Its {kind} are: {abridged([name[:40] for name in names], 40)}."

    def place(self, row: int) -> str:
        return f"{self.file_of(row)}, {self.row_word} {self.lines[row]}"

    def file_of(self, row: int) -> str:
        return self.files[row] if self.files else self.source

    def texts(self, column: int | None) -> list[str]:
        return [""] * len(self.lines) if column is None else list(map(as_text, self.columns[column].tolist()))


def as_text(cell: object) -> str:
    """Return a cell as its owner would write it: 7, not 7.0."""
    if isinstance(cell, float):
        if math.isnan(cell):
            return ""
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else repr(cell)
    return "" if cell is None else composed(str(cell).strip())


def text_column(cells: Iterable[object]) -> np.ndarray:
    return np.array(list(map(as_text, cells)), dtype=object)
