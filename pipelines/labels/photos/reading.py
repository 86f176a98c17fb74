"""A folder of photos with their tags, from a list, from sidecars or from the files themselves."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets import structure
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import REVIEWED, TAGS, Dataset, Decision, Item, file_item
from pipelines.datasets.reading import Reading
from pipelines.io.images import IMAGE_SUFFIXES, NO_IMAGES, RAW_FAULT, RAW_SUFFIXES, quiet_decoders, time_taken
from pipelines.io.listings import LISTING_SUFFIXES
from pipelines.io.locator import Locator
from pipelines.io.sheets.stacking import sheet_of_listings
from pipelines.io.splits import parse_split, split_in_name
from pipelines.io.takeout import find_takeout, read_takeout
from pipelines.io.text import UndecodableFile, counted, printable
from pipelines.io.times import parse_time
from pipelines.labels.corrections import for_review
from pipelines.labels.labels import Place
from pipelines.labels.photos.sidecars import SIDECAR_SUFFIXES, PhotoTags, Sidecars
from pipelines.labels.photos.tag_lists import TagList, find_tag_lists, read_tag_list
from pipelines.labels.tag_names import TagNames, clean_tags, distinct, keys_of, split_tags
from pipelines.labels.tags import TAG_COLUMNS, Tags
from pipelines.labels.vocabulary import read_vocabulary
from pipelines.media.medium import Medium
from pipelines.options import parsers
from pipelines.options.flags import flag

WHERE_TAGS_GO = (
    "Give them in a CSV or JSONL list with the columns image and tags, in .txt or .xmp sidecars, or as embedded "
    "keywords."
)
_GROUP_COLUMNS = ("group", "artist", "uploader", "photographer", "owner", "author", "creator", "user")


@dataclass(frozen=True, kw_only=True)
class LibraryTags(Tags):
    """The tags of photos, wherever a photo manager or a list keeps them."""

    vocabulary: str = flag(
        "A file of the tags to suggest besides your own, one a line. Default: built-in everyday words.", parsers.path
    )

    def read(self, medium: Medium, data: Path, reading: Reading) -> Dataset:
        dataset = self.count(PhotoReader(reading, self.tag_separator).read(data), data)
        if self.vocabulary:
            dataset.vocabulary = read_vocabulary(Path(self.vocabulary), reading.sources)
        return dataset

    def read_new(self, medium: Medium, data: Place, reading: Reading) -> Dataset:
        assert isinstance(data, Path)
        dataset = PhotoReader(reading, self.tag_separator).read(data)
        if not dataset.items:
            raise InputError(f"{data}: no image has tags. {WHERE_TAGS_GO}")
        return dataset


@dataclass
class PhotoReader:
    """Each photo's tags come from the first of these that has any: a list, sidecars, embedded keywords."""

    reading: Reading
    separator: str = ""
    _items: dict[Path, Item] = field(default_factory=dict)
    _skipped: dict[str, str] = field(default_factory=dict)
    _origins: Counter[str] = field(default_factory=Counter)
    _grouped_by: str = ""
    _found: dict[Path, PhotoTags] = field(default_factory=dict)  # in its XMP sidecars, or inside it

    def read(self, data: Path) -> Dataset:
        root = data if data.is_dir() else self.reading.sources.use(data).parent
        if root != data and data.suffix.lower() in IMAGE_SUFFIXES:
            raise InputError(f"{data} is a single image. Give a folder of images, or a list of their tags.")
        files = self.reading.sources.files_in(root, IMAGE_SUFFIXES | LISTING_SUFFIXES | SIDECAR_SUFFIXES | {".json"})
        images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
        if root == data:
            lists, complaint = find_tag_lists(root, files, self.reading.label_column, self.reading.sources)
        else:
            lists = [read_tag_list(data, self.reading.label_column, self.reading.sources)]
            complaint = None
        if not lists and (self.reading.group_column or self.reading.label_column):
            raise complaint or InputError(f"{data} has no CSV or JSONL list, so it has no column to name.")
        locator = Locator(root, images)
        first_line = 0
        for tag_list in lists:
            self._read_list(tag_list, root, locator, first_line)
            first_line += len(tag_list.listing.rows)
        if root == data:
            for path in images:
                self._items.setdefault(path, Item("", []))
        if not self._items:
            listed = f" Its list names {next(iter(self._skipped))}, which is missing." if self._skipped else ""
            raise InputError(f"{data} {NO_IMAGES}{listed}")
        n_twins = self._drop_raw_files(images, root) if self.reading.needs_content else 0
        with quiet_decoders():
            self._read_beside_and_within(Sidecars(files, self.reading.sources), root)
            if any(path.suffix == ".json" for path in files):
                self._read_takeout()
            dataset = self._gather(data, complaint)
        if sheet := sheet_of_listings([tag_list.listing for tag_list in lists]):
            dataset.schema.label_columns = [sheet.name_of([self.reading.label_column, *TAG_COLUMNS])]
            dataset.columns = Catalogue(data, dataset, sheet, content_columns=[lists[0].image_column]).own_columns()
        if n_twins:
            dataset.notes.append(f"{n_twins:,} raw files were passed over for the pictures of their names.")
        structure.assign_groups(
            dataset, self._grouped_by, chosen=bool(self.reading.group_column), pattern=self.reading.group_pattern
        )
        return dataset

    def _read_list(self, tag_list: TagList, root: Path, locator: Locator, first_line: int) -> None:
        listing = tag_list.listing
        groups = listing.find(_GROUP_COLUMNS)
        if self.reading.group_column:
            groups = listing.require(self.reading.group_column, "--group-column")
        if listing.columns and groups is not None:
            self._grouped_by = listing.columns[groups]
        for line, (name, tags, row) in enumerate(tag_list.entries(self.separator), start=first_line):
            if self.reading.sources.excludes(locator.literal(name), root):
                continue
            try:
                path = locator.find(name)
            except UnreadableItem as reason:
                path = locator.literal(name)
                self.reading.sources.digest(path)  # so that its arrival is noticed
                if self.reading.needs_content:
                    self._skipped[name] = f"{reason} ({listing.path.name}, row {row.line})"
                    continue
            item = self._items.setdefault(path, Item("", [], line=line))
            self._origins[listing.path.name] += 1 if tags and not item.label else 0
            item.label += tags
            item.group = item.group or row.text(groups)
            if self.reading.split == "auto" and item.split != "test":
                split = parse_split(row.text(listing.find(structure.SPLIT_COLUMNS)), listing.place(row))
                item.split = split or split_in_name(listing.path.name)
            if self.reading.split == "time":
                time = row.text(listing.find(structure.TIME_COLUMNS))
                if time:
                    item.time = parse_time(time, listing.place(row))

    def _drop_raw_files(self, images: list[Path], root: Path) -> int:
        """Return the number that have a picture of their name beside them, and so are not worth listing."""
        developed = {path.with_suffix("") for path in images if path.suffix.lower() not in RAW_SUFFIXES}
        raw = [path for path in self._items if path.suffix.lower() in RAW_SUFFIXES]
        lone = [path for path in raw if path.with_suffix("") not in developed]
        self._skipped |= {printable(os.path.relpath(path, root)): RAW_FAULT for path in lone}
        for path in raw:
            del self._items[path]
        return len(raw) - len(lone)

    def _read_beside_and_within(self, sidecars: Sidecars, root: Path) -> None:
        for path, item in self._items.items():
            named = file_item(path, root, self.reading.sources)
            item.id, item.path, item.digest = named.id, named.path, named.digest

        in_texts = self._read_text_sidecars(sidecars)
        for path, item in list(self._items.items()):
            listed, in_text = item.label, in_texts.get(path, [])
            can_open = bool(item.digest) or self.reading.needs_content
            try:
                found = sidecars.read(path, within=can_open and not (listed or in_text))
            except UnreadableItem as reason:
                if not listed:
                    self._skip(path, str(reason))
                continue
            self._found[path] = found
            item.label = found.applied_to(listed) if listed else distinct([*found.applied_to(in_text), *found.tags])
            if listed or not item.label:
                continue
            self._origins["embedded keywords" if found.are_embedded else "sidecar files"] += 1
            if not in_text and keys_of(item.label) <= keys_of(found.accepted):
                item.split = REVIEWED

    def _read_text_sidecars(self, sidecars: Sidecars) -> dict[Path, list[str]]:
        """Return the tags of the photos that no list tags."""
        texts = {}
        for photo in [path for path, item in self._items.items() if not item.label]:
            try:
                own = [
                    self.reading.sources.read_text(self.reading.sources.use(path)).strip()
                    for path in sidecars.texts(photo)
                ]
            except UndecodableFile:
                self._skip(photo, "its .txt sidecar is in another encoding, which --encoding must name")
                continue
            if own:
                texts[photo] = "\n".join(own)
        return dict(zip(texts, split_tags(list(texts.values()), self.separator), strict=True))

    def _read_takeout(self) -> None:
        """Its people join the photo's other tags. A date in the user's list comes before its date."""
        for photo, item in list(self._items.items()):
            if not (path := find_takeout(photo)):
                continue
            self.reading.sources.digest(path)
            try:
                takeout = read_takeout(path)
            except UnreadableItem as reason:
                self.reading.sources.cautions.append(f"{item.id}: {reason}, so its people and date were not used.")
                continue
            item.time = takeout.time if item.time is None else item.time
            if takeout.people:
                item.label = distinct(
                    [*item.label, *self._found.get(photo, PhotoTags()).applied_to(clean_tags(takeout.people))]
                )
                item.split = "" if item.split == REVIEWED else item.split
                self._origins["Google Takeout's sidecars"] += 1

    def _skip(self, photo: Path, reason: str) -> None:
        self._skipped[self._items.pop(photo).id] = reason

    def _interpret(self, decisions: list[Decision]) -> list[Decision]:
        """Give each decision its tag's whole path. Drop those that were undone in a photo manager after WriteTags."""
        library = TagNames(tag for item in self._items.values() for tag in item.label) if decisions else TagNames([])
        photos = {item.id: (self._found.get(path, PhotoTags()), item) for path, item in self._items.items()}
        standing = []
        for decision in decisions:
            found, item = photos[decision.item]
            try:
                meant = found.meaning_of(decision, item.label, library)
            except InputError as error:
                raise InputError(f"{decision.item}: {error}") from None
            if meant:
                standing.append(meant)
        if n_undone := len(decisions) - len(standing):
            self.reading.sources.cautions.append(
                f"Your photo manager's edits overrule {counted(n_undone, 'earlier decision')}."
            )
        return standing

    def _gather(self, data: Path, complaint: InputError | None) -> Dataset:
        items = sorted(self._items.values(), key=lambda item: item.id)
        dataset = Dataset(items, list(self._skipped.items()))
        dataset = for_review(dataset, self.reading, TAGS, self._interpret)
        tagged = [item for item in dataset.items if item.split != REVIEWED]
        if not dataset.items and complaint:
            raise complaint
        if not items:
            name, reason = next(iter(self._skipped.items()))
            raise InputError(f"{data}: none of its images can be used, such as {name}: {reason}.")
        folder_splits = [split_in_name(item.id) if "/" in item.id else "" for item in tagged]
        if (
            self.reading.split == "auto"
            and {"train", "test"} == set(folder_splits)
            and not any(i.split for i in tagged)
        ):
            for item, split in zip(tagged, folder_splits, strict=True):
                item.split = split
        if self.reading.split == "time":
            dataset = _dated(dataset)
        origins = ", ".join(f"{origin} ({count:,})" for origin, count in self._origins.items() if count)
        if dataset.items:
            dataset.notes.insert(0, f"Tags were read from {origins or 'your decisions'}.")
        dataset.counts["untagged"] = dataset.counts.pop("unlabelled", 0)
        if complaint:
            dataset.notes.append(f"Not used: {complaint}")
        return dataset


def _dated(dataset: Dataset) -> Dataset:
    """Skip the photos that have no date. If none has one, keep them all, and the split will say so."""
    for item in dataset.items:
        if item.time is None:
            item.time = time_taken(Path(item.path))
    if any(item.time is not None for item in dataset.items):
        for item in dataset.items:
            if item.time is None and item.split != REVIEWED:
                item.fault = "it has no date, which --split time needs"
    return dataset.without_faults()
