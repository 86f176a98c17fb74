"""Similar tracks as an M3U playlist."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets.dataset import Item
from pipelines.io.atomic import write_atomically
from pipelines.io.sounds import AUDIO_SUFFIXES, read_duration

if TYPE_CHECKING:
    import pandas as pd

_START = "#EXTM3U\n#PLAYLIST:Similar tracks\n"


def write_playlist(table: "pd.DataFrame", items: Sequence[Item], path: Path) -> list[str]:
    """Write each query, followed by its answers. No file comes twice."""
    if path.is_dir() or (path.exists() and not path.read_bytes().startswith(_START.encode())):
        raise InputError(f"--m3u {path} was not written by this program and would be lost. Name another file.")
    answers = dict(list(table.dropna(subset="rank").groupby("item")))
    names: dict[str, tuple[str, str]] = {}  # artist and title, by file
    for seed in items:
        if seed.id in answers:
            names.setdefault(seed.path, (seed.content.get("artist", ""), seed.content.get("title", "")))
            for file, artist, title in answers[seed.id][["path", "artist", "title"]].itertuples(index=False):
                names.setdefault(file, (artist, title))
    found = [Path(file) for file in table["path"].dropna()]
    if found and not any(file.is_file() for file in found):
        raise InputError(f"--m3u: the model's tracks have moved, such as {found[0]}. Name their folder with --library.")
    entries = [_entry(file, *name) for file, name in names.items() if len(file.splitlines()) == 1]
    write_atomically(path, "".join([_START, *entries]).encode(errors="surrogateescape"))
    return [f"Wrote a playlist of {len(entries):,} tracks: {path}"]


def _entry(file: str, artist: str, title: str) -> str:
    seconds = -1  # unknown, as the file may have moved since training
    if Path(file).suffix.lower() in AUDIO_SUFFIXES and Path(file).is_file():
        with suppress(UnreadableItem):
            seconds = round(read_duration(Path(file)))
    name = " - ".join(filter(None, (artist, title or Path(file).stem)))
    return f"#EXTINF:{seconds},{' '.join(name.split())}\n{file}\n"
