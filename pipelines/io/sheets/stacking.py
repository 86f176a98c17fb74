"""Several tables or lists as one sheet."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pipelines.io.listings import Listing, column_key
from pipelines.io.sheets.sheet import Sheet, text_column


def stacked(sheets: Sequence[Sheet]) -> Sheet:
    """Join the train and the test tables. The later ones must have the first one's columns."""
    first = sheets[0]
    if len(sheets) == 1:
        return first
    columns = []
    for name in first.names:
        parts = [sheet.columns[sheet.require(name, Path(first.source).name)] for sheet in sheets]
        is_mixed = any(part.dtype == object for part in parts)
        columns.append(np.concatenate([text_column(part.tolist()) if is_mixed else part for part in parts]))
    return replace(
        first,
        source=str(Path(first.source).parent),
        columns=columns,
        lines=[line for sheet in sheets for line in sheet.lines],
        files=[sheet.source for sheet in sheets for _ in sheet.lines],
    )


def sheet_of_listings(listings: Sequence[Listing]) -> Sheet | None:
    """Return the lists' rows under all their columns, or None if they have no rows or no header."""
    names: dict[str, str] = {}
    for name in (name for listing in listings for name in listing.columns or ()):
        names.setdefault(column_key(name), name)
    rows = [(listing, row) for listing in listings for row in listing.rows]
    if not (names and rows):
        return None
    columns = []
    for name in names.values():
        found = [(listing, listing.find([name])) for listing in listings]
        columns.append(text_column(_plain(row.cell(column)) for listing, column in found for row in listing.rows))
    lines, files = [row.line for _, row in rows], [str(listing.path) for listing, _ in rows]
    return Sheet(files[0], list(names.values()), columns, lines, files=files)


def _plain(cell: object) -> object:
    """Turn a JSON list's numbers into text, as the readers of labels expect of a list."""
    if isinstance(cell, list):
        return [str(one) if isinstance(one, int | float) else one for one in cell]
    return cell
