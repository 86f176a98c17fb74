"""The values of new rows, in the columns and on the scales that a model was trained on."""

from collections.abc import Sequence

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import Item
from pipelines.datasets.schema import Columns
from pipelines.io.numerals import unit_of
from pipelines.io.sheets.numbers import MISSING, Numbers
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.text import some
from pipelines.io.times import date_seconds
from pipelines.media.tables.columns import word_counts

_LARGEST_SHARE = 2  # a column of plain numbers up to this holds shares, and not percentages
_ANOTHER_UNIT = 5  # widths of the training range


def find_columns(sheet: Sheet, names: Sequence[str]) -> list[int]:
    """Find the columns by name, or by position if the sheet has no header and as many columns as there are names."""
    found = [sheet.find([name]) for name in names]
    lacking = [name for name, column in zip(names, found, strict=True) if column is None]
    if not lacking:
        return [column for column in found if column is not None]
    if not sheet.has_header and len(sheet.names) == len(names):
        return list(range(len(names)))
    raise InputError(
        f"{sheet.source} lacks {len(lacking):,} of the {len(names):,} columns that the model needs: "
        f"{some(lacking)}. {sheet.describe_columns()}"
    )


def read_values(sheet: Sheet, numbers: Numbers, columns: Columns, items: Sequence[Item]) -> np.ndarray:
    """Return (rows, features). An item gets a fault if its row cannot be read, and a note if it is unusual."""
    values = np.empty((len(sheet.lines), len(columns.names)))
    for feature, (name, column) in enumerate(zip(columns.names, find_columns(sheet, columns.names), strict=True)):
        cells = sheet.columns[column]
        if name in columns.levels:
            values[:, feature] = columns.codes(name, sheet.texts(column))
            for row in np.flatnonzero(values[:, feature] < 0).tolist():
                items[row].note = f"the model has not seen {name} {str(cells[row])!r}"
            continue
        if name in columns.texts:
            values[:, feature] = word_counts(sheet.texts(column))
            continue
        if name in columns.dates:
            texts = sheet.texts(column)
            values[:, feature] = date_seconds(texts, day_first=columns.dates[name]["day_first"])
            for row in np.flatnonzero(np.isnan(values[:, feature])).tolist():
                if texts[row].lower() not in MISSING:
                    _add_note(items[row], f"{texts[row]!r} in {name} is not a date as training had them")
            continue
        values[:, feature], invalid = numbers.read(column)
        for row in invalid:
            location = f"{sheet.row_word} {sheet.lines[row]}"
            items[row].fault = f"{str(cells[row])!r} in {name} is not a finite number ({location})"
        if name in columns.ranges:
            _to_training_scale(values[:, feature], sheet.texts(column), name, columns, items)

    _judge_far_values(items, values, columns)
    for item, gaps in zip(items, np.isnan(values).sum(axis=1), strict=True):
        if gaps:
            _add_note(item, f"{gaps} missing value(s) filled in")
        if gaps and gaps == len(columns.names) and not item.fault:
            item.fault = "all its values are missing"
    return values


def _to_training_scale(
    values: np.ndarray, texts: Sequence[str], name: str, columns: Columns, items: Sequence[Item]
) -> None:
    """Turn 45% into 0.45 where training had shares. A row in another currency, or on a doubtful scale, gets a fault."""
    trained = columns.units.get(name, "")
    holds_shares = np.abs(columns.ranges[name]).max() <= _LARGEST_SHARE
    units = {text: unit_of(text) for text in set(texts)}
    if set(units.values()) == {trained}:
        return
    all_look_like_shares = not (np.abs(values) > 1).any()
    for row in np.flatnonzero(np.isfinite(values)).tolist():
        unit = units[texts[row]]
        may_be_a_share = not unit and trained == "%" and values[row] and all_look_like_shares and not holds_shares
        if unit == "%" and not trained and holds_shares:
            values[row] /= 100
        elif may_be_a_share or (unit and trained and unit != trained):
            items[row].fault = f"{name} is {texts[row]!r} here, and training had it in {trained}: write it that way"


def _judge_far_values(items: Sequence[Item], values: np.ndarray, columns: Columns) -> None:
    """Note a value that lies outside the training range by more than that range's width.

    Where a whole column lies much farther out, its unit has changed, and any answer would be wrong.
    """
    if not columns.ranges:
        return
    low, high = np.array([columns.ranges.get(name, (np.nan, np.nan)) for name in columns.names]).T
    outside = np.nan_to_num(np.maximum(low - values, values - high) / (high - low))
    has_moved = 2 * (outside > _ANOTHER_UNIT).sum(axis=0) > (~np.isnan(values)).sum(axis=0)
    for row in np.flatnonzero(outside.max(axis=1) > 1).tolist():
        column = outside[row].argmax()
        note = f"{columns.names[column]} is far outside the training range of {low[column]:.6g} to {high[column]:.6g}"
        if has_moved[column] and items[row].label is None:
            items[row].fault = items[row].fault or f"{note}, as if in another unit"
        else:
            _add_note(items[row], note)


def _add_note(item: Item, note: str) -> None:
    item.note = f"{item.note}; {note}" if item.note else note
