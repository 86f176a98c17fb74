"""A workbook's merged cells. One that spans several rows holds its value for each of them."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from defusedxml import ElementTree

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Merge(NamedTuple):
    top: int
    bottom: int  # the last row
    column: int


def merges_in(worksheet: Any, path: Path) -> list[Merge]:
    """The workbook's reader knows Excel's merged cells, and not OpenDocument's."""
    if path.suffix.lower() == ".ods":
        return list(_ods_merges(path, worksheet.name))
    return [Merge(top, bottom, left) for (top, left), (bottom, _) in worksheet.merged_cell_ranges or ()]


def fill_merges(rows: Sequence[list[Any]], merges: Sequence[Merge]) -> None:
    for top, bottom, column in merges:
        if top < len(rows) and column < len(rows[top]):
            for cells in rows[top + 1 : bottom + 1]:
                if cells.count("") < len(cells):  # an empty row stays empty
                    cells[column] = rows[top][column]


def _ods_merges(path: Path, name: str) -> Iterator[Merge]:
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        table, row = "", 0
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if event == "start" and element.tag == f"{_ODS}table":
                table, row = element.get(f"{_ODS}name"), 0
            elif event == "end" and element.tag == f"{_ODS}table-row":
                column = 0
                for cell in element:
                    n_rows = int(cell.get(f"{_ODS}number-rows-spanned", 1))
                    if table == name and n_rows > 1:
                        yield Merge(row, row + n_rows - 1, column)
                    column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
                row += int(element.get(f"{_ODS}number-rows-repeated", 1))
                element.clear()
