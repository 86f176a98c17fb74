"""Sound files with their artist, album and genre: from a list, from their own tags, or from their folders."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets import structure
from pipelines.datasets.corrections import for_review
from pipelines.datasets.dataset import Dataset, Item, file_item
from pipelines.datasets.labels import clean_label, has_enough_classes, settle_classes
from pipelines.datasets.listed import RecordFlags, find_media_list, located
from pipelines.datasets.schema import Schema
from pipelines.datasets.spelling import label_key
from pipelines.io.listings import column_key
from pipelines.io.locator import Locator
from pipelines.io.sources import Sources
from pipelines.media.audio.decoding import AUDIO_SUFFIXES

_FILE_COLUMNS = ("path", "file", "filename", "audio", "clip", "item")
_FEWEST_LABELLED = 10
_FIELDS = ("artist", "album", "genre", "title")
# What rippers and recorders call any track.
_NO_TITLE = re.compile(r"((audio ?)?track|title?|titel|piste|pista|untitled|unknown( title)?|intro|outro|)[\W\d_]*")
_GUESTS = re.compile(
    r"""
    (?: [(\[{] \s* (?:featuring|feat|ft) [\s_.:]
      | [\s_,;] (?: featuring [\s_:] | feat [.:] | ft [\s_.:]
                  | (?-i:feat) [\s_] )  # without its dot, Feat is a word of a name, as in Little Feat Revue
    )
    [\s_]* (?! [\s_&+/,(\[] | (?:and|with|featuring|feat|ft) \b ) \S  # a guest's name must follow
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LENGTH_IN_FEET = re.compile(r"(The )?[0-9]+ Ft\b")  # as in the band 10 Ft. Ganja Plant


@dataclass(frozen=True)
class TrackReader(RecordFlags):
    """An item's content holds its fields, and under "key" what all clips of its track share."""

    corrections: str = ""

    @property
    def field(self) -> str:
        return column_key(self.label_column or "artist")

    def read(self, data: Path, sources: Sources) -> Dataset:
        items = self.tracks(data, sources)
        n_files = Counter(label_key(item.label) for item in items if item.label and not item.fault)
        is_enough = n_files.total() >= _FEWEST_LABELLED and has_enough_classes(n_files.values())
        if not (is_enough or self.label_column or self.corrections):
            return _without_learning(items, len(n_files))
        if not (self.corrections or any(item.label for item in items)):
            known = ", ".join(sorted({name for item in items for name in item.content} - {"key"})) or "nothing"
            raise InputError(
                f"{data}: no file has a known {self.field}. Give it in the files' tags, in a CSV with the columns path "
                f"and {self.field}, or by artist/album folders. --label-column can name: {known}."
            )
        dataset = for_review(Dataset(items, schema=Schema([self.field])), self.corrections, sources)
        dataset = settle_classes(dataset, data, self.field)
        if self.group_column and not any(column_key(self.group_column) in item.content for item in items):
            raise InputError(f"{data}: no file has a {self.group_column!r}, which --group-column names.")
        by = self.group_column
        if not by and self.field == "genre":
            by = "artist"
        for item in dataset.items:
            item.group = item.content.get(column_key(by), "")
        structure.assign_groups(dataset, by, chosen=True, pattern=self.group_pattern if self.group_column else "")
        if self.group_pattern and not self.group_column:
            structure.assign_groups(dataset, "", chosen=False, pattern=self.group_pattern)
        unknown = sum("artist" not in item.content for item in dataset.items)
        if self.field == "genre" and unknown:
            dataset.notes.append(f"{unknown:,} files have no artist, so one artist's may lie on both sides of a split.")
        _keep_tracks_whole(dataset, by_artist=self.field == "genre")
        return dataset

    def tracks(self, data: Path, sources: Sources) -> list[Item]:
        root = data if data.is_dir() else data.parent
        if data.suffix.lower() in AUDIO_SUFFIXES and root != data:
            return [self._described(file_item(data, root, sources), {})]
        files = sources.files_in(root, AUDIO_SUFFIXES)
        items = {}
        locator = Locator(root, files)
        for listing in find_media_list(data, _FILE_COLUMNS, _FIELDS, sources):
            plain = replace(self, group_column="").listed_items(listing, (), None)
            for item, row in zip(plain, listing.rows, strict=True):
                item = located(item, row.text(listing.find(_FILE_COLUMNS)), locator, root, sources)
                fields = {column_key(name): row.text(c) for c, name in enumerate(listing.columns or ())}
                fields.setdefault("artist", "" if self.label_column else fields.get("label", ""))
                items[item.id] = self._described(item, fields)
        if root == data:
            for path in files:
                item = file_item(path, root, sources)
                if item.id not in items:
                    items[item.id] = self._described(item, {})
        if not items:
            raise InputError(f"{data} has no audio (wav, flac, ogg, mp3 or m4a), and is no list with a column path.")
        return list(items.values())

    def _described(self, item: Item, listed: dict[str, str]) -> Item:
        folders = item.id.split("/")[:-1]
        levels = ["artist", "album"]
        if self.field == "genre":
            levels = ["genre", "artist", "album"]
        elif self.field == "album" and len(folders) == 1:
            levels = ["album"]
        from_folders = dict(zip(levels, folders[-len(levels) :], strict=False))
        tags = _tags(Path(item.path)) if item.digest else {}
        told = {}
        for name, value in (*tags.items(), *listed.items()):
            if text := clean_label(value):
                told[name] = text
        number = told.pop("track number", "")
        fields = from_folders | told
        if "artist" in fields:
            fields["artist"] = main_artist(fields["artist"])
        if "track" in fields:
            key = [fields.get(name, "") for name in ("artist", "album", "track")]
        elif song := _song(fields):  # not the folder's album, which a query by itself would lack
            key = [song, *filter(None, (told.get("album"), number))]
        else:
            key = [item.digest or item.id]
        item = replace(item, label=fields.get(self.field), content=fields | {"key": label_key("|".join(key))})
        structure.cut_labels([item], self.label_pattern, from_ids=not self.label_column)
        return item


def main_artist(credit: str) -> str:
    """Return the credit without its guests: "A feat. B" is by A."""
    length = _LENGTH_IN_FEET.match(credit)
    guests = _GUESTS.search(credit, length.end() if length else 0)
    return (guests and credit[: guests.start()].rstrip(" _,;-–")) or credit


def _without_learning(items: list[Item], n_artists: int) -> Dataset:
    found = f"The files of the {n_artists:,} known artist(s) are too few" if n_artists else "No file has a known artist"
    reason = (
        f"{found}, so there is nothing to learn from. Give several artists with several tracks each, in the files' "
        "tags, in a CSV with the columns path and artist, or by folders; or name another --label-column."
    )
    return Dataset(items, schema=Schema(["artist"]), unlearnable=reason).without_faults()


def _song(fields: dict[str, str]) -> str:
    """What the releases of one song share, if its title is its own."""
    title = label_key(fields.get("title", ""))
    return "" if _NO_TITLE.fullmatch(title) else f"{label_key(fields.get('artist', ''))}|{title}"


def _tags(path: Path) -> dict[str, str]:
    from tinytag import TinyTag

    try:
        tags = TinyTag.get(path, duration=False)
    except Exception:  # the parsers raise nearly anything on damaged bytes; decoding will say what is wrong
        return {}
    return {name: getattr(tags, name) or "" for name in _FIELDS} | {"track number": str(tags.track or "")}


def _keep_tracks_whole(dataset: Dataset, *, by_artist: bool) -> None:
    from mlcore.evaluation import merge_groups

    keys = [item.content["key"] for item in dataset.items]
    artists = [label_key(item.content.get("artist", "")) if by_artist else "" for item in dataset.items]
    given = [item.group for item in dataset.items]
    # Two releases of a song may be one recording.
    songs = ["" if "track" in item.content else _song(item.content) for item in dataset.items]
    others = ([name or key for name, key in zip(names, keys, strict=True)] for names in (artists, given, songs))
    for item, group in zip(dataset.items, merge_groups(keys, *others), strict=True):
        item.group = str(group)
    dataset.grouped_by = " or ".join(filter(None, ("a track", dataset.grouped_by)))
    dataset.counts["tracks"] = len(set(keys))
