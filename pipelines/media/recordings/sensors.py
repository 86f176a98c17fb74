"""A recording's signals: its channels found by name, in one table or a table a sensor, and put on one clock."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets.dataset import Item
from pipelines.datasets.features import Recipe
from pipelines.datasets.reading import Reading
from pipelines.datasets.schema import Columns
from pipelines.encoders.sensors.channels import AXES, Channel, parse_channel
from pipelines.io.limits import OverLimit, check_table
from pipelines.io.listings import column_key
from pipelines.io.sheets.files import open_sheet
from pipelines.io.sheets.numbers import Numbers
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sources import Sources
from pipelines.io.text import some
from pipelines.media.recordings.clocks import Clock, find_clock, is_time
from pipelines.media.recordings.exports import sensor_tables
from pipelines.media.recordings.units import named_factor, written_unit
from pipelines.media.tables.new_rows import read_values
from pipelines.media.tables.reading import TableReader

USUAL_RATE = 50.0
_COUNTERS = ("sample", "frame")
_FILES_ASKED = 5


class Signals(NamedTuple):
    values: np.ndarray  # a column a channel
    note: str


class _Table(NamedTuple):
    values: np.ndarray
    clock: Clock | None


def read_signals(path: Path, channels: Sequence[str], rate: float | None = None, encoding: str = "") -> Signals:
    """Read the channels, in the units that their names give if the columns name others.

    Gaps are bridged by straight lines. Given a `rate`, what has a clock is resampled to that many rows a second.
    """
    try:
        sheets = _open(path, Sources(encoding=encoding))
        places = _find_channels(sheets, channels)
        tables = []
        order: list[int] = []
        for sensor, sheet in sheets.items():
            own = {index: name for index, (place, name) in enumerate(places) if place == sensor}
            if own:
                clock = find_clock(sheet)
                tables.append(_Table(_bridged(sheet, list(own.values()), clock), clock))
                order += own
        notes = dict.fromkeys(clock.note for _, clock in tables if clock and clock.note)
        values = _joined(tables, rate)[:, np.argsort(order)]
        for index, (channel, (_, column)) in enumerate(zip(channels, places, strict=True)):
            if (factor := named_factor(column, channel)) != 1:
                values[:, index] *= factor
                notes[f"it was converted from {written_unit(column)} to {written_unit(channel)}"] = None
        return Signals(values, "; ".join(notes))
    except InputError as error:
        message = str(error).replace(f"{path}/", "").replace(str(path), "it").replace("it, ", "")
        raise UnreadableItem(message.rstrip(".")) from (MemoryError() if isinstance(error, OverLimit) else None)


def recipe_signals(path: Path, recipe: Recipe, encoding: str) -> Signals:
    return read_signals(path, recipe["channels"], recipe["rate"] if follows_clocks(recipe) else None, encoding)


def follows_clocks(recipe: Recipe) -> bool:
    """Format 1 may not say. Then a rate other than the default was --rate, which may have overruled a time column."""
    return recipe.get("timed", recipe.get("rate") == USUAL_RATE)


def read_clock(path: Path, sources: Sources) -> Clock | None:
    """Read the clock of the table, or of an export's first sensor."""
    with suppress(InputError):  # the fault is named when the signals are read
        return find_clock(open_sheet(next(iter(_paths(path).values())), sources))
    return None


def usual_rate(paths: Sequence[Path], sources: Sources) -> float | None:
    """Return the rows a second of the first recordings, if any has a clock."""
    clocks = [read_clock(path, sources) for path in paths[:_FILES_ASKED]]
    rates = sorted(1 / clock.step for clock in clocks if clock)
    return float(f"{rates[len(rates) // 2]:.3g}") if rates else None


def usual_channels(paths: Sequence[Path], others: Sequence[str], sources: Sources) -> list[str]:
    """Return the columns of numbers in the first recordings, but for times, counters and `others`."""
    found = []
    complaints = []
    for path in paths[:_FILES_ASKED]:
        try:
            if path.is_dir():
                found.append([f"{sensor} {axis}" for sensor in sensor_tables(path) for axis in AXES])
                continue
            sheet, reader = open_sheet(path, sources), TableReader(Reading(sources), numbers_only=True)
            names = reader.tabulate(reader.list_rows(sheet), sheet).schema.features.names
            found.append(
                [name for name in names if not is_time(name) and column_key(name) not in (*_COUNTERS, *others)]
            )
        except InputError as error:
            complaints.append(error)
    if not any(found):
        raise complaints[0] if complaints else InputError(f"{paths[0]} has no column of sensor readings.")
    return max(filter(None, found), key=found.count)


def _paths(path: Path) -> dict[str, Path]:
    return sensor_tables(path) if path.is_dir() else {"": path}


def _open(path: Path, sources: Sources) -> dict[str, Sheet]:
    return {sensor: open_sheet(table, sources) for sensor, table in _paths(path).items()}


def _find_channels(sheets: dict[str, Sheet], channels: Sequence[str]) -> list[tuple[str, str]]:
    """Return each channel's table and column. In a plain table, a channel is looked for under its own name."""
    known: dict[Channel, tuple[str, str]] = {}
    for sensor, sheet in sheets.items():
        for name in sheet.names:
            channel = parse_channel(name)
            known.setdefault(Channel(sensor or channel.sensor, channel.axis), (sensor, name))
            if sensor:  # a bare x is the first sensor's
                known.setdefault(Channel("", channel.axis), (sensor, name))
    if "" in sheets:
        own = [("", name) for name in channels]
        return [one if sheets[""].find(one[1:]) is not None else known.get(parse_channel(one[1]), one) for one in own]
    lacking = [name for name in channels if parse_channel(name) not in known]
    if lacking:
        raise UnreadableItem(f"its sensors ({some(list(sheets))}) lack the channels {some(lacking)}")
    return [known[parse_channel(name)] for name in channels]


def _bridged(sheet: Sheet, channels: list[str], clock: Clock | None) -> np.ndarray:
    """Return the columns in the order of time, with their gaps bridged."""
    rows = [Item("") for _ in sheet.lines]
    values = read_values(sheet, Numbers(sheet), Columns(channels), rows)
    if np.isinf(values).any():
        raise UnreadableItem(rows[np.isinf(values).any(axis=1).argmax()].fault)
    values = values[clock.order] if clock else values
    for name, column in zip(channels, values.T, strict=True):
        gaps = np.isnan(column)
        if gaps.mean() > 0.5:
            raise UnreadableItem(f"most of {name} is missing")
        column[gaps] = np.interp(np.flatnonzero(gaps), np.flatnonzero(~gaps), column[~gaps])
    return values


def _joined(tables: Sequence[_Table], rate: float | None) -> np.ndarray:
    """Join the tables, from the first one's start to the earliest end. Without a rate, its rows set the times."""
    clocks = [clock for _, clock in tables if clock]
    if len(tables) == 1 and not (rate and clocks):
        return tables[0].values
    if len(clocks) < len(tables):
        raise UnreadableItem("its sensors' tables cannot be joined, as one has no time column")
    start, end = clocks[0].start, min(clock.start + clock.seconds[-1] for clock in clocks)
    if end - max(clock.start for clock in clocks) < clocks[0].seconds[-1] / 2:
        raise UnreadableItem("its sensors' tables cannot be joined, as their times hardly overlap")
    times = clocks[0].seconds
    if rate and (len(tables) > 1 or np.abs(times * rate - np.arange(len(times))).max() >= 0.5):
        for clock in clocks:
            _refuse_pauses(clock)
        n_rows = int((end - start) * rate + 0.5) + 1
        check_table(n_rows, sum(values.shape[1] for values, _ in tables), f"at {rate:g} rows a second it")
        times = np.arange(n_rows) / rate
    return np.column_stack(
        [
            np.interp(times, clock.seconds + (clock.start - start), column)
            for (values, _), clock in zip(tables, clocks, strict=True)
            for column in values.T
        ]
    )


def _refuse_pauses(clock: Clock) -> None:
    covered, spanned = len(clock.seconds) * clock.step, clock.seconds[-1]
    if covered < spanned / 2:
        raise UnreadableItem(
            f"its rows cover {covered:,.0f} s of the {spanned:,.0f} s that its time column spans: cut it at the "
            "pauses, or delete that column"
        )
