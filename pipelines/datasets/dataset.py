"""What a reader hands on: the items, and an account of what it left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from pipelines.io.limits import changed_limits
from pipelines.io.records import Record
from pipelines.io.sources import Sources
from pipelines.io.text import printable

GALLERY = "gallery"  # the side of items that every fold may use and none tests, such as the documents of queries


@dataclass
class Item:
    id: str
    label: Any = None  # JSON data
    path: str = ""
    digest: str | None = None  # of the content; copies share it, and never straddle a split
    group: str = ""
    side: str = ""  # "train" or "test" where the user has split the data, or GALLERY
    time: float | None = None
    content: Any = None  # JSON data, for an item that the reader has opened itself
    numbered: bool = False  # its id is only its row number
    fault: str = ""  # why it cannot be used
    note: str = ""  # what to say beside its answers


@dataclass
class Dataset:
    items: list[Item]
    skipped: list[tuple[str, str]] = field(default_factory=list)  # id and reason
    notes: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    grouped_by: str = ""
    about: dict[str, Any] = field(default_factory=dict)  # JSON data of the reader's own
    values: np.ndarray | None = None  # a table's numbers, a row an item
    limits: dict[str, str] = field(default_factory=changed_limits)  # so that raising one redoes the later stages

    def keeping(self, rows: Sequence[int]) -> Self:
        values = None if self.values is None else self.values[list(rows)]
        return replace(self, items=[self.items[row] for row in rows], values=values)

    def without_faults(self) -> Self:
        """Move the items that have a fault to the list of skipped ones."""
        kept = self.keeping([row for row, item in enumerate(self.items) if not item.fault])
        return replace(kept, skipped=[*self.skipped, *((item.id, item.fault) for item in self.items if item.fault)])

    def to_record(self) -> Record:
        data = {**vars(self), "items": list(map(vars, self.items)), "values": None}
        return Record(data, {} if self.values is None else {"values": self.values})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        items, skipped = [Item(**item) for item in record.data["items"]], list(map(tuple, record.data["skipped"]))
        return cls(**{**record.data, "items": items, "skipped": skipped, "values": record.arrays.get("values")})


def file_item(path: Path, root: Path, sources: Sources) -> Item:
    """An item named by its path from `root`."""
    name = path.relative_to(root) if path.is_relative_to(root) else path
    return Item(printable(name.as_posix()), path=str(path), digest=sources.digest(path))
