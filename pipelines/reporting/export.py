"""Predictions as a CSV file that is safe to open in a spreadsheet."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines._errors import InputError
from pipelines.io.listings import column_key
from pipelines.io.text import decode_leniently

if TYPE_CHECKING:
    import pandas as pd

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")  # an import may trim the spaces
_LABEL_COLUMNS = frozenset({"tags", "tag", "keywords", "labels", "label", "class", "target"})


def predictions_csv(table: "pd.DataFrame") -> bytes:
    safe = table.copy()
    for column in table.select_dtypes(exclude="number"):
        safe[column] = table[column].map(as_cell)
    text = safe.to_csv(index=False, float_format="%.8g", lineterminator="\n")
    if "\r" in text:  # it may be quoted only if lines end with it, and bare it would start a new row
        text = safe.to_csv(index=False, float_format="%.8g", lineterminator="\r\n")
    return text.encode(errors="replace")


def check_csv_destination(path: Path) -> None:
    """Refuse to write predictions over a file of labels, such as the tags.csv that the model came from."""
    if path.is_dir():
        raise InputError(f"--csv {path} is a folder. Name a file.")
    if path.is_file():
        # Whole, since a part could end within a character and so pass for another encoding.
        first_line = decode_leniently(path.read_bytes())[: 2**16].partition("\n")[0]
        columns = [column_key(name) for name in re.split("[,;\t|]", first_line)]
        if columns[:3] != ["item", "rank", "prediction"] and _LABEL_COLUMNS.intersection(columns):
            raise InputError(f"--csv {path} holds labels of yours, which would be lost. Name another file.")


def as_cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    risky = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if risky else value
