"""Videos or sensor recordings: in folders by activity, or listed with their subjects and labelled segments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pipelines._errors import InputError, UnreadableItem
from pipelines.readers import structure
from pipelines.readers.dataset import Dataset, Item, file_item
from pipelines.readers.labels import label_key, settle_classes
from pipelines.readers.listings import Listing, Row, column_key
from pipelines.readers.locator import Locator
from pipelines.readers.records import RecordFlags, find_media_list, located
from pipelines.readers.sources import Sources, is_own_output
from pipelines.readers.tables.columns import Columns
from pipelines.readers.tables.files import TABLE_SUFFIXES, open_sheet
from pipelines.readers.tables.table import TableReader, some
from pipelines.readers.video import VIDEO_SUFFIXES

_FILES = ("recording", "video", "path", "file", "filename", "clip")
_LABELS = ("activity", "action", "label", "class", "target")
_SUBJECTS = ("subject", "actor", "person", "user", "participant")
_NOT_SIGNALS = re.compile(rf"(time\w*|t|seconds|ms|sample|frame|{'|'.join((*_LABELS, *_SUBJECTS))})")
_WINDOWS = {"video": 1.2, "sensors": 2.56}


@dataclass(frozen=True)
class RecordingReader(RecordFlags):
    """A segment's content is its start and its end, in seconds."""

    classes: Sequence[str] = ()
    rate: float = 50.0
    window: float | None = None
    needs_files: bool = True  # False when the user brings embeddings

    def read(self, data: Path, sources: Sources) -> Dataset:
        items, grouped_by = self.labelled(data, sources)
        dataset, found = Dataset(items), {label_key(item.label): item.label for item in items if item.label}
        if unknown := [name for name in self.classes if label_key(name) not in found]:
            raise InputError(
                f"--classes names {unknown[0]!r}, which {data} lacks. It has {', '.join(sorted(found.values()))}."
            )
        if self.classes:
            wanted = set(map(label_key, self.classes))
            dataset.items = [item for item in items if label_key(item.label or "") in wanted]
            dataset.notes.append(f"--classes leaves out {len(items) - len(dataset.items):,} items of other activities.")
        dataset = settle_classes(dataset, data, "activity")
        structure.assign_groups(dataset, grouped_by, chosen=bool(grouped_by), pattern=self.group_pattern)
        if not dataset.grouped_by:
            dataset.notes.append(
                "No subjects are known, so one person may be on both sides of a split, which flatters."
            )
        elif len({item.group for item in dataset.items}) < structure.FEWEST_GROUPS:
            raise InputError(
                f"{data} has {len({item.group for item in dataset.items})} actor(s) or subject(s), by "
                f"{dataset.grouped_by}. "
                f"At least {structure.FEWEST_GROUPS} are needed, so that the model is tested on people it has not seen."
            )
        if self.needs_files:
            dataset.about["recipe"] = self._recipe(dataset, data)
        return dataset

    def labelled(self, data: Path, sources: Sources) -> tuple[list[Item], str]:
        """Return the items, and the name of the column of subjects."""
        root = data if data.is_dir() else data.parent
        files = [path for path in sources.files_in(root, VIDEO_SUFFIXES | TABLE_SUFFIXES) if not is_own_output(path)]
        items, grouped_by, locator = [], self.group_column, Locator(root, files)
        for listing in find_media_list(data, _FILES, (*_LABELS, *_SUBJECTS), sources):
            subject = listing.find(_SUBJECTS)
            grouped_by = self.group_column or ("" if subject is None else (listing.columns or [])[subject])
            listed = replace(self, group_column=grouped_by).listed_items(listing, (), _LABELS)
            for item, row in zip(listed, listing.rows, strict=True):
                items.append(item := located(item, row.text(listing.find(_FILES)), locator, root, sources))
                self._cut(item, listing, row)
        if not items and root == data:
            videos = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES]
            items = self.filed_items(videos or [path for path in files if path.parent != root], root)
            for item in items:
                item.digest = sources.digest(Path(item.path))
        if not items:
            raise InputError(
                f"{data} has no recordings. Give folders of videos by activity, or a CSV with the columns recording, "
                "activity and subject, and for segments start and stop."
            )
        return items, grouped_by

    def _cut(self, item: Item, listing: Listing, row: Row) -> None:
        """start and stop count a table's rows, and a video's seconds. start_s and end_s are always seconds."""
        in_seconds = listing.find(["start s"]) is not None
        names = (["start s"], ["end s", "stop s"]) if in_seconds else (["start"], ["stop", "end"])
        if not any(texts := [row.text(listing.find(own)).replace(",", ".") for own in names]):
            return
        in_seconds = in_seconds or Path(item.path).suffix.lower() in VIDEO_SUFFIXES
        if not in_seconds:  # rows are whole, so a mark within one separates thousands
            texts = [re.sub(r"[.\s](?=[0-9]{3}\b)|\.0$", "", text) for text in texts]
            if any("." in text for text in texts):
                raise InputError(
                    f"{listing.place(row)}: start and stop count rows. For seconds, use start_s and end_s."
                )
        if not all(re.fullmatch(r"[0-9]{1,12}(\.[0-9]*)?", text) for text in texts) or float(texts[0]) >= float(
            texts[1]
        ):
            raise InputError(
                f"{listing.place(row)}: a segment needs a start before its stop; got {' and '.join(texts)}."
            )
        unit = 1 if in_seconds else self.rate
        item.id, item.content = f"{item.id}#{texts[0]}", [float(text) / unit for text in texts]

    def _recipe(self, dataset: Dataset, data: Path) -> dict[str, object]:
        if (
            len(kinds := {Path(item.path).suffix.lower() in VIDEO_SUFFIXES for item in dataset.items if item.digest})
            > 1
        ):
            raise InputError(f"{data} mixes videos and sensor recordings. Run one kind at a time.")
        if False not in kinds:
            return {"medium": "video", "window": self.window or _WINDOWS["video"]}
        channels = _usual_channels(list(dict.fromkeys(Path(item.path) for item in dataset.items if item.digest)))
        dataset.notes.append(f"The channels are {some(channels)}, taken to have {self.rate:g} rows a second (--rate).")
        return {
            "medium": "sensors",
            "window": self.window or _WINDOWS["sensors"],
            "rate": self.rate,
            "channels": channels,
        }


def list_recordings(place: Path, sources: Sources, *, medium: str | None) -> Dataset:
    """The recordings to label: a file, a folder, or a list of files."""
    kinds = {"video": VIDEO_SUFFIXES, "sensors": TABLE_SUFFIXES, None: VIDEO_SUFFIXES | TABLE_SUFFIXES}
    suffixes, root = kinds[medium], place if place.is_dir() else place.parent
    listings = find_media_list(place, _FILES, (), sources)
    found = sources.files_in(root, suffixes) if listings or root == place else [place]
    files = [path for path in found if not is_own_output(path)]
    if listings:
        names, locator = (row.text(one.find(_FILES)) for one in listings for row in one.rows), Locator(root, files)
        items = [located(Item(""), name, locator, root, sources) for name in dict.fromkeys(names)]
    else:
        items = [file_item(path, root, sources) for path in files]
    if not items:
        raise InputError(f"{place} has no {'videos' if medium == 'video' else 'tables of sensor readings'}.")
    return Dataset(items)


def read_signals(path: Path, channels: Sequence[str]) -> np.ndarray:
    """A column a channel, found by name. Gaps are bridged by straight lines."""
    try:
        dataset = TableReader().match(open_sheet(path, Sources()), Columns(list(channels)))
    except InputError as error:
        raise UnreadableItem(str(error).replace(str(path), "it").replace("it, ", "").rstrip(".")) from None
    assert dataset.values is not None
    if np.isinf(dataset.values).any():
        raise UnreadableItem(dataset.items[np.isinf(dataset.values).any(axis=1).argmax()].fault)
    for name, column in zip(channels, dataset.values.T, strict=True):
        if (gaps := np.isnan(column)).mean() > 0.5:
            raise UnreadableItem(f"most of {name} is missing")
        column[gaps] = np.interp(np.flatnonzero(gaps), np.flatnonzero(~gaps), column[~gaps])
    return dataset.values


def _usual_channels(paths: list[Path]) -> list[str]:
    found, complaints = [], []
    for path in paths[:5]:
        try:
            names = TableReader(labels="none", numbers_only=True).read(path, Sources()).about["columns"]["names"]
            found.append([name for name in names if not _NOT_SIGNALS.fullmatch(column_key(name))])
        except InputError as error:
            complaints.append(error)
    if not any(found):
        raise complaints[0] if complaints else InputError(f"{paths[0]} has no column of sensor readings.")
    return max(filter(None, found), key=found.count)
