"""Rows of totals and averages, which arithmetic shows in any language."""

import re
from contextlib import suppress

import numpy as np

from pipelines._errors import InputError
from pipelines.io.sheets.numbers import Numbers
from pipelines.io.sheets.sheet import Sheet, as_text

_NAMED = re.compile(r"(grand |sub-?)?(totals?|sum|average|mean):?", re.IGNORECASE)
_COLUMNS_JUDGED = 30
_LONGEST_FOOT = 6  # rows
_FEWEST_SUMMED = 5
_LONGEST_SECTION = 5000  # rows above a subtotal
_ROUNDING = 0.01  # of a sum, or of the spread around a mean


def find_summaries(sheet: Sheet, numbers: Numbers) -> list[int]:
    """Subtotals, a total on top, and the table's foot from its first total or average on."""
    n_rows, values = len(sheet.lines), _numeric_columns(sheet, numbers)
    found = _subtotals(values)
    cases = np.setdiff1d(np.arange(n_rows), found)
    in_foot = False
    for row in range(max(n_rows - _LONGEST_FOOT, 1), n_rows):
        above = cases[cases < row]
        if _is_named(sheet, row) or _sums_up(values[row], values[above]) or (in_foot and np.isnan(values[row]).any()):
            in_foot = True
            found.append(row)
            cases = cases[cases != row]
    if _sums_up(values[0], values[cases[1:]]):
        found.append(0)
    return sorted(set(found))


def _numeric_columns(sheet: Sheet, numbers: Numbers) -> np.ndarray:
    columns = []
    for column in range(min(len(sheet.names), _COLUMNS_JUDGED) if sheet.row_word == "row" else 0):
        with suppress(InputError):  # if the column is used, it is refused then
            values, invalid = numbers.read(column)
            if 2 * len(invalid) < len(values) and np.isfinite(values).any():
                columns.append(np.where(np.abs(values) < 1e100, values, np.nan))
    return np.column_stack(columns) if columns else np.empty((len(sheet.lines), 0))


def _is_named(sheet: Sheet, row: int) -> bool:
    """Return True if the row starts with a word that is not one of the first column's usual values."""
    name = as_text(sheet.columns[0][row])
    return bool(_NAMED.fullmatch(name)) and name not in sheet.texts(0)[:row]


def _sums_up(row: np.ndarray, others: np.ndarray) -> bool:
    """Return True if most of its numbers are sums or means, and one a sum; or all are means, and chance would not
    do.
    """
    usable = ~np.isnan(row) & ((~np.isnan(others)).sum(axis=0) >= _FEWEST_SUMMED)
    if not usable.any():
        return False
    row, others = row[usable], others[:, usable]
    are_sums = _are_sums(row, np.nansum(others, axis=0), np.nanmax(np.abs(others), axis=0))
    are_means = np.abs(row - np.nanmean(others, axis=0)) < _ROUNDING * np.nanstd(others, axis=0)
    if are_sums.any():
        return bool(2 * (are_sums | are_means).sum() > len(row))
    return bool(are_means.all() and (row != row.round()).sum() >= 2)


def _are_sums(values: np.ndarray, sums: np.ndarray, largest: np.ndarray) -> np.ndarray:
    """A sum tells only where it towers over its terms."""
    return (np.abs(values - sums) <= _ROUNDING * np.abs(sums)) & (np.abs(values) > 2 * largest) & (largest > 0)


def _subtotals(values: np.ndarray) -> list[int]:
    """Rows in which two numbers, and most that they have, are the sums since the last such row."""
    found, start = [], 0
    while values.shape[1] > 1:
        section = values[start : start + _LONGEST_SECTION]
        terms = np.nan_to_num(section[:-1])
        n_sums = _are_sums(section[1:], terms.cumsum(axis=0), np.maximum.accumulate(np.abs(terms))).sum(axis=1)
        rows = 1 + np.flatnonzero((n_sums >= 2) & (2 * n_sums > (~np.isnan(section[1:])).sum(axis=1)))
        rows = rows[rows >= _FEWEST_SUMMED]
        if not len(rows):
            break
        found.append(start + int(rows[0]))
        start = found[-1] + 1
    return found
