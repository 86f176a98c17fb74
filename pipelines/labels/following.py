"""Keeping decisions with their items when files are moved or renamed, or a table's rows change places.

An item is recognised by a fingerprint of its content. The review saves that with each decision. For a file of
corrections that lacks it, the cache remembers what each name stood for in earlier runs.
"""

import hashlib
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

import numpy as np

from pipelines.datasets.dataset import Dataset, Decision
from pipelines.io.records import find_record, write_record
from pipelines.io.sources import Sources
from pipelines.io.text import composed

_MOST_REMEMBERED = 200_000  # names
_ROW = "row-"  # starts the fingerprint of a row that has no id, and whose number therefore says nothing by itself


def take_fingerprints(dataset: Dataset) -> None:
    """Give one to each file, and to each row that has only a number for a name."""
    rows = _values_without_codes(dataset) if any(item.numbered for item in dataset.items) else None
    for row, item in enumerate(dataset.items):
        if item.numbered and rows is not None:
            texts = repr(item.content).encode() if item.content else b""
            item.fingerprint = _ROW + hashlib.blake2b(rows[row].tobytes() + texts, digest_size=10).hexdigest()
        elif item.numbered and item.digest:
            item.fingerprint = _ROW + item.digest[:20]
        elif item.path:
            item.fingerprint = item.digest or ""


def remember_names(fingerprints: Mapping[str, str], sources: Sources) -> None:
    """Note from when each name stands for its present content."""
    if sources.names is None or not 0 < len(fingerprints) <= _MOST_REMEMBERED:
        return
    history, now = _history(sources), time.time()
    for name, fingerprint in fingerprints.items():
        if name not in history or history[name][-1][1] != fingerprint:
            history.setdefault(name, []).append((now, fingerprint))
    with suppress(OSError):
        write_record(sources.names, history)


def present_names(
    decisions: Sequence[Decision],
    names: Collection[str],
    fingerprint_of: Callable[[str], str],
    sources: Sources,
    saved: float,
) -> list[str | None]:
    """Return the name that each decision's item has now. `saved` is the time of those that have no fingerprint."""
    if not decisions:
        return []
    spelled, history = {_plain(name): name for name in names}, _history(sources)
    by_fingerprint: dict[str, list[str]] = defaultdict(list)

    def present_name(decision: Decision) -> str | None:
        name = decision.item if decision.item in names else spelled.get(_plain(decision.item))
        fingerprint = decision.fingerprint or _stood_for(history.get(name or _plain(decision.item), ()), saved)
        if not fingerprint or (name and fingerprint_of(name) in (fingerprint, "")):
            return name
        if not by_fingerprint:  # only now, as it may mean reading every file
            for other in names:
                by_fingerprint[fingerprint_of(other)].append(other)
        file_name = PurePosixPath(_plain(decision.item)).name
        if fingerprint in by_fingerprint:
            return min(by_fingerprint[fingerprint], key=lambda other: PurePosixPath(other).name != file_name)
        if fingerprint.startswith(_ROW) or decision.is_foreign:
            return None
        # A file that was edited is still the same item, under its old name or under one that it was seen to take.
        return name or next((one for one in names if fingerprint in dict(history.get(one, ())).values()), None)

    present = [present_name(decision) for decision in decisions]
    moved = {
        name: fingerprint_of(name) for one, name in zip(decisions, present, strict=True) if name and name != one.item
    }
    remember_names(moved, sources)
    return present


def _history(sources: Sources) -> dict[str, list[tuple[float, str]]]:
    record = find_record(sources.names) if sources.names else None
    return record.data if record else {}


def _stood_for(changes: Sequence[tuple[float, str]], moment: float) -> str:
    """Return the fingerprint that a name had in the last run before the moment, or else in the first run after it."""
    earlier = [fingerprint for since, fingerprint in changes if since <= moment]
    if earlier:
        return earlier[-1]
    return changes[0][1] if changes else ""


def _values_without_codes(dataset: Dataset) -> np.ndarray | None:
    """Return a table's values with a hash for each category, whose code would shift when a new category arrives."""
    if dataset.values is None or not dataset.values.size:
        return None
    values, columns = np.nan_to_num(dataset.values, nan=np.inf), dataset.schema.features
    for column, name in enumerate(columns.names):
        if name in columns.levels:
            hashes = np.array([zlib.crc32(level.casefold().encode()) for level in columns.levels[name]])
            known = np.isfinite(values[:, column])
            values[known, column] = hashes[values[known, column].astype(int)]
    return values


def _plain(name: str) -> str:
    return composed(name).replace("\\", "/").removeprefix("./").strip()
