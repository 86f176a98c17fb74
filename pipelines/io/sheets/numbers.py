"""A table's columns as numbers."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from pipelines._errors import InputError
from pipelines.io.numerals import currency_of, is_number, parse_number, shown_mark, undecorated
from pipelines.io.sheets.sheet import Sheet

__all__ = ["DOUBTFUL", "MARKS", "MISSING", "Numbers", "is_number"]

MISSING = frozenset({"", "na", "n/a", "nan", "null", "<null>", "<na>", "?", "#n/a", "-", "--", "–", "."})
DOUBTFUL = "?"  # a sheet's mark, where its points may be thousands separators
_COLUMNS_KEPT = 30
MARKS = {"point": ".", "comma": ",", ".": ".", ",": ",", "": ""}


class Numbers:
    """Reads a sheet's columns. 1,234 is read by the other cells' decimal mark, and refused if they show none."""

    def __init__(self, sheet: Sheet, decimal: str = "") -> None:
        if decimal.lower() not in MARKS:
            raise InputError(f"--decimal must be point or comma; got {decimal!r}.")
        self._sheet = sheet
        self._given = MARKS[decimal.lower()]
        self._kept: dict[int, tuple[np.ndarray, list[int]]] = {}  # the first columns are asked for several times

    def read(self, column: int) -> tuple[np.ndarray, list[int]]:
        """Return the values, NaN where missing, and the rows that hold something other than a finite number."""
        found = self._kept.get(column) or self._parse(column)
        if column < _COLUMNS_KEPT:
            self._kept[column] = found
        return found

    def _parse(self, column: int) -> tuple[np.ndarray, list[int]]:
        cells = self._sheet.columns[column]
        if cells.dtype != object or (self._given or self._sheet.decimal) not in (",", DOUBTFUL):
            with suppress(ValueError):
                if cells.dtype != object or "_" not in "".join(cells):  # Python would read 1_2 as 12
                    values = cells.astype(np.float64)
                    return values, np.flatnonzero(np.isinf(values)).tolist()
        plain = {cell: undecorated(cell) for cell in set(cells) if cell.lower() not in MISSING}
        mark = self._given or shown_mark(plain.values()) or self._mark_of_others(column, plain)
        found = {cell: parse_number(text, mark) for cell, text in plain.items()}
        self._check_one_scale(column, found)
        values = np.array([found.get(cell, np.nan) for cell in cells])
        return values, np.flatnonzero(np.isinf(values)).tolist()

    def _mark_of_others(self, column: int, plain: dict[str, str]) -> str:
        doubtful = [cell for cell, text in plain.items() if parse_number(text, ".") != parse_number(text, ",")]
        if doubtful and self._file_mark:
            return self._file_mark
        # 1.234 is nearly always a fraction; but not as an amount of money, or beside 950 where semicolons part cells.
        is_among_whole = self._sheet.decimal == DOUBTFUL and any(text.isdecimal() for text in plain.values())
        if not any("," in cell or currency_of(cell) or is_among_whole for cell in doubtful):
            return "."
        row = next(row for row, cell in enumerate(self._sheet.columns[column]) if cell in doubtful)
        raise InputError(
            f"{self._sheet.place(row)}: {self._sheet.columns[column][row]!r} in {self._sheet.names[column]} may have "
            "a decimal mark or a thousands separator. Name the decimal mark with --decimal comma or --decimal point."
        )

    def _check_one_scale(self, column: int, found: dict[str, float]) -> None:
        """45% beside 0.45, or dollars beside euros."""
        numbers = sorted(cell for cell, value in found.items() if np.isfinite(value))
        percentages = [cell for cell in numbers if "%" in cell]
        shares = [cell for cell in numbers if "%" not in cell and 0 < abs(found[cell]) <= 1] if percentages else []
        by_currency = [cell for sign, cell in {currency_of(cell): cell for cell in numbers}.items() if sign]
        clash = [percentages[0], shares[0]] if shares else by_currency[:2]
        if len(clash) == 2 and 2 * len(numbers) > len(found):
            row = self._sheet.columns[column].tolist().index(clash[1])
            raise InputError(
                f"{self._sheet.place(row)}: {self._sheet.names[column]} has {clash[1]!r} beside {clash[0]!r}, which is "
                "on another scale. Write the column one way, or name it in --ignore-columns."
            )

    @cached_property
    def _file_mark(self) -> str:
        texts = (column for column in self._sheet.columns[:500] if column.dtype == object)
        return shown_mark(undecorated(cell) for column in texts for cell in column[:500])
