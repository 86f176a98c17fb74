"""Lists of records: delimited text or JSON lines, as rows of cells under named columns."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pipelines._errors import InputError
from pipelines.io.json_values import json_values
from pipelines.io.limits import check_table
from pipelines.io.sources import Sources
from pipelines.io.text import abridged, suffix_of

LISTING_SUFFIXES = frozenset({".csv", ".tsv", ".jsonl", ".ndjson"})
_DELIMITERS = "\t;,|"
_ROWS_TO_SNIFF = 200
_TITLE_ROWS = 20


class Row(NamedTuple):
    line: int
    cells: list[Any]

    def cell(self, column: int | None) -> Any:
        """Return the value, or "" where the row or the column is absent."""
        return "" if column is None or column >= len(self.cells) else self.cells[column]

    def text(self, column: int | None) -> str:
        value = self.cell(column)
        return "" if value is None else str(value).strip()


@dataclass(frozen=True)
class Listing:
    path: Path
    columns: list[str] | None  # None where no header was recognised; `rows` then holds every row
    rows: list[Row]

    def find(self, names: Iterable[str]) -> int | None:
        """Return the column of the first of `names` that is present, whatever its letter case and spacing."""
        keys = [column_key(column) for column in self.columns or ()]
        return next((keys.index(key) for key in map(column_key, names) if key in keys), None)

    def require(self, name: str, flag: str) -> int:
        column = self.find([name])
        if column is None:
            raise InputError(f"{self.path} has no column {name!r}, which {flag} names. {self.describe_columns()}")
        return column

    def describe_columns(self) -> str:
        if self.columns:
            return f"Its columns are: {abridged([name[:40] for name in self.columns], 30)}."
        if self.rows and self.rows[0].cells:
            return f"Its first row is: {abridged([str(cell)[:40] for cell in self.rows[0].cells], 30)}."
        return "It is empty."

    def place(self, row: Row) -> str:
        return f"{self.path}, row {row.line}"


@lru_cache(maxsize=2**16)
def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def read_listing(path: Path, known_columns: Collection[str], sources: Sources) -> Listing:
    """Read the file. Its header is the early row that names the most of `known_columns`."""
    if suffix_of(path) in (".jsonl", ".ndjson", ".json"):
        return _read_json_records(path, sources.read_text(path))
    rows, _ = read_delimited(path, sources.read_table_text(path), known_columns)
    start, n_known = _find_header(rows, set(map(column_key, known_columns)))
    if not n_known:
        return Listing(path, None, rows)
    header = without_empty_tail([cell.strip() for cell in rows[start].cells])
    # Files joined end to end repeat their header.
    return Listing(path, header, [row for row in rows[start + 1 :] if row.cells != rows[start].cells])


def read_delimited(
    path: Path, text: str, known_columns: Collection[str], delimiters: str = _DELIMITERS
) -> tuple[list[Row], str]:
    """Return the rows that are not empty, and the delimiter."""
    known = set(map(column_key, known_columns))
    text = text.replace("\0", "")  # fixed-width exports pad with it
    if declared := re.match(r'"?sep=([^"\n])"?\n', text):  # Excel's own hint
        delimiter = declared[1]
        text = text[declared.end() - 1 :]  # its line end stays, so that rows keep their numbers
    else:
        delimiter = max(delimiters, key=lambda candidate: _fitness(text, candidate, known))
    return _parse(path, text, delimiter), delimiter


def _parse(path: Path, text: str, delimiter: str) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    for strict in (True, False):
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
        rows = []
        last_lines = {}  # of the rows that span several
        line = 1
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    rows.append(Row(line, cells))
                if reader.line_num > line:
                    last_lines[line] = reader.line_num
                line = reader.line_num + 1
            return _without_stray_quotes(rows, last_lines, text, delimiter) if last_lines else rows
        except csv.Error as error:
            # Text after a closing quote is harmless on one line. A quote left open would swallow rows.
            if not strict or reader.line_num > line or "end of data" in str(error):
                raise InputError(f"{path}, row {line}: a quotation mark is opened and not closed.") from None
    return rows


def _without_stray_quotes(rows: list[Row], last_lines: dict[int, int], text: str, delimiter: str) -> list[Row]:
    """Give back the rows that lie between two quotation marks which were only text."""
    lines = text.split("\n")
    plain = [row for row in rows if row.line not in last_lines]

    @cache
    def values_in(column: int) -> set[str]:
        return {row.text(column) for row in plain} - {""}

    def fits(cell: str, column: int) -> bool:
        return cell.strip() in values_in(column) or cell.strip().isdecimal()

    found = []
    for row in rows:
        numbers = range(row.line, last_lines.get(row.line, 0) + 1)
        swallowed = [Row(line, lines[line - 1].split(delimiter)) for line in numbers if lines[line - 1].strip()]
        width = len(row.cells)
        are_rows = len(swallowed) > 1 and width > 1 and all(len(one.cells) == width for one in swallowed)
        # A text may have a comma on each of its lines, but it has no tab there.
        if are_rows and delimiter != "\t":
            are_rows = any(all(fits(one.cells[column], column) for one in swallowed) for column in range(width))
        found += swallowed if are_rows else [row]
    return found


def _fitness(text: str, delimiter: str, known: set[str]) -> tuple[int, int, int]:
    try:
        parsed = islice(csv.reader(io.StringIO(text[: 2**17]), delimiter=delimiter), _ROWS_TO_SNIFF)
        rows = [Row(0, cells) for cells in parsed if any(cells)]
    except csv.Error:
        return (0, 0, 0)
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return _find_header(rows, known)[1], widths.total(), max(widths.values(), default=0)


def _find_header(rows: list[Row], known: set[str]) -> tuple[int, int]:
    """Return the header's index and the number of known names in it."""
    counts = [len(known.intersection(map(column_key, row.cells))) for row in rows[:_TITLE_ROWS]]
    return (counts.index(max(counts)), max(counts)) if counts else (0, 0)


def without_empty_tail(cells: list[str]) -> list[str]:
    while cells and cells[-1] == "":
        cells.pop()
    return cells


def _read_json_records(path: Path, text: str) -> Listing:
    records = list(json_values(path, text))
    for line, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{path}, row {line}: each line must be a JSON object, in braces.")
    names = {column_key(name): name for _, record in reversed(records) for name in record}
    check_table(len(records), len(names), path)
    rows = []
    for line, record in records:
        values = {column_key(name): value for name, value in record.items()}
        rows.append(Row(line, [values.get(key) for key in names]))
    return Listing(path, list(names.values()), rows)
