"""Videos or sensor recordings: in folders by activity, or listed with their subjects and labelled segments."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets import structure
from pipelines.datasets.dataset import Dataset, Item, file_item
from pipelines.datasets.features import Recipe
from pipelines.datasets.labels import settle_classes
from pipelines.datasets.listed import RecordFlags, find_media_list, located
from pipelines.datasets.spelling import label_key
from pipelines.io.listings import Listing
from pipelines.io.locator import Locator
from pipelines.io.numerals import lone_number, shown_mark, undecorated
from pipelines.io.sheets.files import TABLE_SUFFIXES
from pipelines.io.sources import Sources, is_own_output
from pipelines.media.recordings.channels import find_triples
from pipelines.media.recordings.exports import join_exports
from pipelines.media.recordings.grouping import group_few_people
from pipelines.media.recordings.sensors import USUAL_RATE, read_clock, recipe_signals, usual_channels, usual_rate
from pipelines.media.recordings.video import VIDEO_SUFFIXES
from pipelines.media.tables.reading import some

_FILES = ("recording", "video", "path", "file", "filename", "clip")
_LABELS = ("activity", "action", "label", "class", "target")
_SUBJECTS = ("subject", "actor", "person", "user", "participant")
_WINDOWS = {"video": 1.2, "sensors": 2.56}


@dataclass(frozen=True)
class RecordingReader(RecordFlags):
    """A segment's content is its start and its end, in seconds."""

    classes: Sequence[str] = ()
    rate: float | None = None  # by default that of the time columns
    window: float | None = None
    needs_files: bool = True  # False when the user brings embeddings
    timed: bool = False  # follow the time columns although `rate` is given
    orientation: str = "fixed"

    def read(self, data: Path, sources: Sources) -> Dataset:
        items, grouped_by = self.labelled(data, sources)
        dataset = Dataset(items)
        found = {label_key(item.label): item.label for item in items if item.label}
        unknown = [name for name in self.classes if label_key(name) not in found]
        if unknown:
            raise InputError(
                f"--classes names {unknown[0]!r}, which {data} lacks. It has {', '.join(sorted(found.values()))}."
            )
        if self.classes:
            wanted = set(map(label_key, self.classes))
            dataset.items = [item for item in items if label_key(item.label or "") in wanted]
            dataset.notes.append(f"--classes leaves out {len(items) - len(dataset.items):,} items of other activities.")
        structure.assign_groups(dataset, grouped_by, chosen=bool(grouped_by), pattern=self.group_pattern)
        if self.needs_files:
            dataset.recipe = self._recipe(dataset, data, sources)
        people = {item.group for item in dataset.items if item.digest or not self.needs_files}  # a file may be missing
        if not dataset.grouped_by or len(people) < structure.FEWEST_GROUPS:
            self._group_few_people(dataset, sources)
        return settle_classes(dataset, data, "activity")

    def _group_few_people(self, dataset: Dataset, sources: Sources) -> None:
        recipe = dataset.recipe

        def duration(item: Item) -> float:
            with suppress(UnreadableItem):  # it is listed when its features are extracted
                return len(recipe_signals(Path(item.path), recipe, sources.encoding).values) / recipe["rate"]
            return 0.0

        by_time = self.split == "time" and all(item.time is None for item in dataset.items)
        can_cut = recipe.get("medium") == "sensors"
        group_few_people(dataset, duration if can_cut else None, recipe.get("window", 0.0), by_time=by_time)

    def labelled(self, data: Path, sources: Sources) -> tuple[list[Item], str]:
        """Return the items, and the name of the column of subjects."""
        root = data if data.is_dir() else data.parent
        files = [path for path in sources.files_in(root, VIDEO_SUFFIXES | TABLE_SUFFIXES) if not is_own_output(path)]
        locator = Locator(root, files)
        grouped_by = self.group_column
        items = []
        in_rows = []
        for listing in find_media_list(data, _FILES, (*_LABELS, *_SUBJECTS), sources):
            grouped_by = self.group_column or listing.name_of(_SUBJECTS)
            listed = replace(self, group_column=grouped_by).listed_items(listing, (), _LABELS)
            own = [
                located(item, row.text(listing.find(_FILES)), locator, root, sources)
                for item, row in zip(listed, listing.rows, strict=True)
            ]
            count_rows = _cut(own, listing)
            own = join_exports(own, root, sources)
            in_rows += [item for item in own if count_rows and item.content and not _is_video(item)]
            items += own
        self._rows_to_seconds(in_rows, _tables(items), sources)
        if not items and root == data:
            videos = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES]
            items = self.filed_items(videos or [path for path in files if path.parent != root], root)
            for item in items:
                item.digest = sources.digest(Path(item.path))
            items = join_exports(items, root, sources)
        if not items:
            raise InputError(
                f"{data} has no recordings. Give folders of videos by activity, or a CSV with the columns recording, "
                "activity and subject, and for segments start and stop."
            )
        return items, grouped_by

    def _rows_to_seconds(self, segments: Sequence[Item], tables: Sequence[Path], sources: Sources) -> None:
        found = usual_rate(tables, sources) if segments and not self.rate else None
        rate = self.rate or found or USUAL_RATE
        clock_of = cache(read_clock)
        for item in segments:
            start, stop = map(int, item.content)
            clock = clock_of(Path(item.path), sources) if (found or self.timed) and item.digest else None
            item.content = clock.span(start, stop, rate) if clock else [start / rate, stop / rate]

    def _recipe(self, dataset: Dataset, data: Path, sources: Sources) -> Recipe:
        tables = _tables(dataset.items)
        if not tables:
            return {"medium": "video", "window": self.window or _WINDOWS["video"]}
        if any(item.digest and _is_video(item) for item in dataset.items):
            raise InputError(f"{data} mixes videos and sensor recordings. Run one kind at a time.")
        channels = usual_channels(tables, (*_LABELS, *_SUBJECTS), sources)
        found = usual_rate(tables, sources)
        rate = self.rate or found or USUAL_RATE
        origin = "by the time column; --rate overrules it" if found and not self.rate else "--rate"
        dataset.notes.append(f"The channels are {some(channels)}, taken to have {rate:g} rows a second ({origin}).")
        if self.orientation == "any" and not find_triples(channels):
            raise InputError(f"--orientation any needs a sensor's x, y and z, and {data} has {some(channels)}.")
        return {
            "medium": "sensors",
            "window": self.window or _WINDOWS["sensors"],
            "rate": rate,
            "channels": channels,
            "timed": not (self.rate and found),
            "orientation": self.orientation,
        }


def _tables(items: Sequence[Item]) -> list[Path]:
    return list(dict.fromkeys(Path(item.path) for item in items if item.digest and not _is_video(item)))


def _is_video(item: Item) -> bool:
    return Path(item.path).suffix.lower() in VIDEO_SUFFIXES


def _cut(items: Sequence[Item], listing: Listing) -> bool:
    """Give each segment its start and end, and return whether those of tables count rows.

    start and stop count a table's rows, and a video's seconds. start_s and end_s are always seconds.
    """
    in_seconds = listing.find(["start s"]) is not None
    names = (["start s"], ["end s", "stop s"]) if in_seconds else (["start"], ["stop", "end"])
    columns = list(map(listing.find, names))
    cells = [[row.text(column) for column in columns] for row in listing.rows]
    mark = shown_mark(undecorated(text) for texts in cells for text in texts)
    for item, row, texts in zip(items, listing.rows, cells, strict=True):
        if not any(texts):
            continue
        counts_rows = not (in_seconds or _is_video(item))
        start, end = (_row_number(text) if counts_rows else _seconds(text, mark) for text in texts)
        if start is None or end is None or not 0 <= start < end < 1e12:
            raise InputError(
                f"{listing.place(row)}: a segment needs a start before its stop; got {' and '.join(texts)}."
            )
        if counts_rows and (start % 1 or end % 1):
            raise InputError(f"{listing.place(row)}: start and stop count rows. For seconds, use start_s and end_s.")
        item.id = f"{item.id}#{start:.15g}"
        item.content = [start, end]
    return not in_seconds


def _row_number(text: str) -> float | None:
    """Rows are whole, so a mark before three digits separates thousands."""
    return lone_number(re.sub(r"(?<=[0-9])[.,](?=[0-9]{3}\b)", "", text))


def _seconds(text: str, mark: str) -> float | None:
    """A number, or minutes and seconds as a player shows them."""
    shown = re.fullmatch(r"(?:([0-9]{1,3}):)?([0-9]{1,4}):([0-5][0-9](?:[.,][0-9]+)?)", text)
    if not shown:
        return lone_number(text.removesuffix("s"), mark)
    return 3600 * int(shown[1] or 0) + 60 * int(shown[2]) + float(shown[3].replace(",", "."))


def list_recordings(data: Path, sources: Sources, *, medium: str | None) -> Dataset:
    """The recordings to label: a file, a folder, or a list of files."""
    kinds = {"video": VIDEO_SUFFIXES, "sensors": TABLE_SUFFIXES, None: VIDEO_SUFFIXES | TABLE_SUFFIXES}
    root = data if data.is_dir() else data.parent
    listings = find_media_list(data, _FILES, (), sources)
    found = sources.files_in(root, kinds[medium]) if listings or root == data else [data]
    files = [path for path in found if not is_own_output(path)]
    if listings:
        names = [row.text(listing.find(_FILES)) for listing in listings for row in listing.rows]
        locator = Locator(root, files)
        items = [located(Item(""), name, locator, root, sources) for name in dict.fromkeys(names)]
    else:
        items = [file_item(path, root, sources) for path in files]
    if not items:
        raise InputError(f"{data} has no {'videos' if medium == 'video' else 'tables of sensor readings'}.")
    return Dataset(join_exports(items, root, sources) if listings or root == data else items)
