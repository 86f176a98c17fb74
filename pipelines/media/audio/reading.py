"""Listing sound files with their artist, album and genre: from a list, from their own tags, or from their folders."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.files import catalogue_of_folders, catalogue_of_list, find_file_list
from pipelines.datasets.reading import Reading
from pipelines.datasets.spelling import clean_label, label_key
from pipelines.datasets.structure import assign_groups
from pipelines.io.listings import column_key
from pipelines.io.sheets.sheet import Sheet, text_column
from pipelines.io.sounds import AUDIO_SUFFIXES

_FILE_COLUMNS = ("path", "file", "filename", "audio", "clip", "item")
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


def open_tracks(data: Path, reading: Reading) -> Catalogue:
    """List the tracks. An item's content holds its fields, and under "key" what all clips of its track share."""
    root, sources = data if data.is_dir() else data.parent, reading.sources
    is_one_file = data.suffix.lower() in AUDIO_SUFFIXES and root != data
    files = [data] if is_one_file else sources.files_in(root, AUDIO_SUFFIXES)
    listed: dict[str, tuple[Item, dict[str, str]]] = {}
    if not is_one_file and (sheet := find_file_list(data, _FILE_COLUMNS, reading, _FIELDS)):
        columns = {column_key(name): sheet.texts(column) for column, name in enumerate(sheet.names)}
        for item in catalogue_of_list(data, sheet, _FILE_COLUMNS, files, replace(reading, group_column="")).items:
            listed[item.id] = item, {name: cells[item.line] for name, cells in columns.items()}
    is_whole_folder = root == data or is_one_file
    filed = catalogue_of_folders(files if is_whole_folder else [], root, replace(reading, split="folds"))
    for item in filed.items:
        listed.setdefault(item.id, (item, {}))
    if not listed:
        raise InputError(f"{data} has no audio (wav, flac, ogg, mp3 or m4a), and is no list with a column path.")

    wanted = column_key(next(iter(reading.label_names), "artist"))
    items = [
        replace(item, line=line, content=_fields(item, cells, wanted))
        for line, (item, cells) in enumerate(listed.values())
    ]
    names = list(dict.fromkeys(name for item in items for name in item.content if name not in ("key", *_FILE_COLUMNS)))
    cells = [text_column(item.content.get(name) for item in items) for name in names]
    fields = Sheet(str(data), names, cells, range(1, len(items) + 1), row_word="track")
    has_list = any(own for _, own in listed.values())
    return Catalogue(data, Dataset(items), fields, folders={} if has_list else filed.folders, has_whole_cells=True)


def _fields(item: Item, listed: Mapping[str, str], wanted: str) -> dict[str, str]:
    """A list overrules the file's tags, which overrule its folders. `wanted` says what the folders stand for."""
    folders = item.id.split("/")[:-1]
    levels = ["artist", "album"]
    if wanted == "genre":
        levels = ["genre", "artist", "album"]
    elif wanted == "album" and len(folders) == 1:
        levels = ["album"]
    if wanted == "artist" and "label" in listed:
        listed = {"artist": listed["label"], **listed}
    tags = _tags(Path(item.path)) if item.digest else {}
    told = {name: text for name, value in (*tags.items(), *listed.items()) if (text := clean_label(value))}
    number = told.pop("track number", "")
    fields = dict(zip(levels, folders[-len(levels) :], strict=False)) | told
    if "artist" in fields:
        fields["artist"] = main_artist(fields["artist"])
    if "track" in fields:
        key = [fields.get(name, "") for name in ("artist", "album", "track")]
    elif song := _song(fields):  # not the folder's album, which a query by itself would lack
        key = [song, *filter(None, (told.get("album"), number))]
    else:
        key = [item.digest or item.id]
    return fields | {"key": label_key("|".join(key))}


def group_tracks(dataset: Dataset, data: Path, reading: Reading) -> None:
    """Keep each track's clips together, and where genres are learned each artist's too."""
    chosen, items = reading.group_column, dataset.items
    by_artist = dataset.schema.label_columns == ["genre"]
    if chosen and not any(column_key(chosen) in item.content for item in items):
        raise InputError(f"{data}: no file has a {chosen!r}, which --group-column names.")
    by = chosen or ("artist" if by_artist else "")
    for item in items:
        item.group = item.content.get(column_key(by), "")
    assign_groups(dataset, by, chosen=True, pattern=reading.group_pattern if chosen else "")
    if reading.group_pattern and not chosen:
        assign_groups(dataset, "", chosen=False, pattern=reading.group_pattern)
    if by_artist and (unknown := sum("artist" not in item.content for item in items)):
        dataset.notes.append(f"{unknown:,} files have no artist, so one artist's may lie on both sides of a split.")
    _keep_tracks_whole(dataset, by_artist=by_artist)


def main_artist(credit: str) -> str:
    """Return the credit without its guests: "A feat. B" is by A."""
    length = _LENGTH_IN_FEET.match(credit)
    guests = _GUESTS.search(credit, length.end() if length else 0)
    return (guests and credit[: guests.start()].rstrip(" _,;-–")) or credit


def _song(fields: dict[str, str]) -> str:
    """Return what the releases of one song share, if its title is its own."""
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
