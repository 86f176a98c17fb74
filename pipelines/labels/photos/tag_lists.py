"""CSV and JSONL lists of images and their tags."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple

from pipelines._errors import InputError
from pipelines.io.images import IMAGE_SUFFIXES
from pipelines.io.listings import LISTING_SUFFIXES, Listing, Row, column_key, read_listing
from pipelines.io.sources import Sources, is_own_output
from pipelines.io.splits import split_in_name
from pipelines.labels.tag_names import split_tags
from pipelines.labels.tags import TAG_COLUMNS
from pipelines.media.images.listing import IMAGE_COLUMNS


class Entry(NamedTuple):
    """One row of a list."""

    name: str
    tags: list[str]
    row: Row


@dataclass(frozen=True)
class TagList:
    listing: Listing
    image_column: int
    tag_column: int

    def entries(self, separator: str) -> Iterator[Entry]:
        rows = self.listing.rows
        names = [row.text(self.image_column) for row in rows]
        cells = list(map(self._tag_cell, rows))
        repeats = sum(count > 1 for count in Counter(names).values())
        if not separator and 2 * repeats >= len(set(names)):  # a row for each tag: spaces are within tags
            separator = "" if any(set(",;|") & set(str(cell)) for cell in cells) else "none"
        for name, tags, row in zip(names, split_tags(cells, separator), rows, strict=True):
            if not name:
                raise InputError(f"{self.listing.place(row)}: the row names no image.")
            yield Entry(name, tags, row)

    def _tag_cell(self, row: Row) -> object:
        width = len(self.listing.columns) if self.listing.columns else self.tag_column + 1
        if not any(row.text(column) for column in range(width, len(row.cells))):
            return row.cell(self.tag_column)
        if self.tag_column == width - 1:  # tags run on into further cells
            return "\n".join(row.cells[self.tag_column :])
        raise InputError(
            f"{self.listing.place(row)}: {len(row.cells)} cells under {width} columns. "
            "Put quotation marks around tags that contain the delimiter."
        )


def read_tag_list(path: Path, label_column: str, sources: Sources) -> TagList:
    wanted = [label_column] if label_column else list(TAG_COLUMNS)
    listing = read_listing(sources.use(path), (*IMAGE_COLUMNS, *wanted), sources)
    if listing.columns and any(map(_is_image_name, listing.columns)):  # a tag that looked like a column's name
        listing = read_listing(path, (), sources)
    if listing.columns is None and not label_column:
        rows = [row for row in listing.rows if _is_image_name(row.text(0))]
        if rows and len(rows) == len(listing.rows) and any(len(row.cells) > 1 for row in rows):
            return TagList(listing, 0, 1)
    tags = listing.require(label_column, "--label-column") if label_column else listing.find(wanted)
    if tags is None:
        raise InputError(f"{path} has no column of tags. {listing.describe_columns()} Name one with --label-column.")
    images = _column_of_image_names(listing, tags)
    if images is None:
        raise InputError(f"{path} has no column of file names; call it image. {listing.describe_columns()}")
    return TagList(listing, images, tags)


def find_tag_lists(
    folder: Path, files: Sequence[Path], label_column: str, sources: Sources
) -> tuple[list[TagList], InputError | None]:
    """Return the folder's tag list, or its train and test lists; and why any other table is not one."""
    tables = [path for path in files if path.parent == folder and path.suffix.lower() in LISTING_SUFFIXES]
    tables = [path for path in tables if not is_own_output(path)]
    meant = [path for path in tables if path.stem.lower() == "tags"]
    meant = meant or [path for path in tables if split_in_name(path.name)]
    lists = []
    complaint = None
    for path in meant or tables:
        try:
            found = read_tag_list(path, label_column, sources)
        except InputError as error:
            if meant:
                raise
            complaint = error
        else:
            lists.append(found)
    if len(lists) > 1 and not all(split_in_name(found.listing.path.name) for found in lists):
        names = ", ".join(found.listing.path.name for found in lists)
        raise InputError(f"{folder} holds several tag lists ({names}). Give the one to use as --data.")
    return lists, complaint


def _is_image_name(text: str) -> bool:
    return PurePath(text).suffix.lower() in IMAGE_SUFFIXES


def _column_of_image_names(listing: Listing, tag_column: int) -> int | None:
    """Prefer a column that holds file names, whatever it is called, to one that is merely called id."""
    names = list(map(column_key, listing.columns or ()))
    order = [names.index(name) for name in IMAGE_COLUMNS if name in names]
    sample = listing.rows[:50]
    for column in (*order, *range(len(names))):
        if column != tag_column and 2 * sum(_is_image_name(row.text(column)) for row in sample) > len(sample):
            return column
    return next((column for column in order if column != tag_column), None)
