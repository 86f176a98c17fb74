"""Tables as people lay them out, in delimited text or a workbook: where the header is, and whether there is one."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipelines._errors import InputError
from pipelines.io.limits import check_table
from pipelines.io.listings import Row, column_key, read_delimited, without_empty_tail
from pipelines.io.numerals import is_number, shown_mark, undecorated
from pipelines.io.sheets.merges import fill_merges, merges_in
from pipelines.io.sheets.numbers import DOUBTFUL, MISSING
from pipelines.io.sheets.sheet import Sheet, as_text
from pipelines.io.sizes import check_archive
from pipelines.io.sources import Sources

LABEL_COLUMNS = ("label", "class", "target")
_KNOWN = (*LABEL_COLUMNS, "id")
_ROWS_TO_JUDGE = 200
_TITLE_ROWS = 8
_CONTROLS = re.compile(r"[\x01-\x08\x0e-\x1a]")
_UNIT = re.compile(
    r"[\[(][^\d].*[\])]|[$€£¥%]|°[CF]?|EUR|USD|([kcmµnM]?(m|g|s|l|L|Hz|Pa|V|W)|h|min|rad|deg)([/^²³].*)?"
)


def read_delimited_sheet(path: Path, sources: Sources) -> Sheet:
    text = sources.read_table_text(path)
    if text.count("\0") > len(text) / 20 or len(_CONTROLS.findall(text[:2000])) > 40:
        raise InputError(f"{path} is not text, so it cannot be read as a table.")
    rows, delimiter = read_delimited(path, text, _KNOWN)
    if rows and max(len(row.cells) for row in rows) == 1:  # as numpy's savetxt and R's write.table leave it
        rows, delimiter = read_delimited(path, text, _KNOWN, " ")
    sheet = sheet_of_rows(str(path), rows)
    some = _some_cells(rows)
    if _has_decimal_commas(some) or (delimiter != "," and any("," in cell and is_number(cell) for cell in some)):
        sheet.decimal = ","
    elif delimiter == ";" and any("." in cell for cell in some) and not shown_mark(map(undecorated, some)):
        sheet.decimal = DOUBTFUL
    return sheet


def read_workbook(path: Path, wanted: Collection[str], sources: Sources) -> Sheet:
    """Read the visible worksheet with the most `wanted` columns, or else with labels, or else the largest."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            check_archive(file, path)
            book = CalamineWorkbook.from_filelike(file)
            every = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
            shown = [about.name for about in every if about.visible == SheetVisibleEnum.Visible]
            pages = {name: _cells_of(book.get_sheet_by_name(name), path) for name in shown}
    except (OSError, InputError):
        raise
    except Exception as error:  # the library has no one error for a damaged file
        raise InputError(f"{path} is damaged, locked by a password, or not a workbook ({error}).") from None

    if not pages:
        raise InputError(f"{path} has no visible worksheet.")
    keys = {column_key(part) for name in wanted for part in (name, *name.split(","))} - {""}
    name = max(pages, key=lambda name: _promise(pages[name], keys))
    passed_over = [
        about.name if about.name in pages else f"{about.name} (hidden)"
        for about in every
        if about.name != name and pages.get(about.name) != []
    ]
    if passed_over:
        sources.remarks.append(f"Of {path.name}, the sheet {name} was read, and not {', '.join(passed_over)}.")
    rows = [
        Row(line, list(map(as_text, cells)))
        for line, cells in enumerate(pages[name], start=1)
        if cells.count("") < len(cells)
    ]
    source = f"{path} (sheet {name})" if len(every) > 1 else str(path)
    sheet = sheet_of_rows(source, [row for row in rows if any(row.cells)])
    # Where the workbook holds true fractions, their point must not be taken for a thousands separator.
    if _has_decimal_commas(_some_cells(rows)) and not any(
        isinstance(cell, float) and not cell.is_integer() for cells in pages[name] for cell in cells
    ):
        sheet.decimal = ","
    return sheet


def _cells_of(worksheet: Any, path: Path) -> list[list[Any]]:
    rows = worksheet.to_python(skip_empty_area=False)
    fill_merges(rows, merges_in(worksheet, path))
    return rows


def _promise(page: Sequence[Sequence[object]], keys: set[str]) -> tuple[int, bool, int]:
    """A codebook names columns too, but down a column, and not above their values."""
    heads = [{column_key(str(cell)) for cell in cells} for cells in page[:_TITLE_ROWS]]
    widest = max((len(head) for head in heads), default=0)
    header = next((head for head in heads if len(head) >= 0.7 * widest), set())
    labelled = header if keys else set().union(*heads)
    return len(keys & header), bool(labelled.intersection(LABEL_COLUMNS)), sum(map(len, page))


def sheet_of_rows(source: str, rows: list[Row]) -> Sheet:
    """Titles and comments above the table are passed over. A row of another length is refused."""
    if not rows:
        raise InputError(f"{source} is empty.")
    filled = [sum(map(bool, row.cells)) for row in rows[:_ROWS_TO_JUDGE]]
    usual = max(Counter(filled).items(), key=lambda entry: entry[::-1])[0]  # the commonest, and of those the widest
    start = _first_row_of_table(rows, filled, usual)
    first = rows[start]
    body = [row for row in rows[start + 1 :] if not _is_comment(row, usual)]
    head = [cell.strip() for cell in first.cells]
    has_header = _is_header(head, body[:_ROWS_TO_JUDGE])
    body = [row for row in body if row.cells != first.cells] if has_header else [first, *body]
    if has_header and body and all(len(without_empty_tail(row.cells[:])) == len(head) + 1 for row in body[:20]):
        head = ["", *head]  # R leaves the row names' column out of the header
    if has_header and len(body) > 1 and _gives_units(body[0], body[1]):
        body = body[1:]
    check_table(len(body), len(head), source)
    width = len(without_empty_tail(head[:])) if has_header else len(head)
    for row in body:
        if len(row.cells) < width or any(map(str.strip, row.cells[len(head) :])):
            raise InputError(
                f"{source}, row {row.line}: it has {len(row.cells)} cells, but the "
                f"{'header' if has_header else 'first row'} has {width}."
            )
    cells = np.full((len(body), len(head)), "", dtype=object)
    for index, row in enumerate(body):
        cells[index, : len(row.cells)] = [cell.strip() for cell in row.cells[: len(head)]]
    kept = [c for c, name in enumerate(head) if (has_header and name) or any(cells[:, c])]
    head[0] = head[0].removeprefix("#").strip() or head[0]
    names = [head[c] or f"unnamed {c}" for c in kept] if has_header else list(map(str, range(len(kept))))
    return Sheet(source, names, [cells[:, c] for c in kept], [row.line for row in body], has_header)


def _first_row_of_table(rows: Sequence[Row], filled: Sequence[int], usual: int) -> int:
    """`filled` counts the cells that each early row fills, and `usual` is what most of them do."""
    fewest = max(min(usual, 2), 0.7 * usual - 1)
    start = 0
    for index, count in enumerate(filled):
        if count >= fewest and len(rows[index].cells) >= usual - 1 and not _is_comment(rows[index], usual):
            start = index
            break
    if len(rows[start].cells) >= usual and filled[start] >= usual - 1:
        return start
    # That row has gaps, so it may be a long title. One that names a label column is surer.
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        if filled[index] >= max(usual / 2, 2) and _names_a_label(row):
            return index
    return start


def _some_cells(rows: Sequence[Row]) -> list[str]:
    return [cell for row in rows[:_ROWS_TO_JUDGE] for cell in row.cells[:_ROWS_TO_JUDGE]]


def _has_decimal_commas(cells: Sequence[str]) -> bool:
    return shown_mark(undecorated(cell) for cell in cells if "," in cell or "." in cell) == ","


def _gives_units(row: Row, below: Row) -> bool:
    """Nothing but units and gaps, and a unit above a number."""
    if {row.text(column) for column in range(len(row.cells))} <= {"", "-"}:  # nothing has a unit
        return True
    filled = [column for column in range(len(row.cells)) if row.text(column).lower() not in MISSING]
    return all(_UNIT.fullmatch(row.text(c)) for c in filled) and any(is_number(below.text(c)) for c in filled)


def _is_comment(row: Row, usual: int) -> bool:
    return row.cells[0].startswith("#") and 2 * sum(map(bool, row.cells)) <= usual


def _names_a_label(row: Row) -> bool:
    """A row that begins so and repeats itself holds the labels of a table that lies on its side."""
    cells = list(filter(None, row.cells))
    return len(set(cells)) == len(cells) and any(column_key(cell) in LABEL_COLUMNS for cell in cells)


def _is_header(head: Sequence[str], body: Sequence[Row]) -> bool:
    """Data, unless it has a word above a column of numbers, or counts its columns as pandas does."""
    numbers = [cell for cell in head if is_number(cell)]
    if not numbers or any(column_key(cell) in _KNOWN for cell in head):
        return True
    if len(numbers) > 1 and numbers == list(map(str, range(len(numbers)))):
        return True
    return any(
        name.lower() not in MISSING and not is_number(name) and all(is_number(row.text(c)) for row in body[:20])
        for c, name in enumerate(head[:_ROWS_TO_JUDGE])
    )
