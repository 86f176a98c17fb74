"""What a reader hands on: the items, and an account of what it left out."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from pipelines.readers.sources import Sources
from pipelines.readers.text import printable


@dataclass
class Item:
    id: str
    label: Any = None  # JSON data
    path: str = ""
    digest: str | None = None  # of the content; None if the file cannot be read
    group: str = ""
    side: str = ""  # "train" or "test", where the user has split the data
    time: float | None = None


@dataclass
class Dataset:
    items: list[Item]
    skipped: list[tuple[str, str]] = field(default_factory=list)  # id and reason
    notes: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    grouped_by: str = ""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        items, skipped = [Item(**item) for item in data["items"]], list(map(tuple, data["skipped"]))
        return cls(**{**data, "items": items, "skipped": skipped})


def file_item(path: Path, root: Path, sources: Sources) -> Item:
    """An item named by its path from `root`."""
    name = path.relative_to(root) if path.is_relative_to(root) else path
    return Item(printable(name.as_posix()), path=str(path), digest=sources.digest(path))
