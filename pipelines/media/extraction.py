"""Extraction of features file by file, each cached under its content."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_info

from pipelines._errors import DataChanged, UnreadableItem
from pipelines._progress import Track
from pipelines.datasets.dataset import Item
from pipelines.datasets.features import Features, Recipe
from pipelines.io.keys import code_version, content_key, file_digest
from pipelines.io.records import Record, as_array, find_record, write_record

_BATCH = 16


class Prepared(NamedTuple):
    input: Any  # for `describe`
    preview: bytes  # for reports
    note: str = ""
    spans: np.ndarray | None = None  # in seconds, where each block has a row for each window of a recording
    picture: bytes = b""  # for review, if the preview is too small for that
    boxes: np.ndarray | None = None  # where each block has a row for each face of a photo


class Extractor(ABC):
    """Describes a file by blocks of numbers. It learns nothing, so its results serve every split."""

    @abstractmethod
    def prepare(self, path: Path) -> Prepared:
        """Decode one file, on any thread."""

    def describe(self, prepared: Sequence[Any]) -> Sequence[Sequence[np.ndarray]]:
        """Return the blocks of each of a batch of files, unless `prepare` has made them already."""
        return prepared

    def working(self) -> AbstractContextManager[object]:
        """A context around all the extraction."""
        return nullcontext()


def available_threads() -> int:
    """The number of threads that BLAS has, which the workflow and the user's environment both limit."""
    return min((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=1)


@dataclass(frozen=True)
class FeatureStore:
    """The cached results of one recipe. The extractor is built only if something is missing."""

    cache: Path
    recipe: Recipe
    build: Callable[[Recipe], Extractor]

    def features(self, items: Sequence[Item], track: Track) -> Features:
        records = self.fill(items, track)
        failures = {}
        for row, item in enumerate(items):
            if not item.digest:
                failures[row] = "the file is missing or cannot be read"
            elif "failure" in records[item.digest].data:
                failures[row] = records[item.digest].data["failure"]
        rows = [row for row in range(len(items)) if row not in failures]
        good = [records[str(items[row].digest)] for row in rows]
        if good and "spans" in good[0].arrays:
            return _windowed(dict(zip(rows, good, strict=True)), items, failures)
        if good and "boxes" in good[0].arrays:
            return _boxed(dict(zip(rows, good, strict=True)), failures)
        vectors = np.array([record.arrays["vector"] for record in good], dtype=np.float32)
        notes = {row: record.data["note"] for row, record in zip(rows, good, strict=True) if record.data["note"]}
        return Features(rows, vectors, good[0].data["blocks"] if good else [], failures, notes=notes)

    def fill(self, items: Sequence[Item], track: Track) -> dict[str, Record]:
        """Extract what the cache lacks. Each file is stored as it is done, so a killed run loses one batch."""
        paths = {item.digest: Path(item.path) for item in items if item.digest}
        cached = {digest: find_record(self._path(digest)) for digest in paths}
        records = {digest: record for digest, record in cached.items() if record and not _is_old_failure(record)}
        missing = [digest for digest in paths if digest not in records]
        if missing:
            extracted = self._extract([paths[digest] for digest in missing])
            for digest, record in zip(track(missing, "Describing files"), extracted, strict=True):
                if paths[digest].is_file() and not _has_digest(paths[digest], digest):
                    raise DataChanged(paths[digest])  # its features must not be kept under the old content's name
                if not record.data.get("may_pass"):
                    write_record(self._path(digest), *record)
                records[digest] = record
        return records

    def preview(self, item: Item) -> bytes:
        """The preview stored with the item's features, if any."""
        record = find_record(self._path(item.digest)) if item.digest else None
        return record.arrays["preview"].tobytes() if record and "preview" in record.arrays else b""

    def picture(self, item: Item) -> bytes:
        """The largest that was stored: a picture, or else the preview."""
        record = find_record(self._path(item.digest)) if item.digest else None
        stored = [record.arrays[name] for name in ("picture", "preview") if record and name in record.arrays]
        return stored[0].tobytes() if stored else b""

    def _path(self, digest: str) -> Path:
        return entry_path(self.cache, self.recipe, digest)

    def _extract(self, paths: Sequence[Path]) -> Iterator[Record]:
        extractor = self.build(self.recipe)

        def prepare(path: Path) -> Prepared | UnreadableItem:
            try:
                return extractor.prepare(path)
            except UnreadableItem as reason:
                return reason

        with extractor.working(), ThreadPoolExecutor(available_threads()) as pool:
            for start in range(0, len(paths), _BATCH):
                batch = list(pool.map(prepare, paths[start : start + _BATCH]))
                inputs = [result.input for result in batch if isinstance(result, Prepared)]
                described = iter(extractor.describe(inputs) if inputs else ())
                for result in batch:
                    yield (_success(next(described), result) if isinstance(result, Prepared) else _failure(result))


def entry_path(cache: Path, recipe: Recipe, digest: str) -> Path:
    """Where the features of one content are kept."""
    # Where the backbone lies does not change what it computes; its revision does.
    settled = {name: value for name, value in recipe.items() if name != "backbone"}
    return cache / "items" / content_key(settled) / digest[:2] / f"{digest}.safetensors"


def _has_digest(path: Path, digest: str) -> bool:
    try:
        return file_digest(path) == digest
    except OSError:
        return True  # decoding has said why it cannot be read


def _success(blocks: Sequence[np.ndarray], prepared: Prepared) -> Record:
    vector = np.concatenate(blocks, axis=-1).astype(np.float32)
    if not np.isfinite(vector).all():
        return Record({"failure": "its features are not finite numbers", "code": code_version()}, {})
    arrays = {"vector": vector, "preview": as_array(prepared.preview)}
    if prepared.picture:
        arrays["picture"] = as_array(prepared.picture)
    if prepared.spans is not None:
        arrays["spans"] = prepared.spans
    if prepared.boxes is not None:
        arrays["boxes"] = prepared.boxes
    return Record({"blocks": [block.shape[-1] for block in blocks], "note": prepared.note}, arrays)


def _windowed(records: dict[int, Record], items: Sequence[Item], failures: dict[int, str]) -> Features:
    """An item whose content is a start and an end gets the windows that lie mostly within them."""
    rows: list[int] = []
    vectors, windows = [], []
    for row, record in records.items():
        spans = record.arrays["spans"]
        start, end = items[row].content or (0, np.inf)
        inside = (np.minimum(spans[:, 1], end) - np.maximum(spans[:, 0], start)) / (spans[:, 1] - spans[:, 0])
        kept = inside >= np.clip(inside.max(), 0.5, 0.9)
        if not kept.any():
            failures[row] = "it is shorter than half a window, or lies beyond the recording's end"
            continue
        vectors.append(record.arrays["vector"][kept])
        windows.append(np.column_stack([np.full(kept.sum(), len(rows)), spans[kept]]))
        rows.append(row)
    if not rows:
        return Features([], None, [], failures)
    notes = {row: records[row].data["note"] for row in rows if records[row].data["note"]}
    return Features(rows, np.vstack(vectors), record.data["blocks"], failures, notes=notes, windows=np.vstack(windows))


def _boxed(records: dict[int, Record], failures: dict[int, str]) -> Features:
    photos = list(records.values())
    vectors, boxes = (np.vstack([photo.arrays[name] for photo in photos]) for name in ("vector", "boxes"))
    owners = np.repeat(np.arange(len(photos)), [len(photo.arrays["boxes"]) for photo in photos])
    return Features(
        list(records), vectors, photos[0].data["blocks"], failures, windows=np.column_stack([owners, boxes])
    )


def _failure(reason: UnreadableItem) -> Record:
    # Damage lasts as long as the content does; a failing disk or a lack of memory may not.
    cause = reason.__cause__
    may_pass = isinstance(cause, MemoryError) or (isinstance(cause, OSError) and cause.errno is not None)
    return Record({"failure": str(reason), "may_pass": may_pass, "code": code_version()}, {})


def _is_old_failure(record: Record) -> bool:
    """Another release may not have known the file's format."""
    return "failure" in record.data and record.data.get("code") != code_version()
