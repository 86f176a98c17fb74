"""What a reader hands on: the items, and an account of what it left out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from pipelines.datasets.features import Recipe
from pipelines.datasets.schema import Columns, Schema
from pipelines.io.limits import changed_limits
from pipelines.io.records import Record
from pipelines.io.sources import Sources
from pipelines.io.text import printable

QUERY_PREFIX = "query "  # in front of a judged query's id, which a document may have too
GALLERY = "gallery"  # the split of items that every fold may use and none tests, such as the documents of queries
# The split of items whose labels are all accepted suggestions. Those echo the other items' labels, and would flatter
# any test, on either side of it. So they train the saved model alone.
REVIEWED = "reviewed"
QUERY = "query"  # the split of a text that a user has typed
CLASSES, TAGS, JUDGEMENTS, FACES = "classes", "tags", "judgements", "faces"
EXCLUDED = "--exclude names it"  # a fault that is not worth listing


@dataclass
class Item:
    id: str
    label: Any = None  # a class, a list of tags or of numbers, or grades by id
    path: str = ""
    digest: str | None = None  # of the content; copies share it, and never straddle a split
    group: str = ""
    split: str = ""  # "train" or "test" where the user has split the data; or GALLERY or REVIEWED
    time: float | None = None
    content: Any = None  # JSON data in its medium's form, for an item that the reader has opened itself
    numbered: bool = False  # its id is only its row number
    fault: str = ""  # why it cannot be used
    note: str = ""  # what to say beside its answers
    copy_of: str = ""  # the leader's digest, for every item in a set of copies, exact or near
    fingerprint: str = ""  # by which decisions find it under another name
    rejected: list[str] = field(default_factory=list)  # the labels that a review has turned down for it
    span: list[int] = field(default_factory=list)  # of a passage: its start, end and page. Its id is its document's
    line: int = -1  # its place in the dataset's `columns`, or -1 if no list or table names it

    @property
    def labels(self) -> list[str]:
        """Its tags, or its class, if any."""
        return [self.label] if isinstance(self.label, str) else list(self.label or ())

    @property
    def key(self) -> str:
        """Its id, made distinct if it is a passage."""
        return f"{self.id}\n{self.span[0]}" if self.span else self.id

    @property
    def original(self) -> str:
        """What its copies share with it, or "" if nothing is known of its content."""
        return self.copy_of or self.digest or ""


class Link(NamedTuple):
    """Two items, by id, that the user says are alike or not."""

    left: str
    right: str
    same: bool
    fold: str | None = None


class Judgement(NamedTuple):
    """How relevant an item is to a query, as a row of a file of judgements says."""

    place: str  # the file and the row
    query: str
    item: str
    grade: float
    spans: Sequence[Sequence[int]] = ()  # the starts and ends of the answer within a document
    split: str = ""


class Decision(NamedTuple):
    """The user's word on one label of an item, from the review or from a row of --corrections."""

    item: str
    label: str  # or the query, if it judges a search's result
    accepted: bool | None  # None withdraws an earlier decision
    fingerprint: str = ""  # of the item's content
    part: str = ""  # a passage, as "start-end" or "whole"; or a face's number, and perhaps "@" and its centre
    one_by_one: bool = False  # whether the user is known to have looked at this very item
    is_foreign: bool = False  # whether it was made on other --data, where its item's name may have meant another

    @property
    def part_key(self) -> str:
        return self.part.partition("@")[0]


@dataclass
class Dataset:
    items: list[Item]
    skipped: list[tuple[str, str]] = field(default_factory=list)  # id and reason
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # notes that belong in the verdict
    counts: dict[str, int] = field(default_factory=dict)
    grouped_by: str = ""
    schema: Schema = field(default_factory=Schema)
    values: np.ndarray | None = None  # a table's numbers, a row an item
    links: list[Link] = field(default_factory=list)
    recipe: Recipe = field(default_factory=Recipe)  # what the data adds to the recipe of its features
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # the user's own, but for `values`. By `Item.line`
    natural_repeats: bool = False  # whether equal items are distinct cases, rather than copies
    time_memory: int = 0  # if neighbours in time share their labels: how many items apart they still do
    doubtful_ids: str = ""  # why a row's number could be mistaken for an id that the table has
    unlearnable: str = ""  # why the labels cannot be learned from, where a model is of use without them
    encoding: str = ""  # of the text files that are opened when their features are extracted
    limits: dict[str, str] = field(default_factory=changed_limits)  # so that raising one redoes the later stages
    unlabelled: "Dataset | None" = None  # the items to suggest labels for; None if the labels cannot be reviewed
    decides: str = ""  # what a review can decide: CLASSES, TAGS, JUDGEMENTS, FACES, or nothing
    decisions: list[Decision] = field(default_factory=list)  # those that stand, under the items' present names
    as_given: dict[str, list[str]] = field(default_factory=dict)  # by id: the labels before those decisions
    vocabulary: list[str] = field(default_factory=list)  # tags that the user wants suggested, though no item has them
    extras: dict[str, Any] = field(default_factory=dict)  # JSON data that a medium leaves for its own application

    def keeping(self, rows: Sequence[int]) -> Self:
        values = None if self.values is None else self.values[list(rows)]
        return replace(self, items=[self.items[row] for row in rows], values=values)

    def without_faults(self) -> Self:
        """Move the items that have a fault to the list of skipped ones."""
        kept = self.keeping([row for row, item in enumerate(self.items) if not item.fault])
        faults = [(item.id, item.fault) for item in self.items if item.fault not in ("", EXCLUDED)]
        return replace(kept, skipped=[*self.skipped, *faults])

    def to_record(self) -> Record:
        unlabelled = self.unlabelled.to_record() if self.unlabelled else Record(None, {})
        data = vars(self) | {
            "items": [vars(item) for item in self.items],
            "schema": asdict(self.schema),
            "columns": {name: cells.tolist() for name, cells in self.columns.items()},
            "values": None,
            "unlabelled": unlabelled.data,
        }
        arrays = {"values": self.values, "unlabelled": unlabelled.arrays.get("values")}
        return Record(data, {name: array for name, array in arrays.items() if array is not None})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        data = record.data
        rebuilt = {
            "items": [Item(**item) for item in data["items"]],
            "skipped": [tuple(entry) for entry in data["skipped"]],
            "schema": Schema(**data["schema"] | {"features": Columns(**data["schema"]["features"])}),
            "columns": {name: np.array(cells, dtype=object) for name, cells in data["columns"].items()},
            "links": [Link(*link) for link in data["links"]],
            "values": record.arrays.get("values"),
            "decisions": [Decision(*decision) for decision in data["decisions"]],
            "unlabelled": data["unlabelled"]
            and cls.from_record(Record(data["unlabelled"], {"values": record.arrays.get("unlabelled")})),
        }
        return cls(**data | rebuilt)


def file_item(path: Path, root: Path, sources: Sources) -> Item:
    """Return an item named by its path from `root`."""
    name = path.relative_to(root) if path.is_relative_to(root) else path
    return Item(printable(name.as_posix()), path=str(path), digest=sources.digest(path))
