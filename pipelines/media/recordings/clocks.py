"""The clock that a time column gives a sensor's table."""

import re
from dataclasses import dataclass

import numpy as np

from pipelines.io.listings import column_key
from pipelines.io.sheets.numbers import Numbers
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.times import epoch_seconds

_UNITS = {"s|secs?|seconds": 1.0, "ms|msec|millis(econds)?": 1e-3, "[uμ]s|micros(econds)?": 1e-6, "ns|nanos": 1e-9}
_TIME = re.compile(r"(date|unix|epoch|elapsed)?time\w*|t|(seconds)?elapsed\w*|epoch\w*|seconds|ms|millis(econds)?")
_LONGEST_STEP = 2.5  # in usual steps; a longer one is a gap


@dataclass(frozen=True)
class Clock:
    order: np.ndarray  # the table's rows, from the earliest
    seconds: np.ndarray  # of those, since the first
    start: float  # the first one's time, for joining tables
    note: str

    @property
    def step(self) -> float:
        """The usual seconds between rows. A mean, since stamps are rounded."""
        steps = np.diff(self.seconds)
        return float(steps[steps <= _LONGEST_STEP * np.median(steps)].mean())

    def span(self, start: int, stop: int, rate: float) -> list[float]:
        """Return in seconds the span of the rows from `start` up to `stop`, which may lie beyond the table's end."""
        rows = np.arange(start, min(stop, len(self.order)))
        moved = round(np.median(np.argsort(self.order)[rows] - rows)) if len(rows) else 0
        ends = np.maximum(np.array([start, stop]) + moved, 0)
        inside = np.minimum(ends, len(self.order) - 1)
        return (self.seconds[inside] + (ends - inside) / rate).round(6).tolist()


def is_time(name: str) -> bool:
    return bool(_TIME.fullmatch(column_key(name)))


def find_clock(sheet: Sheet) -> Clock | None:
    clocks = (_clock(sheet, column) for column, name in enumerate(sheet.names) if is_time(name))
    return next(filter(None, clocks), None)


def _clock(sheet: Sheet, column: int) -> Clock | None:
    """Return the column's clock, or None if it counts the rows or hardly changes."""
    stamps, invalid = Numbers(sheet).read(column)
    unit = _named_unit(sheet.names[column])
    if 2 * len(invalid) > len(stamps):
        stamps = epoch_seconds(sheet.texts(column))
        unit = 1.0
    if 2 * np.isfinite(stamps).sum() < len(stamps):
        return None
    order, stamps, note = _in_order(np.where(np.isfinite(stamps), stamps, np.nan))
    # A coarse clock repeats itself: its rows are spread evenly between its ticks.
    rows = np.flatnonzero(np.isfinite(stamps))
    ticks = rows[np.unique(stamps[rows], return_index=True)[1]]
    if len(ticks) < 3:
        return None
    step = float(np.median(np.diff(stamps[ticks]) / np.diff(ticks)))
    unit = unit or _likely_unit(stamps[ticks[0]], step)
    if not unit:
        return None
    every = np.arange(len(stamps))
    times = np.interp(every, ticks, stamps[ticks] - stamps[ticks[0]]) + step * (every - every.clip(ticks[0], ticks[-1]))
    return Clock(order, (times - times[0]) * unit, (stamps[ticks[0]] + times[0]) * unit, note)


def _in_order(stamps: np.ndarray) -> tuple[np.ndarray, np.ndarray, str]:
    """Return the rows in the order of time, their stamps, and a note if that took any mending."""
    every, known = np.arange(len(stamps)), np.flatnonzero(~np.isnan(stamps))
    steps = np.diff(stamps[known])
    n_back = int((steps < 0).sum())
    if not n_back:
        return every, stamps, ""
    order = np.argsort(np.interp(every, known, stamps[known]), kind="stable")
    if not _restarts(steps, order):
        return order, stamps[order], f"its time ran backwards {n_back:,} time(s), so its rows were sorted by time"
    mended = stamps.copy()
    mended[known[1:]] = stamps[known[0]] + np.cumsum(np.where(steps < 0, np.median(steps[steps >= 0]), steps))
    return every, mended, f"its clock starts again {n_back:,} time(s), so its rows were kept in their order"


def _restarts(steps: np.ndarray, order: np.ndarray) -> bool:
    """Return True if sorting would shuffle stretches into each other, or put them hours apart as midnight would."""
    is_parted = np.abs(np.diff(np.argsort(order))) > 1  # neighbours in the table that would be so no more
    n_isolated = (is_parted[1:] & is_parted[:-1]).sum()
    return bool(n_isolated > 10 * (steps < 0).sum() or 0 < 10 * steps[steps > 0].sum() < -steps.min())


def _named_unit(name: str) -> float | None:
    words = re.findall(r"[A-Z]?[a-zμ]+|[A-Z]+", name.replace("µ", "μ"))
    return next((unit for names, unit in _UNITS.items() for word in words if re.fullmatch(names, word.lower())), None)


def _likely_unit(first: float, step: float) -> float | None:
    """Return the unit of a Unix time if this is one, or else the unit that gives 1 to 1,000 rows a second."""
    for unit in _UNITS.values():
        if 1e9 < first * unit < 4e9 and 1e-4 < step * unit < 100:
            return unit
    if step == 1:  # it counts the rows
        return None
    return next((unit for unit in _UNITS.values() if step * unit < 1), None)
