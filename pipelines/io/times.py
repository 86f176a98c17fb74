"""Dates and times as seconds."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import product

import numpy as np

from pipelines._errors import InputError
from pipelines.io.numerals import lone_number

# Listed, because dateutil and pandas guess which of two numbers is the month, and fill in what is missing.
_DAYS = ("%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%Y/%m/%d", "%Y-%m-%d")
_CLOCKS = ("", " %H:%M", " %H:%M:%S")
_DATE = re.compile(r"\d{4}-\d\d|\d{1,4}[-/.]\d\d?[-/.]\d\d|\d\d?[ -][A-Za-z]{3,9}[ -]\d\d|[A-Za-z]{3,9} \d\d?, \d{4}")
_TIME_NAME = re.compile(
    r"(?<![a-z])(t|time|timestamp|date|datetime|day|week|month|year|period|step|frame)(?![a-z])|_at$"
)
_BIRTH = re.compile("birth|born|dob")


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
    """Return the Unix times of a column of ISO 8601 stamps or times of day, and NaN for any other cell."""
    import pandas as pd

    cells = pd.Series(stamps, dtype=object).str.replace(",", ".")
    cells = cells.str.replace(r"^(?=\d\d:\d\d:\d\d)", "2000-01-01 ", regex=True)  # the time of day alone
    moments = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    return (moments - pd.Timestamp(0, tz=UTC)).dt.total_seconds().to_numpy(float)


def times_in_column(name: str, cells: np.ndarray) -> np.ndarray | None:
    """Return numbers that put the rows in order of time, with NaN for gaps; or None if the column holds no times."""
    has_dates = cells.dtype == object and any(_DATE.match(str(cell)) for cell in cells[:5])
    if _BIRTH.search(name.lower()) or not (has_dates or _TIME_NAME.search(name.lower())):
        return None
    import pandas as pd

    if has_dates:
        readings = [_as_dates(cells, day_first=day_first) for day_first in (False, True)]
        # 03/04 may be either of two days. The right reading fits more of the cells, or puts the rows in order.
        times = min(readings, key=lambda times: (np.isnan(times).sum(), not _is_sorted(times)))
    else:
        times = pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(float)
        is_stamp = (times > 19_000_000).mean() > 0.9  # 20241231, or a Unix time
        if not (is_stamp or _is_sorted(times)):  # such as a duration, or the day of the week
            return None
    return times if np.isnan(times).mean() <= 0.1 else None


def order_of_dates(texts: Sequence[str]) -> bool | None:
    """Return whether the day comes first in a column of dates, or None if the texts are not nearly all dates."""
    written = [text for text in texts if text]
    if not written or not all(_DATE.match(text) or len(text) < 6 for text in written[:: len(written) // 20 + 1]):
        return None
    readings = {day_first: date_seconds(written, day_first=day_first) for day_first in (False, True)}
    is_dotted = bool(re.match(r"\d\d?\.", written[0]))  # as it is written where the day comes first
    day_first = min(
        readings,
        key=lambda one: (np.isnan(readings[one]).sum(), one != is_dotted and is_dotted, not _is_sorted(readings[one])),
    )
    return day_first if np.isnan(readings[day_first]).mean() <= 0.1 else None


def date_seconds(texts: Sequence[str], *, day_first: bool) -> np.ndarray:
    """Return each date as Unix time, or NaN. The clock is read as it is written, whatever its time zone."""
    from dateutil.parser import parse

    def seconds(text: str) -> float:
        short = re.match(r"(\d\d?)[-/.](\d\d?)[-/.]", text)
        if not _DATE.match(text) or (short and int(short[2 if day_first else 1]) > 12):  # dateutil would swap them
            return np.nan
        try:
            moment = parse(text, dayfirst=bool(short) and day_first, ignoretz=True, default=datetime(2000, 1, 1))
        except (ValueError, OverflowError):
            return np.nan
        return moment.replace(tzinfo=UTC).timestamp()

    found = {text: seconds(text) for text in set(texts)}
    return np.array([found[text] for text in texts])


def _as_dates(cells: np.ndarray, *, day_first: bool) -> np.ndarray:
    import pandas as pd

    is_year_first = any(re.match(r"\d{4}", str(cell)) for cell in cells[:5])
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on the format that it takes
        moments = pd.to_datetime(pd.Series(cells), dayfirst=day_first and not is_year_first, errors="coerce", utc=True)
    return (moments - pd.Timestamp(0, tz=UTC)).dt.total_seconds().to_numpy(float)


def _is_sorted(times: np.ndarray) -> bool:
    steps = np.diff(times[~np.isnan(times)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _parse_date(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(re.sub(r"^(\d{4})[:/.](\d\d)[:/.]", r"\1-\2-", text))  # EXIF writes 2024:12:31
    for clock, day in product(_CLOCKS, _DAYS):
        with suppress(ValueError):
            return datetime.strptime(text, day + clock)
    return None
