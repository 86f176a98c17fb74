"""A table's columns as numbers."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from pipelines._errors import InputError
from pipelines.io.numerals import is_number, parse_number, shown_mark, undecorated
from pipelines.io.sheets.sheet import Sheet

__all__ = ["MARKS", "MISSING", "Numbers", "is_number"]

MISSING = frozenset({"", "na", "n/a", "nan", "null", "<null>", "<na>", "?", "#n/a", "-", "--", "–", "."})
MARKS = {"point": ".", "comma": ",", ".": ".", ",": ",", "": ""}


class Numbers:
    """Reads a sheet's columns. 1,234 is read by the other cells' decimal mark, and refused if they show none."""

    def __init__(self, sheet: Sheet, decimal: str = "") -> None:
        if decimal.lower() not in MARKS:
            raise InputError(f"--decimal must be point or comma; got {decimal!r}.")
        self._sheet = sheet
        self._given = MARKS[decimal.lower()]

    def read(self, column: int) -> tuple[np.ndarray, list[int]]:
        """Return the values, NaN where missing, and the rows that hold something other than a finite number."""
        cells = self._sheet.columns[column]
        if cells.dtype != object or (self._given or self._sheet.decimal) != ",":
            with suppress(ValueError):
                if cells.dtype != object or "_" not in "".join(cells):  # Python would read 1_2 as 12
                    values = cells.astype(np.float64)
                    return values, np.flatnonzero(np.isinf(values)).tolist()
        plain = {cell: undecorated(cell) for cell in set(cells) if cell.lower() not in MISSING}
        mark = self._given or shown_mark(plain.values()) or self._mark_of_others(column, plain)
        found = {cell: parse_number(text, mark) for cell, text in plain.items()}
        values = np.array([found.get(cell, np.nan) for cell in cells])
        return values, np.flatnonzero(np.isinf(values)).tolist()

    def _mark_of_others(self, column: int, plain: dict[str, str]) -> str:
        doubtful = [cell for cell, text in plain.items() if parse_number(text, ".") != parse_number(text, ",")]
        if doubtful and self._file_mark:
            return self._file_mark
        if not any("," in cell for cell in doubtful):
            return "."
        row = next(row for row, cell in enumerate(self._sheet.columns[column]) if cell in doubtful)
        raise InputError(
            f"{self._sheet.place(row)}: {self._sheet.columns[column][row]!r} in {self._sheet.names[column]} may have "
            "a decimal comma or a thousands separator. Say which with --decimal comma or --decimal point."
        )

    @cached_property
    def _file_mark(self) -> str:
        texts = (column for column in self._sheet.columns[:500] if column.dtype == object)
        return shown_mark(undecorated(cell) for column in texts for cell in column[:500])
