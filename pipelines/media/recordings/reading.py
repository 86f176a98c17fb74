"""Listing videos or sensor recordings: in folders, or listed with their subjects and segments."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import EXCLUDED, Dataset, Item, file_item
from pipelines.datasets.features import Recipe
from pipelines.datasets.files import catalogue_of_folders, catalogue_of_list, find_file_list, find_media_list, located
from pipelines.datasets.reading import Reading
from pipelines.datasets.structure import FEWEST_GROUPS, assign_groups
from pipelines.encoders.sensors.channels import find_triples
from pipelines.io.locator import Locator
from pipelines.io.numerals import lone_number, shown_mark, undecorated
from pipelines.io.sheets.files import TABLE_SUFFIXES
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sources import Sources, is_own_output
from pipelines.io.text import some
from pipelines.io.videos import VIDEO_SUFFIXES
from pipelines.media.recordings.exports import join_exports
from pipelines.media.recordings.grouping import group_few_people
from pipelines.media.recordings.sensors import USUAL_RATE, read_clock, recipe_signals, usual_channels, usual_rate

_FILES = ("recording", "video", "path", "file", "filename", "clip")
ABOUT_COLUMNS = ("activity", "action", "label", "class", "target")  # which are no channels
_SUBJECTS = ("subject", "actor", "person", "user", "participant")
_WINDOWS = {"video": 1.2, "sensors": 2.56}


@dataclass(frozen=True)
class RecordingReader:
    """A segment's content is its start and its end, in seconds."""

    reading: Reading
    rate: float | None = None  # by default that of the time columns
    window: float | None = None
    orientation: str = "fixed"
    timed: bool = False  # follow the time columns although `rate` is given

    def open(self, data: Path) -> Catalogue:
        root, reading = data if data.is_dir() else data.parent, self.reading
        found = reading.sources.files_in(root, VIDEO_SUFFIXES | TABLE_SUFFIXES)
        files = [path for path in found if not is_own_output(path)]
        if sheet := find_file_list(data, _FILES, reading, (*ABOUT_COLUMNS, *_SUBJECTS)):
            reading = replace(reading, group_column=reading.group_column or sheet.name_of(_SUBJECTS))
            catalogue = catalogue_of_list(data, sheet, _FILES, files, reading)
            catalogue.dataset.grouped_by = reading.group_column
            catalogue.dataset.extras["counts_rows"] = _cut(catalogue.items, sheet)
            return catalogue
        videos = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES]
        files = videos or [path for path in files if path.parent != root]
        if root != data or not files:
            raise InputError(
                f"{data} has no recordings. Give folders of videos by activity, or a CSV with the columns recording, "
                "activity and subject, and for segments start and stop."
            )
        if reading.group_column:
            raise InputError(f"{data} has folders and no list, so --group-column has no column to name.")
        return catalogue_of_folders(files, root, reading)

    def finish(self, catalogue: Catalogue) -> Dataset:
        """Join the files of each export, and give every segment its seconds."""
        data, dataset, sources = Path(catalogue.source), catalogue.dataset, self.reading.sources
        wanted = [item for item in dataset.items if item.fault != EXCLUDED]
        dataset.items = join_exports(wanted, data if data.is_dir() else data.parent, sources)
        if dataset.extras.pop("counts_rows", False):
            segments = [item for item in dataset.items if item.content and not _is_video(item)]
            self._rows_to_seconds(segments, _tables(dataset.items), sources)
        dataset.columns = catalogue.own_columns()
        if not self.reading.trained:
            self._arrange(dataset, data, sources)
        return dataset

    def _arrange(self, dataset: Dataset, data: Path, sources: Sources) -> None:
        """Settle the recipe, and what stays on one side of a split."""
        reading = self.reading
        assign_groups(dataset, dataset.grouped_by, chosen=bool(dataset.grouped_by), pattern=reading.group_pattern)
        if reading.needs_content:
            dataset.recipe = self._recipe(dataset, data, sources)
        people = {item.group for item in dataset.items if item.digest or not reading.needs_content}
        if dataset.grouped_by and len(people) >= FEWEST_GROUPS:
            return
        recipe = dataset.recipe

        def duration(item: Item) -> float:
            with suppress(UnreadableItem):  # it is listed when its features are extracted
                return len(recipe_signals(Path(item.path), recipe, sources.encoding).values) / recipe["rate"]
            return 0.0

        by_time = reading.split == "time" and all(item.time is None for item in dataset.items)
        can_cut = recipe.get("medium") == "sensors"
        group_few_people(dataset, duration if can_cut else None, recipe.get("window", 0.0), by_time=by_time)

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
        channels = usual_channels(tables, (*ABOUT_COLUMNS, *_SUBJECTS), sources)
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


def _cut(items: Sequence[Item], sheet: Sheet) -> bool:
    """Give each segment its start and end, and return whether those of tables count rows.

    start and stop count a table's rows, and a video's seconds. start_s and end_s are always seconds.
    """
    in_seconds = sheet.find(["start s"]) is not None
    names = (["start s"], ["end s", "stop s"]) if in_seconds else (["start"], ["stop", "end"])
    cells = list(zip(*(sheet.texts(sheet.find(own)) for own in names), strict=True))
    mark = shown_mark(undecorated(text) for texts in cells for text in texts)
    for row, (item, texts) in enumerate(zip(items, cells, strict=True)):
        if not any(texts):
            continue
        counts_rows = not (in_seconds or _is_video(item))
        start, end = (_row_number(text) if counts_rows else _seconds(text, mark) for text in texts)
        if start is None or end is None or not 0 <= start < end < 1e12:
            raise InputError(f"{sheet.place(row)}: a segment needs a start before its stop; got {' and '.join(texts)}.")
        if counts_rows and (start % 1 or end % 1):
            raise InputError(f"{sheet.place(row)}: start and stop count rows. For seconds, use start_s and end_s.")
        item.id = f"{item.id}#{start:.15g}"
        item.content = [start, end]
    return not in_seconds


def _row_number(text: str) -> float | None:
    """Rows are whole, so a mark before three digits separates thousands."""
    return lone_number(re.sub(r"(?<=[0-9])[.,](?=[0-9]{3}\b)", "", text))


def _seconds(text: str, mark: str) -> float | None:
    """Return a number, or minutes and seconds as a player shows them."""
    shown = re.fullmatch(r"(?:([0-9]{1,3}):)?([0-9]{1,4}):([0-5][0-9](?:[.,][0-9]+)?)", text)
    if not shown:
        return lone_number(text.removesuffix("s"), mark)
    return 3600 * int(shown[1] or 0) + 60 * int(shown[2]) + float(shown[3].replace(",", "."))


def list_recordings(data: Path, sources: Sources, *, medium: str | None) -> Dataset:
    """List the recordings to answer for: a file, a folder, or a list of files."""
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
