"""Dates and times as seconds."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from itertools import product

import numpy as np

from pipelines._errors import InputError
from pipelines.io.numerals import lone_number

# Listed, because dateutil and pandas guess which of two numbers is the month, and fill in what is missing.
_DAYS = ("%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%Y/%m/%d", "%Y-%m-%d")
_CLOCKS = ("", " %H:%M", " %H:%M:%S")


def parse_time(text: str, location: str) -> float:
    """Read a number, or a date that can mean one day only. 01/02/2024 could be either of two, and is refused."""
    number = None if " " in text else lone_number(text)
    if number is not None:
        return number
    moment = _parse_date(text)
    if moment is None:
        raise InputError(f"{location}: the time {text!r} is not a number or a date like 2024-12-31.")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def epoch_seconds(stamps: list[str]) -> np.ndarray:
    """The Unix times of a column of ISO 8601 stamps or times of day, and NaN for any other cell."""
    import pandas as pd

    cells = pd.Series(stamps, dtype=object).str.replace(",", ".")
    cells = cells.str.replace(r"^(?=\d\d:\d\d:\d\d)", "2000-01-01 ", regex=True)  # the time of day alone
    moments = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    return (moments - pd.Timestamp(0, tz=UTC)).dt.total_seconds().to_numpy(float)


def _parse_date(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(re.sub(r"^(\d{4})[:/.](\d\d)[:/.]", r"\1-\2-", text))  # EXIF writes 2024:12:31
    for clock, day in product(_CLOCKS, _DAYS):
        with suppress(ValueError):
            return datetime.strptime(text, day + clock)
    return None
