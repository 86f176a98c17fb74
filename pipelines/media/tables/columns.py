"""Which columns are features, and of what kind."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.schema import Columns
from pipelines.datasets.spelling import is_among_places, label_key
from pipelines.encoders.tables.encoding import MOST_LEVELS
from pipelines.io.numerals import unit_of
from pipelines.io.sheets.numbers import MISSING, Numbers
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.times import date_seconds, order_of_dates

_FEW_LEVELS = 12
_WORDS_OF_A_TEXT = 2.5  # on average. A name has fewer
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|\S*[^\W\d_]\S*")


def find_features(
    sheet: Sheet,
    candidates: list[int],
    numbers: Numbers,
    categories: Collection[int],
    *,
    numbers_only: bool,
    reads_text: bool,
) -> tuple[Columns, np.ndarray, dict[str, list[str]]]:
    """Return the features, their values, and the columns left out by reason."""
    columns = Columns()
    values = []
    left_out: dict[str, list[str]] = {}
    for column in candidates:
        name = sheet.names[column]
        found, invalid = (np.empty(0), []) if column in categories else numbers.read(column)
        if not invalid and column not in categories:
            reason = "it is empty" if np.isnan(found).all() else ""
            if unit := next(filter(None, (unit_of(str(cell)) for cell in sheet.columns[column][:20])), ""):
                columns.units[name] = unit
        elif (
            reads_text
            and column not in categories
            and (own := _dates_or_text(name, sheet.texts(column), columns)) is not None
        ):
            found, reason = own, ""
        else:
            texts = sheet.texts(column)
            if column not in categories:
                _refuse_stray_text(sheet, column, texts, found, invalid)
            levels = _levels(texts)
            reason = "it is not numbers" if numbers_only else ""
            if column not in categories and len(levels) > max(len(texts) / 2, _FEW_LEVELS):
                reason = "it is text that seldom repeats"
            if not reason:
                columns.levels[name] = [levels[key] for key in sorted(levels)]
                found = columns.codes(name, texts)
        if reason:
            left_out.setdefault(reason, []).append(name)
        else:
            columns.names.append(name)
            values.append(found)
    return columns, np.column_stack(values) if values else np.empty((len(sheet.lines), 0)), left_out


def is_free_text(texts: Sequence[str]) -> bool:
    """Return True for cells of several words each, which are too varied to be a category's values."""
    distinct = {text for text in texts if text.lower() not in MISSING}
    is_varied = len(distinct) > min(MOST_LEVELS, max(len(texts) / 2, _FEW_LEVELS))
    return is_varied and float(word_counts(list(distinct)).mean()) >= _WORDS_OF_A_TEXT


def word_counts(texts: Sequence[str]) -> np.ndarray:
    return np.array([0 if text.lower() in MISSING else len(_WORD.findall(text)) for text in texts], float)


def _dates_or_text(name: str, texts: list[str], columns: Columns) -> np.ndarray | None:
    """Note a column of either kind in `columns`, and return its values."""
    day_first = order_of_dates(["" if text.lower() in MISSING else text for text in texts])
    if day_first is not None:
        columns.dates[name] = {"day_first": day_first, "has_trend": True}
        return date_seconds(texts, day_first=day_first)
    if is_free_text(texts):
        columns.texts.append(name)
        return word_counts(texts)
    return None


def _levels(texts: list[str]) -> dict[str, str]:
    """Return the levels by their keys. A dash is a gap, unless it is the opposite of a plus or of the only other."""
    levels = {label_key(text): text for text in reversed(texts) if text.lower() not in MISSING}
    if "NA" in texts and is_among_places(levels.values()):
        levels["na"] = "NA"
    if len(levels) == 1 or any(set(level) <= set("+/-±") for level in levels):
        levels |= {text: text for text in ("-", "--", "–") if text in texts}
    return levels


def _refuse_stray_text(sheet: Sheet, column: int, texts: list[str], values: np.ndarray, invalid: list[int]) -> None:
    """A few levels such as 2, 4 and "more" are a category. Otherwise text among numbers is a slip."""
    numbers = values[np.isfinite(values)]
    uses = Counter(texts[row] for row in invalid)
    is_category = len(set(numbers)) <= _FEW_LEVELS and min(uses.values()) >= max(0.05 * len(texts), 3)
    if len(numbers) > len(invalid) and not is_category:
        row = invalid[0]
        raise InputError(
            f"{sheet.place(row)}: {texts[row]!r} is not a finite number, as the rest of {sheet.names[column]} "
            "is. Correct or empty the cell, or name the column in --category-columns or --ignore-columns."
        )
