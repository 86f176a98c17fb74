"""Listing runs: from JSONL lists, and from profiles and logs in folders."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue, listed_items
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.files import filed_items
from pipelines.datasets.reading import Reading
from pipelines.io.listings import read_listing
from pipelines.io.sheets.stacking import sheet_of_listings
from pipelines.io.sources import is_own_output
from pipelines.io.text import UndecodableFile, read_bytes, suffix_of
from pipelines.media.traces.backtraces import parse_backtrace, why_no_backtrace
from pipelines.media.traces.profiles import parse_profile

_LISTS = (".jsonl", ".ndjson", ".json")
_FIELDS = {
    "calls": ("calls",),
    "edges": ("edges",),
    "frames": ("frames", "stack"),
    "traceback": ("traceback", "backtrace", "stack trace"),
    "error": ("error", "exception", "message"),
    "exit_status": ("exit status", "exit code"),
}


def open_runs(data: Path, reading: Reading) -> Catalogue:
    root, sources = data if data.is_dir() else data.parent, reading.sources
    files = [data] if root != data else [path for path in sources.files_in(data, ()) if not is_own_output(path)]
    lists = [path for path in files if suffix_of(path) in _LISTS and path.parent == root]
    # Beside lists, and beside the folders of labelled runs, other files say something about the data.
    has_loose_runs = root != data or not (reading.labelled or lists)
    others = [path for path in files if path not in lists and (has_loose_runs or path.parent != root)]
    catalogue = _listed(lists, reading)
    filed, folders = filed_items(others, root, reading)
    runs = [(run, folders[item.id]) for item in filed for run in _opened(item, reading)]
    catalogue.items.extend(run for run, _ in runs)
    if not catalogue.items:
        raise InputError(f"{data} holds no runs: no JSONL list, and no folders of tracebacks or profiles by bug.")
    return replace(catalogue, source=data, folders={run.id: folder for run, folder in runs})


def _opened(item: Item, reading: Reading) -> list[Item]:
    """Return the runs of one file. They have no digest, since equal traces are distinct runs."""
    path, sources = Path(item.path), reading.sources
    try:
        if suffix_of(path) in _LISTS:
            runs = _listed([path], Reading(sources, split=reading.split)).items
            for run in runs:
                run.id, run.split, run.line = f"{item.id}/{run.id}" if len(runs) > 1 else item.id, item.split, -1
            return runs
        item.content = parse_profile(read_bytes(sources.use(path))) or parse_backtrace(sources.read_text(path))
        if not item.content and reading.needs_content:
            item.fault = why_no_backtrace(sources.read_text(path))
    except UndecodableFile as error:
        if reading.needs_content:
            item.fault = str(error).replace(str(path), "it").removesuffix(".")
    except InputError as error:
        item.fault = str(error).removeprefix(str(path)).strip(",: .")
    return [item]


def _listed(paths: Sequence[Path], reading: Reading) -> Catalogue:
    listings = [read_listing(reading.sources.use(path), (), reading.sources) for path in paths]
    rows = []
    for listing in listings:
        columns = {name: listing.find(names) for name, names in _FIELDS.items()}
        if reading.needs_content and all(columns[name] is None for name in ("calls", "edges", "frames", "traceback")):
            raise InputError(f"{listing.path} has no calls, edges, frames or traceback. {listing.describe_columns()}")
        rows += [{name: row.cell(column) for name, column in columns.items()} for row in listing.rows]
    sheet = sheet_of_listings(listings)
    if sheet is None:
        return Catalogue("", Dataset([]))
    items = listed_items(sheet, sheet.find(("id", "run")), reading)
    for item, cells in zip(items, rows, strict=True):
        location = f"row {sheet.lines[item.line]}"
        try:
            item.content = _checked({name: cell for name, cell in cells.items() if cell not in ("", None)})
        except ValueError as error:
            if reading.labelled:
                raise InputError(f"{sheet.place(item.line)}: {error}.") from None
            item.fault = f"{error} ({location})"
            continue
        if reading.needs_content and not any(map(item.content.get, ("calls", "edges", "frames"))):
            item.fault = f"it has no calls, edges or frames ({location})"
    return Catalogue(sheet.source, Dataset(items), sheet, content_columns=list(map(sheet.find, _FIELDS.values())))


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    for field in ("frames", "traceback"):
        if isinstance(given.get(field), str):
            given = (parse_backtrace(given.pop(field)) or {}) | given
    frames = given.get("frames", [])
    if not isinstance(frames, list) or not all(isinstance(frame, str) for frame in frames):
        raise ValueError("frames must be a list of function names, the innermost first")
    for field in ("calls", "edges"):
        counts = given.get(field, {})
        if not isinstance(counts, dict):
            raise ValueError(f"{field} must be an object of counts by name")
        for name, count in counts.items():
            if isinstance(count, str) and re.fullmatch("[0-9]{1,18}", count):  # as JSON writers guard 64 bits
                count = counts[name] = int(count)
            if not isinstance(count, int | float) or not 0 <= count < 1e300:
                raise ValueError(
                    f"the count of {name!r} in {field} must be a number, 0 or more; got {json.dumps(count)}"
                )
    return {field: value for field, value in given.items() if field != "traceback"}
