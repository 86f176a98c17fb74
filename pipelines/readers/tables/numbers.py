"""Numbers as people write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np

from pipelines._errors import InputError
from pipelines.readers.tables.sheet import Sheet

MISSING = frozenset({"", "na", "n/a", "nan", "null", "<null>", "<na>", "?", "#n/a", "-", "--", "–", "."})
MARKS = {"point": ".", "comma": ",", ".": ".", ",": ",", "": ""}
_DECORATION = re.compile(r"[\s'’$€£¥%]")
_FORMS = {
    mark: re.compile(
        rf"[-+]?([1-9]\d{{0,2}}(\{other}\d{{3}})+|\d+|(?=\{mark}\d))(\{mark}\d*)?([eE][-+]?\d+)?", re.ASCII
    )
    for mark, other in (".,", ",.")
}


class Numbers:
    """Reads a sheet's columns. 1,234 is read by the other cells' decimal mark, and refused if they show none."""

    def __init__(self, sheet: Sheet, decimal: str = "") -> None:
        if decimal.lower() not in MARKS:
            raise InputError(f"--decimal must be point or comma; got {decimal!r}.")
        self._sheet, self._given = sheet, MARKS[decimal.lower()]

    def read(self, column: int) -> tuple[np.ndarray, list[int]]:
        """Return the values, NaN where missing, and the rows that hold something other than a finite number."""
        cells = self._sheet.columns[column]
        if cells.dtype != object or (self._given or self._sheet.decimal) != ",":
            with suppress(ValueError):
                if cells.dtype != object or "_" not in "".join(cells):  # Python would read 1_2 as 12
                    values = cells.astype(np.float64)
                    return values, np.flatnonzero(np.isinf(values)).tolist()
        plain = {cell: _plain(cell) for cell in set(cells) if cell.lower() not in MISSING}
        mark = self._given or _shown_mark(plain.values()) or self._mark_of_others(column, plain)
        found = {cell: _parse(text, mark) for cell, text in plain.items()}
        values = np.array([found.get(cell, np.nan) for cell in cells])
        return values, np.flatnonzero(np.isinf(values)).tolist()

    def _mark_of_others(self, column: int, plain: dict[str, str]) -> str:
        doubtful = [cell for cell, text in plain.items() if _parse(text, ".") != _parse(text, ",")]
        if not doubtful or self._file_mark:
            return self._file_mark if doubtful else "."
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
        return _shown_mark(_plain(cell) for column in texts for cell in column[:500])


def is_number(cell: str) -> bool:
    return any(form.fullmatch(_plain(cell)) for form in _FORMS.values())


def _plain(cell: str) -> str:
    text = _DECORATION.sub("", cell).replace("−", "-")
    return f"-{text[1:-1]}" if text[:1] + text[-1:] == "()" else text


def _parse(text: str, mark: str) -> float:
    """Infinity stands for what is not a number."""
    if not _FORMS[mark].fullmatch(text):
        return np.inf
    return float(text.replace("." if mark == "," else ",", "").replace(",", "."))


def _shown_mark(texts: Iterable[str]) -> str:
    votes = 0
    for text in texts:
        if "." in text or "," in text:
            votes += bool(_FORMS["."].fullmatch(text)) - bool(_FORMS[","].fullmatch(text))
    return "." if votes > 0 else "," if votes < 0 else ""
