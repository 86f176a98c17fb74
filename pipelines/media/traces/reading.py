"""Runs from JSONL lists, and from profiles and logs in folders by bug."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipelines._errors import InputError
from pipelines.datasets import structure
from pipelines.datasets.corrections import for_review
from pipelines.datasets.dataset import Dataset, Item, file_item
from pipelines.datasets.labels import settle_classes
from pipelines.datasets.listed import RecordFlags, make_ids_distinct
from pipelines.io.listings import read_listing
from pipelines.io.sources import Sources, is_own_output
from pipelines.io.text import UndecodableFile, read_bytes, suffix_of
from pipelines.media.traces.backtraces import parse_backtrace, why_no_backtrace
from pipelines.media.traces.profiles import parse_profile

_LISTS = (".jsonl", ".ndjson", ".json")
_LABELS = ("label", "bug", "class", "target", "bucket")
_FIELDS = {
    "calls": ("calls",),
    "edges": ("edges",),
    "frames": ("frames", "stack"),
    "traceback": ("traceback", "backtrace", "stack trace"),
    "error": ("error", "exception", "message"),
    "exit_status": ("exit status", "exit code"),
}


@dataclass(frozen=True)
class RunReader(RecordFlags):
    needs_trace: bool = True  # False when the user brings embeddings
    corrections: str = ""

    def read(self, data: Path, sources: Sources) -> Dataset:
        items = self.runs(data, sources, labelled=True)
        make_ids_distinct(items, data)
        dataset = settle_classes(for_review(Dataset(items), self.corrections, sources), data)
        if self.split == "time" and all(item.time is None and not item.path for item in dataset.items):
            dataset.notes.append("The runs have no times, so they are taken to be listed from earliest to latest.")
            for index, item in enumerate(dataset.items):
                item.time = index
        structure.assign_groups(dataset, self.group_column, chosen=bool(self.group_column), pattern=self.group_pattern)
        return dataset

    def runs(self, data: Path, sources: Sources, *, labelled: bool) -> list[Item]:
        root = data if data.is_dir() else data.parent
        files = [data] if root != data else [path for path in sources.files_in(data, ()) if not is_own_output(path)]
        lists = [path for path in files if suffix_of(path) in _LISTS and path.parent == root]
        # Beside lists, and beside the bugs' folders, other files say something about the data.
        loose = root != data or not (labelled or lists)
        others = [path for path in files if path not in lists and (loose or path.parent != root)]
        items = [item for path in lists for item in self._listed(path, labelled, len(lists) > 1, sources)]
        filed = self.filed_items(others, root) if labelled and others else [file_item(p, root, sources) for p in others]
        items += [run for item in filed for run in self._opened(item, sources)]
        if not items:
            raise InputError(f"{data} holds no runs: no JSONL list, and no folders of tracebacks or profiles by bug.")
        return items

    def _opened(self, item: Item, sources: Sources) -> list[Item]:
        path = Path(item.path)
        item.digest = None  # equal traces are distinct runs
        try:
            if suffix_of(path) in _LISTS:
                runs = RunReader(split=self.split)._listed(path, False, False, sources)
                for run in runs:
                    run.id = f"{item.id}/{run.id}" if len(runs) > 1 else item.id
                    run.label = item.label
                    run.split = item.split
                return runs
            item.content = parse_profile(read_bytes(sources.use(path))) or parse_backtrace(sources.read_text(path))
            if not item.content and self.needs_trace:
                item.fault = why_no_backtrace(sources.read_text(path))
        except UndecodableFile as error:
            if self.needs_trace:
                item.fault = str(error).replace(str(path), "it").removesuffix(".")
        except InputError as error:
            item.fault = str(error).removeprefix(str(path)).strip(",: .")
        return [item]

    def _listed(self, path: Path, labelled: bool, several: bool, sources: Sources) -> list[Item]:
        listing = read_listing(sources.use(path), (), sources)
        columns = {field: listing.find(names) for field, names in _FIELDS.items()}
        if self.needs_trace and all(columns[field] is None for field in ("calls", "edges", "frames", "traceback")):
            raise InputError(f"{path} has no calls, edges, frames or traceback. {listing.describe_columns()}")
        prefix = f"{path.name}/" if several else ""
        items = self.listed_items(listing, ("id", "run"), _LABELS if labelled else None, prefix)
        for item, row in zip(items, listing.rows, strict=True):
            cells = {field: row.cell(column) for field, column in columns.items()}
            given = {field: cell for field, cell in cells.items() if cell not in ("", None)}
            try:
                item.content = _checked(given)
            except ValueError as error:
                if labelled:
                    raise InputError(f"{listing.place(row)}: {error}.") from None
                item.fault = f"{error} (row {row.line})"
                continue
            if self.needs_trace and not any(map(item.content.get, ("calls", "edges", "frames"))):
                item.fault = f"it has no calls, edges or frames (row {row.line})"
        return items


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
