"""What lists of records and folders by class share: ids, labels, groups, splits and times."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets import structure
from pipelines.datasets.dataset import EXCLUDED, Dataset, Item, file_item
from pipelines.datasets.dependence import choose_group_column, names_an_owner, order_in_time
from pipelines.datasets.label_cells import read_classes
from pipelines.io.listings import LISTING_SUFFIXES, Listing, read_listing, without_empty_tail
from pipelines.io.locator import Locator
from pipelines.io.sources import Sources, is_own_output
from pipelines.io.splits import parse_split, split_in_name
from pipelines.io.text import printable, suffix_of, visible
from pipelines.io.times import parse_time, times_in_column


@dataclass(frozen=True)
class RecordFlags:
    """The shared flags that say how to read a list."""

    label_column: str = ""
    group_column: str = ""
    group_pattern: str = ""
    split: str = "folds"
    label_pattern: str = ""

    def listed_items(
        self, listing: Listing, ids: Sequence[str], labels: Sequence[str] | None, prefix: str = ""
    ) -> list[Item]:
        """An item a row. Without `labels`, the usual names of that column, none is looked for."""
        label = listing.find(labels or ())
        if labels and self.label_column:
            label = listing.require(self.label_column, "--label-column")
        if labels and label is None and not self.label_pattern:
            raise InputError(
                f"{listing.path} has no column named {' or '.join(labels[:3])}. Name the one to learn from with "
                f"--label-column. {listing.describe_columns()}"
            )
        group = listing.require(self.group_column, "--group-column") if self.group_column else None
        name = listing.find(ids)
        time = listing.find(structure.TIME_COLUMNS)
        split = listing.find(structure.SPLIT_COLUMNS)
        cells = [row.cell(label) for row in listing.rows]
        classes = read_classes(cells, lambda row: listing.place(listing.rows[row]), are_whole=bool(self.label_pattern))
        has_ids = any(row.text(name) for row in listing.rows)
        items = []
        for number, row in enumerate(listing.rows):
            nameless = f"{prefix}row {row.line}" if has_ids else f"{prefix}{number}"  # which no other row's id is
            item = Item(row.text(name) or nameless, classes[number], group=row.text(group))
            item.numbered = not row.text(name)
            if self.split == "auto":
                item.split = parse_split(row.text(split), listing.place(row)) or split_in_name(listing.path.name)
            if self.split == "time" and row.text(time):
                item.time = parse_time(row.text(time), listing.place(row))
            items.append(item)
        if labels:
            structure.cut_labels(items, self.label_pattern, from_ids=label is None)
        return items

    def keep_apart(self, dataset: Dataset, listings: Sequence[Listing], grouped_by: str = "") -> None:
        """Settle the groups and any order in time. The dataset's first items are the rows of the lists."""
        columns = _shared_columns(listings, len(dataset.items))
        columns = {name: cells for name, cells in columns.items() if name != self.label_column}
        grouped_by = self.group_column or grouped_by
        if not (grouped_by or self.group_pattern):
            owners = {name: cells for name, cells in columns.items() if names_an_owner(name, cells)}
            grouped_by = choose_group_column(owners, dataset.items)
            for item, group in zip(dataset.items, owners.get(grouped_by, ()), strict=False):
                item.group = group
        structure.assign_groups(dataset, grouped_by, chosen=bool(self.group_column), pattern=self.group_pattern)

        are_chosen = bool(self.group_column or self.group_pattern)
        for name, cells in columns.items() if self.split == "auto" else ():
            times = times_in_column(name, np.array(cells, dtype=object))
            if times is not None and order_in_time(dataset, times, name, must_keep_groups=are_chosen):
                return

    def filed_items(self, paths: Sequence[Path], root: Path) -> list[Item]:
        """An item a file, labelled by its folder under `root`, or under its train and test folders."""
        for flag, value in (("--label-column", self.label_column), ("--group-column", self.group_column)):
            if value:
                raise InputError(f"{root} has folders and no list, so {flag} has no column to name.")
        names = [[printable(part) for part in path.relative_to(root).parts] for path in paths]
        is_split = {_split_of_folder(parts[0]) for parts in names if len(parts) > 1} == {"train", "test"}
        depth = 1 if is_split else 0  # of the classes' folders
        items = []
        for path, parts in zip(paths, names, strict=True):
            label = " ".join(visible(parts[depth]).split()) if len(parts) > depth + 1 else None
            split = _split_of_folder(parts[0]) if is_split and self.split == "auto" else ""
            items.append(Item("/".join(parts), label, str(path), split=split))
        structure.cut_labels(items, self.label_pattern, from_ids=True)
        return items


def _shared_columns(listings: Sequence[Listing], n_items: int) -> dict[str, list[str]]:
    """The first list's columns, with the cells of all the lists, and then an empty one for each further item."""
    columns = {}
    for name in (listings[0].columns or ()) if listings else ():
        found = [(listing, listing.find([name])) for listing in listings]
        cells = [row.text(column) for listing, column in found for row in listing.rows]
        columns[name] = cells + [""] * (n_items - len(cells))
    return columns


def _split_of_folder(name: str) -> str:
    """The split may end the name, as in 20news-bydate-train."""
    return split_in_name(name.rpartition("-")[2])


def find_media_list(data: Path, file_columns: Sequence[str], known: Sequence[str], sources: Sources) -> list[Listing]:
    """The list that `data` is, or the folder's own lists that have a column of files."""
    found = sources.files_in(data, LISTING_SUFFIXES) if data.is_dir() else [data]
    paths = [p for p in found if data in (p, p.parent) and suffix_of(p) in LISTING_SUFFIXES and not is_own_output(p)]
    listings = (read_listing(sources.use(path), (*file_columns, *known), sources) for path in paths)
    headed = (_with_header(listing, file_columns, named=listing.path == data) for listing in listings)
    return [listing for listing in headed if listing.find(file_columns) is not None]


def _with_header(listing: Listing, file_columns: Sequence[str], *, named: bool) -> Listing:
    """A list of files without a header must not be passed over, or its labels would be lost unsaid."""
    if listing.columns is not None or not listing.rows:
        return listing
    cells = [cell.strip().replace("\\", "/") for cell in without_empty_tail(listing.rows[0].cells[:])]
    files = [os.path.isfile(listing.path.parent / cell) for cell in cells[:4]]  # noqa: PTH113  (Path's may raise)
    if files == [True] and named:
        return replace(listing, columns=["path"])
    if files in ([True, True], [True, True, False]):
        return replace(listing, columns=["left", "right", "same"][: len(files)])
    if len(files) > 1 and any(files) and "path" in file_columns:
        raise InputError(f"{listing.path} has no header. Add a row that names its columns, and call the files' path.")
    return listing


def located(item: Item, name: str, locator: Locator, root: Path, sources: Sources) -> Item:
    """Give the item the file that a list names, and that file's path from `root` as its id."""
    try:
        path = locator.find(name)
    except UnreadableItem:
        path = locator.literal(name)
    if sources.excludes(path, root):
        return replace(item, id=name, path=str(path), numbered=False, fault=EXCLUDED)
    found = file_item(path, root, sources)
    return replace(item, id=found.id, path=found.path, digest=found.digest, numbered=False)


def make_ids_distinct(items: Sequence[Item], source: object) -> None:
    """Answers name items by id. Where only train and test share ids, each id gets its split in front."""
    if len({item.id for item in items}) < len({(item.split, item.id) for item in items}) == len(items):
        for item in items:
            item.id = f"{item.split}/{item.id}"
    seen = set()
    for item in items:
        if item.id in seen:
            raise InputError(f"{source}: two items have the id {item.id!r}.")
        seen.add(item.id)
