"""Items that are files: in folders, or named by a list."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue, listed_items
from pipelines.datasets.dataset import EXCLUDED, Dataset, Item, file_item
from pipelines.datasets.reading import Reading
from pipelines.io.listings import LISTING_SUFFIXES, Listing, read_listing, without_empty_tail
from pipelines.io.locator import Locator
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sheets.stacking import sheet_of_listings
from pipelines.io.sources import Sources, is_own_output
from pipelines.io.splits import split_in_name
from pipelines.io.text import printable, suffix_of, visible


def filed_items(paths: Sequence[Path], root: Path, reading: Reading) -> tuple[list[Item], dict[str, str | None]]:
    """Make an item of each file. Return also the folder of each: the first under `root`, or under train and test."""
    names = [[printable(part) for part in path.relative_to(root).parts] for path in paths]
    is_split = {_split_of_folder(parts[0]) for parts in names if len(parts) > 1} == {"train", "test"}
    depth = 1 if is_split else 0
    items, folders = [], {}
    for path, parts in zip(paths, names, strict=True):
        split = _split_of_folder(parts[0]) if is_split and reading.split == "auto" else ""
        items.append(Item("/".join(parts), path=str(path), split=split))
        folders[items[-1].id] = " ".join(visible(parts[depth]).split()) if len(parts) > depth + 1 else None
    return items, folders


def catalogue_of_folders(paths: Sequence[Path], root: Path, reading: Reading) -> Catalogue:
    items, folders = filed_items(paths, root, reading)
    for item in items:
        item.digest = reading.sources.digest(Path(item.path))
    return Catalogue(root, Dataset(items), folders=folders)


def catalogue_of_list(
    data: Path, sheet: Sheet, file_columns: Sequence[str], files: Sequence[Path], reading: Reading
) -> Catalogue:
    """Make an item of each row, and find its file among `files`."""
    root, column = data if data.is_dir() else data.parent, sheet.find(file_columns)
    locator = Locator(root, files)
    listed = zip(listed_items(sheet, column, reading), sheet.texts(column), strict=True)
    items = [located(item, name, locator, root, reading.sources) for item, name in listed]
    return Catalogue(data, Dataset(items), sheet, id_column=column, content_columns=[column])


def find_file_list(
    data: Path, file_columns: Sequence[str], reading: Reading, known: Sequence[str] = ()
) -> Sheet | None:
    """Return the rows of the list that `data` is, or of the folder's own lists that have a column of files."""
    listings = find_media_list(data, file_columns, (*reading.label_names, *known), reading.sources, reading.set_aside)
    return sheet_of_listings(listings)


def find_media_list(
    data: Path, file_columns: Sequence[str], known: Sequence[str], sources: Sources, but: Collection[Path] = ()
) -> list[Listing]:
    """Return the list that `data` is, or the folder's own lists that have a column of files."""
    found = sources.files_in(data, LISTING_SUFFIXES) if data.is_dir() else [data]
    paths = [p for p in found if data in (p, p.parent) and suffix_of(p) in LISTING_SUFFIXES and not is_own_output(p)]
    paths = [path for path in paths if path not in but]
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
    path = locator.best_path(name)
    if sources.excludes(path, root):
        return replace(item, id=name, path=str(path), numbered=False, fault=EXCLUDED)
    found = file_item(path, root, sources)
    return replace(item, id=found.id, path=found.path, digest=found.digest, numbered=False)


def _split_of_folder(name: str) -> str:
    """The split may end the name, as in 20news-bydate-train."""
    return split_in_name(name.rpartition("-")[2])
