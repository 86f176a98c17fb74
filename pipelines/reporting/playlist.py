"""Similar tracks as an M3U playlist."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines._errors import InputError
from pipelines.datasets.dataset import Item
from pipelines.io.atomic import write_atomically

if TYPE_CHECKING:
    import pandas as pd

_START = "#EXTM3U\n#PLAYLIST:Similar tracks\n"


def write_playlist(table: "pd.DataFrame", items: Sequence[Item], path: Path) -> list[str]:
    if path.is_dir() or (path.exists() and not path.read_bytes().startswith(_START.encode())):
        raise InputError(f"--m3u {path} was not written by this program and would be lost. Name another file.")
    tracks = table.dropna(subset="rank").drop_duplicates("prediction")
    entries = [
        f"#EXTINF:-1,{' '.join(name.split())}\n{file}\n"
        for name, file in tracks[["prediction", "path"]].to_numpy()
        if "\n" not in file
    ]
    write_atomically(path, "".join([_START, *entries]).encode(errors="surrogateescape"))
    return [f"Wrote a playlist of {len(tracks):,} tracks: {path}"]
