"""The cache of single items' features, each under its content and its recipe."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pipelines._errors import DataChanged, UnreadableItem
from pipelines._progress import Track
from pipelines.datasets.dataset import Item
from pipelines.datasets.features import Features, Recipe
from pipelines.encoders.encoder import Described, Encoder, available_threads, features_of
from pipelines.io.images import quiet_decoders
from pipelines.io.keys import code_version, content_key, file_digest
from pipelines.io.records import Record, as_array, find_record, write_record

_MISSING = "the file is missing or cannot be read"


class Decoded(NamedTuple):
    content: Any  # as its encoder takes it
    preview: bytes = b""  # a small picture or sound, for reports
    picture: bytes = b""  # for review, if the preview is too small for that
    note: str = ""


@dataclass(frozen=True)
class FeatureStore:
    cache: Path
    recipe: Recipe

    def fill(
        self, items: Sequence[Item], decode: Callable[[Item], Decoded], encoder: Encoder, batch_size: int, track: Track
    ) -> dict[str, Record]:
        """Return a record by digest. Each new one is stored as it is done, so a killed run loses one batch."""
        by_digest = {item.digest: item for item in items if item.digest}
        cached = {digest: find_record(self._path(digest)) for digest in by_digest}
        records = {digest: record for digest, record in cached.items() if record and not _is_old_failure(record)}
        missing = [item for digest, item in by_digest.items() if digest not in records]
        if not missing:
            return records
        batches = (missing[start : start + batch_size] for start in range(0, len(missing), batch_size))
        encoded = (record for batch in batches for record in _encode(batch, decode, encoder))
        for item, record in zip(track(missing, "Describing items"), encoded, strict=True):
            digest = str(item.digest)
            if item.path and Path(item.path).is_file() and not _has_digest(Path(item.path), digest):
                raise DataChanged(item.path)  # its features must not be kept under the old content's name
            if not record.data.get("may_pass"):
                write_record(self._path(digest), *record)
            records[digest] = record
        return records

    def preview(self, item: Item) -> bytes:
        return self._stored(item, ["preview"])

    def picture(self, item: Item) -> bytes:
        """Return the largest that was stored: a picture, or else the preview."""
        return self._stored(item, ["picture", "preview"])

    def _stored(self, item: Item, names: Sequence[str]) -> bytes:
        record = find_record(self._path(item.digest)) if item.digest else None
        return next((record.arrays[name].tobytes() for name in names if record and name in record.arrays), b"")

    def _path(self, digest: str) -> Path:
        # Where the backbone lies does not change what it computes; its revision does.
        settled = {name: value for name, value in self.recipe.items() if name != "backbone"}
        return self.cache / "items" / content_key(settled) / digest[:2] / f"{digest}.safetensors"


def stored_features(items: Sequence[Item], records: Mapping[str, Record]) -> Features:
    described = [_described(item, records[item.digest]) if item.digest else _MISSING for item in items]
    features = features_of(described)
    notes = {row: records[str(items[row].digest)].data["note"] for row in features.rows}
    features.notes = {row: note for row, note in notes.items() if note}
    if features.rows:
        features.blocks = records[str(items[features.rows[0]].digest)].data["blocks"]
    return features


def _described(item: Item, record: Record) -> Described | str:
    """An item whose content is a start and an end gets the windows that lie mostly within them."""
    if "failure" in record.data:
        return str(record.data["failure"])
    vectors, spans = record.arrays["vector"], record.arrays.get("spans")
    if spans is None:
        return Described([vectors], record.arrays.get("boxes"))
    start, end = item.content or (0, np.inf)
    inside = (np.minimum(spans[:, 1], end) - np.maximum(spans[:, 0], start)) / (spans[:, 1] - spans[:, 0])
    kept = inside >= np.clip(inside.max(), 0.5, 0.9)
    if not kept.any():
        return "it is shorter than half a window, or lies beyond the recording's end"
    return Described([vectors[kept]], spans[kept])


def _encode(items: Sequence[Item], decode: Callable[[Item], Decoded], encoder: Encoder) -> Iterator[Record]:
    def attempt(item: Item) -> Decoded | UnreadableItem:
        try:
            return decode(item)
        except UnreadableItem as reason:
            return reason

    with quiet_decoders(), ThreadPoolExecutor(available_threads()) as pool:
        batch = list(pool.map(attempt, items))
    contents = [one.content for one in batch if isinstance(one, Decoded)]
    features = encoder.encode(contents) if contents else features_of([])
    positions = iter(range(len(contents)))
    for one in batch:
        yield _success(one, features, next(positions)) if isinstance(one, Decoded) else _failure(one)


def _success(decoded: Decoded, features: Features, position: int) -> Record:
    if position in features.failures:
        return Record({"failure": features.failures[position], "may_pass": True}, {})
    own = features.owners == features.rows.index(position)
    vectors = features.vectors[own]
    if not np.isfinite(vectors).all():
        return _failure(UnreadableItem("its features are not finite numbers"))
    arrays = {"vector": vectors[0], "preview": as_array(decoded.preview)}
    if decoded.picture:
        arrays["picture"] = as_array(decoded.picture)
    if features.windows is not None:
        places = features.windows[own, 1:]
        arrays |= {"vector": vectors, "spans" if places.shape[1] == 2 else "boxes": places}
    return Record({"blocks": features.blocks, "note": decoded.note or features.notes.get(position, "")}, arrays)


def _failure(reason: UnreadableItem) -> Record:
    # Damage lasts as long as the content does; a failing disk or a lack of memory may not.
    cause = reason.__cause__
    may_pass = isinstance(cause, MemoryError) or (isinstance(cause, OSError) and cause.errno is not None)
    return Record({"failure": str(reason), "may_pass": may_pass, "code": code_version()}, {})


def _is_old_failure(record: Record) -> bool:
    """Another release may not have known the file's format."""
    return "failure" in record.data and record.data.get("code") != code_version()


def _has_digest(path: Path, digest: str) -> bool:
    try:
        return file_digest(path) == digest
    except OSError:
        return True  # decoding has said why it cannot be read
