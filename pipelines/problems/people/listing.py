"""Keeping the numbers of the groups in faces.csv from one run to the next."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pipelines.problems.people.album import like_earlier

_GROUP = 6  # the column


def listed_groups(path: Path) -> dict[tuple[str, str], int]:
    """Return each face's group, by its cells under item and face. A missing or altered file gives none."""
    try:
        return {(row[0], row[1]): int(row[_GROUP] or 0) for row in _rows(path.read_bytes().decode())[1:]}
    except (OSError, ValueError, LookupError, csv.Error):
        return {}


def numbered_as_before(listed: str, earlier: Path) -> str:
    header, *rows = _rows(listed)
    before = listed_groups(earlier)
    numbers = np.array([before.get((row[0], row[1]), 0) for row in rows], int)
    groups = like_earlier([int(row[_GROUP] or 0) for row in rows], numbers, max(before.values(), default=0))
    for row, group in zip(rows, groups.tolist(), strict=True):
        row[_GROUP] = str(group or "")
    table = io.StringIO()
    csv.writer(table, lineterminator="\r\n" if "\r" in listed else "\n").writerows([header, *rows])
    return table.getvalue()


def _rows(text: str) -> Sequence[list[str]]:
    return list(csv.reader(io.StringIO(text, newline="")))
