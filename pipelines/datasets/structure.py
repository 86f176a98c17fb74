"""Groups, sides of a split and times, from the columns and names that carry them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.labels import clean_label, label_key
from pipelines.io.numerals import lone_number

SPLIT_COLUMNS = ("split",)
TIME_COLUMNS = ("time", "date", "timestamp", "datetime", "taken", "created")
FEWEST_GROUPS = 4
_DAYS = ("%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%Y/%m/%d", "%Y-%m-%d")
_SIDES = {"train": "train|training|val|valid|validation|dev", "test": "test|testing|eval|holdout"}


def parse_side(text: str, place: str) -> str:
    """Read a cell of the split column. Validation rows count as training, from which we draw our own."""
    value = text.lower()
    for side, spellings in _SIDES.items():
        if re.fullmatch(spellings, value):
            return side
    if value:
        raise InputError(
            f"{place}: the split {value!r} is neither train nor test. "
            "Correct it, or ignore the column with --split folds."
        )
    return ""


def side_in_name(name: str) -> str:
    """Recognise train.csv, test_tags.csv or training, but not testament or trains."""
    match = re.match(r"(train|test)(ing|set|data)?(?![a-z])", name.lower())
    return match[1] if match else ""


def parse_time(text: str, place: str) -> float:
    """Read a number, or a date that can mean one day only. 01/02/2024 could be either of two, and is refused."""
    if " " not in text and (number := lone_number(text)) is not None:
        return number
    if (moment := _moment(text)) is None:
        raise InputError(f"{place}: the time {text!r} is not a number or a date like 2024-12-31.")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _moment(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(re.sub(r"^(\d{4})[:/.](\d\d)[:/.]", r"\1-\2-", text))
    for form in (day + clock for clock in ("", " %H:%M", " %H:%M:%S") for day in _DAYS):
        with suppress(ValueError):
            return datetime.strptime(text, form)
    return None


def assign_groups(dataset: Dataset, column: str, *, chosen: bool, pattern: str) -> None:
    """Finish the groups, which hold the cells of `column`. One that the user has not `chosen` must be usable."""
    items = dataset.items
    if pattern:
        values = _cut_out(pattern, [item.group if chosen else item.id for item in items])
        dataset.grouped_by = f"the pattern {pattern}"
    else:
        values, dataset.grouped_by = [item.group for item in items], column
    values = [label_key(clean_label(value) or value) for value in values]
    if column and not (chosen or pattern):
        sides = {(value, item.side == "test") for value, item in zip(values, items, strict=True) if value}
        n_groups = len({value for value, _ in sides})
        if n_groups < FEWEST_GROUPS or len(sides) > n_groups:
            reason = "has too few values" if n_groups < FEWEST_GROUPS else "crosses the given split"
            dataset.notes.append(f"The column {column} {reason}, so it is not used to keep groups together.")
            values, dataset.grouped_by = [""] * len(items), ""
    for item, value in zip(items, values, strict=True):
        item.group = value


def _cut_out(pattern: str, texts: Sequence[str]) -> list[str]:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise InputError(f"--group-pattern {pattern!r} is not a regular expression: {error}.") from None
    groups = []
    for text in texts:
        if not (match := expression.search(text)):
            raise InputError(f"--group-pattern {pattern!r} does not match {text!r}.")
        groups.append(match[1 if expression.groups else 0] or "")
    return groups
