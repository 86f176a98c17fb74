"""The user's own split into train and test, as cells and file names spell it."""

import re

from pipelines._errors import InputError

_SPELLINGS = {
    "train": ("train", "training", "val", "valid", "validation", "dev"),
    "test": ("test", "testing", "eval", "holdout"),
}


def parse_split(text: str, location: str) -> str:
    """Read a cell of the split column. Validation rows count as training, from which we draw our own."""
    value = text.lower()
    if not value:
        return ""
    for split, spellings in _SPELLINGS.items():
        if value in spellings:
            return split
    raise InputError(
        f"{location}: the split {value!r} is neither train nor test. "
        "Correct it, or ignore the column with --split folds."
    )


def split_in_name(name: str) -> str:
    """Recognise train.csv, test_tags.csv or training, but not testament or trains."""
    match = re.match(r"(train|test)(ing|set|data)?(?![a-z])", name.lower())
    return match[1] if match else ""
