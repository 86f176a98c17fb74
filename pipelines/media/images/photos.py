"""A folder of photos with their tags, from a list, from sidecars or from the files themselves."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets import structure
from pipelines.datasets.dataset import Dataset, Item, file_item
from pipelines.io.listings import LISTING_SUFFIXES, read_listing
from pipelines.io.locator import Locator
from pipelines.io.sources import Sources
from pipelines.io.splits import parse_split, split_in_name
from pipelines.io.text import UndecodableFile
from pipelines.io.times import parse_time
from pipelines.media.images.decoding import IMAGE_SUFFIXES, quiet_decoders
from pipelines.media.images.keywords import embedded_keywords, time_taken, xmp_keywords
from pipelines.media.images.tag_lists import IMAGE_COLUMNS, TagList, find_tag_lists, read_tag_list
from pipelines.media.images.tags import split_tags

_GROUP_COLUMNS = ("group", "artist", "uploader", "photographer", "owner", "author", "creator", "user")
_SIDECAR_SUFFIXES = frozenset({".txt", ".xmp"})


@dataclass
class PhotoReader:
    """Each photo's tags come from the first of these that has any: a list, sidecars, embedded keywords."""

    sources: Sources
    label_column: str = ""
    group_column: str = ""
    group_pattern: str = ""
    split: str = "folds"
    separator: str = ""
    needs_files: bool = True  # False when the user brings embeddings
    _items: dict[Path, Item] = field(default_factory=dict)
    _skipped: dict[str, str] = field(default_factory=dict)
    _origins: Counter[str] = field(default_factory=Counter)
    _grouped_by: str = ""

    def read(self, data: Path) -> Dataset:
        root = data if data.is_dir() else self.sources.use(data).parent
        if root != data and data.suffix.lower() in IMAGE_SUFFIXES:
            raise InputError(f"{data} is a single image. Give a folder of images, or a list of their tags.")
        files = self.sources.files_in(root, IMAGE_SUFFIXES | LISTING_SUFFIXES | _SIDECAR_SUFFIXES)
        images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
        if root == data:
            lists, complaint = find_tag_lists(root, files, self.label_column, self.sources)
        else:
            lists = [read_tag_list(data, self.label_column, self.sources)]
            complaint = None
        if not lists and (self.group_column or self.label_column):
            raise complaint or InputError(f"{data} has no CSV or JSONL list, so it has no column to name.")
        locator = Locator(root, images)
        for tag_list in lists:
            self._read_list(tag_list, root, locator)
        if root == data:
            for path in images:
                self._items.setdefault(path, Item("", []))
        if not self._items:
            listed = f" Its list names {next(iter(self._skipped))}, which is missing." if self._skipped else ""
            raise InputError(f"{data} has no images (JPEG, PNG, WebP, TIFF or BMP).{listed}")
        with quiet_decoders():
            self._read_beside_and_within(files, root)
            dataset = self._gather(data, complaint)
        structure.assign_groups(dataset, self._grouped_by, chosen=bool(self.group_column), pattern=self.group_pattern)
        return dataset

    def _read_list(self, tag_list: TagList, root: Path, locator: Locator) -> None:
        listing = tag_list.listing
        groups = listing.find(_GROUP_COLUMNS)
        if self.group_column:
            groups = listing.require(self.group_column, "--group-column")
        if listing.columns and groups is not None:
            self._grouped_by = listing.columns[groups]
        for name, tags, row in tag_list.entries(self.separator):
            try:
                path = locator.find(name)
            except UnreadableItem as reason:
                path = locator.literal(name)
                self.sources.digest(path)  # so that its arrival is noticed
                if self.needs_files:
                    self._skipped[name] = f"{reason} ({listing.path.name}, row {row.line})"
                    continue
            item = self._items.setdefault(path, Item("", []))
            self._origins[listing.path.name] += 1 if tags and not item.label else 0
            item.label += tags
            item.group = item.group or row.text(groups)
            if self.split == "auto" and item.split != "test":
                split = parse_split(row.text(listing.find(structure.SPLIT_COLUMNS)), listing.place(row))
                item.split = split or split_in_name(listing.path.name)
            if self.split == "time":
                time = row.text(listing.find(structure.TIME_COLUMNS))
                if time:
                    item.time = parse_time(time, listing.place(row))

    def _read_beside_and_within(self, files: list[Path], root: Path) -> None:
        sidecars = {str(path).casefold(): path for path in files if path.suffix.lower() in _SIDECAR_SUFFIXES}

        def beside(image: Path, suffix: str) -> Path | None:
            names = (f"{image}{suffix}", f"{image.with_suffix('')}{suffix}")
            return next(filter(None, (sidecars.get(name.casefold()) for name in names)), None)

        def skip(image: Path, reason: str) -> None:
            self._skipped[file_item(image, root, self.sources).id] = reason
            del self._items[image]

        texts = {}
        for path in self._untagged():
            if sidecar := beside(path, ".txt"):
                try:
                    texts[path] = self.sources.read_text(self.sources.use(sidecar))
                except UndecodableFile as error:
                    skip(path, str(error).replace(str(sidecar), "its .txt sidecar").removesuffix("."))
        written = dict(zip(texts, split_tags(list(texts.values()), self.separator), strict=True))
        for path in self._untagged():
            tags = written.get(path, [])
            origin = "sidecar files"
            try:
                if packet := beside(path, ".xmp"):
                    tags = tags + xmp_keywords(self.sources.use(packet).read_bytes())
                if not tags and (self.sources.digest(path) or self.needs_files):
                    tags = embedded_keywords(path)
                    origin = "embedded keywords"
            except UnreadableItem as reason:
                skip(path, str(reason))
                continue
            self._items[path].label = tags
            self._origins[origin] += 1 if tags else 0
        for path, item in self._items.items():
            found = file_item(path, root, self.sources)
            item.id, item.path, item.digest = found.id, found.path, found.digest

    def _untagged(self) -> list[Path]:
        return [path for path, item in self._items.items() if not item.label]

    def _gather(self, data: Path, complaint: InputError | None) -> Dataset:
        tagged = sorted((item for item in self._items.values() if item.label), key=lambda item: item.id)
        if not tagged:
            example = next((f" {name} was skipped: {why}." for name, why in self._skipped.items()), "")
            raise complaint or InputError(
                f"{data}: no image has tags. Give them in a CSV or JSONL list with the columns image and "
                f"tags, in .txt or .xmp sidecars, or as embedded keywords.{example}"
            )
        folder_splits = [split_in_name(item.id) if "/" in item.id else "" for item in tagged]
        if self.split == "auto" and {"train", "test"} == set(folder_splits) and not any(i.split for i in tagged):
            for item, split in zip(tagged, folder_splits, strict=True):
                item.split = split
        if self.split == "time":
            for item in tagged:
                taken = time_taken(Path(item.path)) if item.time is None else ""
                if taken:
                    item.time = parse_time(taken, item.path)
        origins = ", ".join(f"{origin} ({count:,})" for origin, count in self._origins.items() if count)
        notes = [f"Tags were read from {origins}."]
        untagged = len(self._items) - len(tagged)
        if untagged:
            notes.append(f"{untagged:,} untagged image{'s were' if untagged > 1 else ' was'} left out.")
        if complaint:
            notes.append(f"Not used: {complaint}")
        return Dataset(tagged, list(self._skipped.items()), notes, {"untagged": untagged})


def list_photos(data: Path, sources: Sources) -> Dataset:
    """The photos to tag: a folder, one file, or a list of paths relative to the list."""
    if data.is_dir():
        items = [file_item(path, data, sources) for path in sources.files_in(data, IMAGE_SUFFIXES)]
    elif sources.use(data).suffix.lower() not in LISTING_SUFFIXES | {".txt"}:
        items = [file_item(data, data.parent, sources)]
    else:
        listing = read_listing(data, IMAGE_COLUMNS, sources)
        locator = Locator(data.parent, sources.files_in(data.parent, IMAGE_SUFFIXES))
        items = []
        for name in dict.fromkeys(row.text(listing.find(IMAGE_COLUMNS) or 0) for row in listing.rows):
            try:
                path = locator.find(name)
            except UnreadableItem:
                path = locator.literal(name)
            items.append(Item(name, path=str(path), digest=sources.digest(path)))
    if not items:
        raise InputError(f"{data} has no images (JPEG, PNG, WebP, TIFF or BMP).")
    return Dataset(items)
