"""A sensor's table: its channels, and the clock that its time column gives them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets.schema import Columns
from pipelines.io.limits import OverLimit, check_table
from pipelines.io.listings import column_key
from pipelines.io.sheets.files import open_sheet
from pipelines.io.sheets.numbers import Numbers
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sources import Sources
from pipelines.io.times import elapsed_seconds
from pipelines.media.tables.reading import TableReader

_UNITS = {"s|secs?|seconds": 1.0, "ms|msec|millis(econds)?": 1e-3, "[uμ]s|micros(econds)?": 1e-6, "ns|nanos": 1e-9}
_TIME = re.compile(r"(date|unix|epoch|elapsed)?time\w*|t|(seconds)?elapsed\w*|epoch\w*|seconds|ms|millis(econds)?")
_COUNTERS = ("sample", "frame")
_FILES_ASKED = 5
_LONGEST_STEP = 2.5  # in usual steps; a longer one is a gap


def read_signals(path: Path, channels: Sequence[str], rate: float | None = None, encoding: str = "") -> np.ndarray:
    """A column a channel, found by name. Gaps are bridged by straight lines.

    Given a `rate`, a table that has a clock is resampled to that many rows a second.
    """
    try:
        sheet = open_sheet(path, Sources(encoding=encoding))
        signals = _bridged(sheet, channels)
        clock = _clock(sheet) if rate else None
        return _resampled(signals, clock, rate) if rate and clock is not None else signals
    except InputError as error:
        reason = UnreadableItem(str(error).replace(str(path), "it").replace("it, ", "").rstrip("."))
        raise reason from (MemoryError() if isinstance(error, OverLimit) else None)


def read_clock(path: Path, sources: Sources) -> np.ndarray | None:
    """Each row's seconds since the first, or None if the table does not tell."""
    with suppress(InputError):  # the fault is named when the signals are read
        return _clock(open_sheet(path, sources))
    return None


def usual_rate(paths: Sequence[Path], sources: Sources) -> float | None:
    """The rows a second of the first tables, if any has a clock."""
    clocks = [read_clock(path, sources) for path in paths[:_FILES_ASKED]]
    rates = sorted(1 / _usual_step(clock) for clock in clocks if clock is not None)
    return float(f"{rates[len(rates) // 2]:.3g}") if rates else None


def usual_channels(paths: Sequence[Path], others: Sequence[str], sources: Sources) -> list[str]:
    """The columns of numbers in the first tables, but for times, counters and `others`."""
    found = []
    complaints = []
    for path in paths[:_FILES_ASKED]:
        try:
            names = TableReader(labels="none", numbers_only=True).read(path, sources).schema.features.names
            signals = [name for name in names if not _TIME.fullmatch(column_key(name))]
            found.append([name for name in signals if column_key(name) not in (*_COUNTERS, *others)])
        except InputError as error:
            complaints.append(error)
    if not any(found):
        raise complaints[0] if complaints else InputError(f"{paths[0]} has no column of sensor readings.")
    return max(filter(None, found), key=found.count)


def _bridged(sheet: Sheet, channels: Sequence[str]) -> np.ndarray:
    dataset = TableReader().match(sheet, Columns(list(channels)))
    assert dataset.values is not None
    if np.isinf(dataset.values).any():
        raise UnreadableItem(dataset.items[np.isinf(dataset.values).any(axis=1).argmax()].fault)
    for name, column in zip(channels, dataset.values.T, strict=True):
        gaps = np.isnan(column)
        if gaps.mean() > 0.5:
            raise UnreadableItem(f"most of {name} is missing")
        column[gaps] = np.interp(np.flatnonzero(gaps), np.flatnonzero(~gaps), column[~gaps])
    return dataset.values


def _resampled(signals: np.ndarray, clock: np.ndarray, rate: float) -> np.ndarray:
    if np.abs(clock * rate - np.arange(len(clock))).max() < 0.5:
        return signals
    covered = len(clock) * _usual_step(clock)
    if covered < clock[-1] / 2:
        raise UnreadableItem(
            f"its rows cover {covered:,.0f} s of the {clock[-1]:,.0f} s that its time column spans: cut it at the "
            "pauses, or delete that column"
        )
    n_rows = int(clock[-1] * rate + 0.5) + 1
    check_table(n_rows, signals.shape[1], f"at {rate:g} rows a second it")
    return np.column_stack([np.interp(np.arange(n_rows) / rate, clock, column) for column in signals.T])


def _usual_step(clock: np.ndarray) -> float:
    """A mean, since stamps are rounded."""
    steps = np.diff(clock)
    return float(steps[steps <= _LONGEST_STEP * np.median(steps)].mean())


def _clock(sheet: Sheet) -> np.ndarray | None:
    for column, name in enumerate(sheet.names):
        if _TIME.fullmatch(column_key(name)):
            clock = _seconds(sheet, column)
            if clock is not None:
                return clock
    return None


def _seconds(sheet: Sheet, column: int) -> np.ndarray | None:
    """None for a column that counts the rows, or runs backwards."""
    stamps, invalid = Numbers(sheet).read(column)
    unit = _named_unit(sheet.names[column])
    if 2 * len(invalid) > len(stamps):
        stamps = elapsed_seconds(sheet.texts(column))
        unit = 1.0
    rows = np.flatnonzero(np.isfinite(stamps))
    if 2 * len(rows) < len(stamps) or (np.diff(stamps[rows]) < 0).any():
        return None
    # A coarse clock repeats itself: its rows are spread evenly between its ticks.
    ticks = rows[np.unique(stamps[rows], return_index=True)[1]]
    if len(ticks) < 3:
        return None
    step = float(np.median(np.diff(stamps[ticks]) / np.diff(ticks)))
    unit = unit or _likely_unit(stamps[ticks[0]], step)
    if not unit:
        return None
    every = np.arange(len(stamps))
    clock = np.interp(every, ticks, stamps[ticks] - stamps[ticks[0]]) + step * (every - every.clip(ticks[0], ticks[-1]))
    return (clock - clock[0]) * unit


def _named_unit(name: str) -> float | None:
    words = re.findall(r"[A-Z]?[a-zμ]+|[A-Z]+", name.replace("µ", "μ"))
    return next((unit for names, unit in _UNITS.items() for word in words if re.fullmatch(names, word.lower())), None)


def _likely_unit(first: float, step: float) -> float | None:
    """That of a Unix time if it is one, else the unit that gives between 1 and 1,000 rows a second."""
    for unit in _UNITS.values():
        if 1e9 < first * unit < 4e9 and 1e-4 < step * unit < 100:
            return unit
    if step == 1:  # it counts the rows
        return None
    return next((unit for unit in _UNITS.values() if step * unit < 1), None)
