"""The columns that say which row it is, whose it is, or when it was. They describe no row, so they are no features."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from pipelines._errors import InputError
from pipelines.datasets.dataset import Item
from pipelines.datasets.dependence import ID_NAME, names_an_owner, share_their_labels
from pipelines.datasets.schema import Columns
from pipelines.io.listings import column_key
from pipelines.io.sheets.numbers import Numbers
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.times import times_in_column
from pipelines.media.tables.columns import is_free_text, word_counts

ID_COLUMNS = ("id", "item", "sample", "sample id", "sample name", "name", "index", "row", "unnamed 0")
_INDEX_NAME = re.compile(r"unnamed:? 0|_*index(_level_0__)?|row[ _.]?(no|number|names?)?|no\.?|nr\.?|#|x|", re.I)
_NUMBERING = re.compile(
    r"(^|[\W_])(?i:no|nr|num|number|code|key|ref|invoice|ticket|receipt|serial)\.?$|[a-z](No|Nr|Number|Key)$"
)
_FEWEST_NUMBERED = 20
_NEARLY_ALL = 0.9
_WORDS_OF_PROSE = 4.5


def identifies(sheet: Sheet, column: int) -> bool:
    """Return True if the column's name says that it is an id, or if it comes first and counts the rows."""
    name, cells = sheet.names[column], sheet.columns[column]
    if ID_NAME.search(name) or name == "unnamed 0":
        return True
    if name.lower() in ID_COLUMNS:
        return len(set(cells.tolist())) == len(cells)
    if column > 0 or len(cells) < 10:
        return False
    texts = sheet.texts(column)
    are_padded = len(set(map(len, texts))) == 1 and all(text.isdecimal() for text in texts) and min(texts)[0] == "0"
    if are_padded and len(set(texts)) == len(texts) and len(texts[0]) > 1:  # no quantity is written 0042
        return True
    return texts[0] in ("0", "1") and texts == [str(int(texts[0]) + row) for row in range(len(texts))]


def holds_row_numbers(sheet: Sheet, column: int) -> bool:
    """Return True if a column of ids is only the index that pandas or R wrote, which another table has too."""
    is_index = (text == "0" or (text.isdecimal() and text[0] != "0") for text in sheet.texts(column))
    return bool(_INDEX_NAME.fullmatch(sheet.names[column])) and all(is_index)


@dataclass(frozen=True)
class Identities:
    """Finds the column of the rows' ids. `cases` are the rows that need one, which a row of totals does not."""

    sheet: Sheet
    cases: Sequence[int]
    tables: Sequence[str]  # which table each row is from, as the train and the test table may each count from 1

    def find(self, taken: Collection[int | None]) -> int | None:
        sheet = self.sheet
        named = [sheet.find([name]) for name in ID_COLUMNS[:-1]]
        others = (c for c in range(len(sheet.names)) if identifies(sheet, c) or (c == 0 and _starts_with_text(sheet)))
        in_order = (*named, *sorted(others, key=lambda column: sheet.names[column] == "unnamed 0"))
        candidates = [column for column in in_order if column is not None and column not in taken]
        for column in candidates:
            if not self.fault(column):
                return column
        for column in candidates:  # row numbers in place of these ids would be taken for them
            n_distinct = len(set(sheet.texts(column)))
            if column_key(sheet.names[column]) == "id" and n_distinct >= _NEARLY_ALL * len(self.cases):
                raise InputError(
                    f"{self.fault(column)} Give each row an id of its own. If rows share one on purpose, name "
                    f"{sheet.names[column]} in --group-column."
                )
        return None

    def fault(self, column: int) -> str:
        """Return why the column does not tell the rows apart, if it does not."""
        sheet, texts, seen = self.sheet, self.sheet.texts(column), set()
        empty = [row for row in self.cases if not texts[row]]
        if len(empty) > max((1 - _NEARLY_ALL) * len(self.cases), 1):
            return f"{sheet.place(empty[0])}: its {sheet.names[column]} is empty."
        for row in (row for row in self.cases if texts[row]):
            if (self.tables[row], texts[row]) in seen:
                return f"{sheet.place(row)}: an earlier row has the {sheet.names[column]} {texts[row]!r} too."
            seen.add((self.tables[row], texts[row]))
        return ""


def owner_columns(sheet: Sheet, candidates: Sequence[int]) -> list[int]:
    """Return the columns that say whose each row is, by their names."""
    return [column for column in candidates if names_an_owner(sheet.names[column], sheet.columns[column].tolist())]


def running_numbers(columns: Columns, values: np.ndarray) -> list[str]:
    """Return the features that only number the rows, as an invoice's number does."""
    return [
        name
        for name, column in zip(columns.names, values.T, strict=True)
        if columns.is_number(name) and _runs(name, column[~np.isnan(column)])
    ]


def unnamed_owners(columns: Columns, values: np.ndarray, items: Sequence[Item]) -> list[str]:
    """Find the categories that act as a person's id does: rows of one value share their label, and nearly all else."""
    numbers = values[:, list(map(columns.is_number, columns.names))]
    numbers = numbers[:, ~np.isnan(numbers).any(axis=0) & (numbers.std(axis=0) > 0)]
    found = []
    for name, column in zip(columns.names, values.T, strict=True):
        if len(columns.levels.get(name, ())) < _FEWEST_NUMBERED or not numbers.size:
            continue
        _, groups, sizes = np.unique(column, return_inverse=True, return_counts=True)
        means = np.column_stack([np.bincount(groups, own) / sizes for own in numbers.T])
        spread_within = ((numbers - means[groups]) ** 2).sum(axis=0) / max(len(groups) - len(sizes), 1)
        if np.median(spread_within / numbers.var(axis=0)) < 0.25 and share_their_labels(items, groups, _NEARLY_ALL):
            found.append(name)
    return found


def time_columns(sheet: Sheet, candidates: Sequence[int]) -> dict[int, np.ndarray]:
    """Return the times in each column that holds some."""
    found = {column: times_in_column(sheet.names[column], sheet.columns[column]) for column in candidates}
    return {column: times for column, times in found.items() if times is not None}


def _runs(name: str, numbers: np.ndarray) -> bool:
    distinct = np.unique(numbers)
    if len(distinct) < _FEWEST_NUMBERED or (distinct != distinct.round()).any():
        return False
    steps = np.diff(numbers)
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    usual_gap = (distinct[-1] - distinct[0]) / len(distinct)
    if len(distinct) < len(numbers):  # an invoice may have several rows
        is_named_or_long = bool(_NUMBERING.search(name)) or distinct[0] >= 10_000
        return bool(is_sorted and usual_gap <= 2 and is_named_or_long and max(Counter(numbers).values()) <= 50)
    is_long_with_small_gaps = distinct[0] >= 1000 and usual_gap <= 20
    return bool(usual_gap <= 1.5 or _NUMBERING.search(name) or (is_sorted and is_long_with_small_gaps))


def _starts_with_text(sheet: Sheet) -> bool:
    is_mostly_text = 2 * len(Numbers(sheet, ".").read(0)[1]) > len(sheet.lines)
    return is_mostly_text and any(map(str.isalpha, sheet.texts(0)[0])) and not _is_prose(sheet.texts(0))


def _is_prose(texts: list[str]) -> bool:
    """A name of three or four words may still name its row."""
    return is_free_text(texts) and word_counts(texts).mean() >= _WORDS_OF_PROSE
