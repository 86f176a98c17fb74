"""Groups of items, and the columns that carry a split or a time."""

import re
from collections.abc import Sequence

from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.spelling import clean_label, label_key

SPLIT_COLUMNS = ("split",)
TIME_COLUMNS = ("time", "date", "timestamp", "datetime", "taken", "created")
FEWEST_GROUPS = 4


def assign_groups(dataset: Dataset, column: str, *, chosen: bool, pattern: str) -> None:
    """Turn the cells of `column`, which the items hold, into groups. Unless it was `chosen`, it must suit."""
    items = dataset.items
    if pattern:
        values = cut_out("--group-pattern", pattern, [item.group if chosen else item.id for item in items])
        dataset.grouped_by = f"the pattern {pattern}"
    else:
        values = [item.group for item in items]
        dataset.grouped_by = column
    values = [label_key(clean_label(value) or value) for value in values]
    if column and not (chosen or pattern):
        groups_by_split = {(value, item.split == "test") for value, item in zip(values, items, strict=True) if value}
        n_groups = len({value for value, _ in groups_by_split})
        if n_groups < FEWEST_GROUPS or len(groups_by_split) > n_groups:
            reason = "has too few values" if n_groups < FEWEST_GROUPS else "crosses the given split"
            said = dataset.notes if n_groups < FEWEST_GROUPS else dataset.cautions
            said.append(f"The column {column} {reason}, so it is not used to keep groups together.")
            values = [""] * len(items)
            dataset.grouped_by = ""
    for item, value in zip(items, values, strict=True):
        item.group = value


def cut_out(flag: str, pattern: str, texts: Sequence[str]) -> list[str]:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise InputError(f"{flag} {pattern!r} is not a regular expression: {error}.") from None
    parts = []
    for text in texts:
        match = expression.search(text)
        if not match:
            raise InputError(f"{flag} {pattern!r} does not match {text!r}.")
        parts.append(match[1 if expression.groups else 0] or "")
    return parts
