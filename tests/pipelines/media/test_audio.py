import shutil
import subprocess

import pytest

from pipelines import InputError
from pipelines._errors import UnreadableItem
from pipelines.io.sources import Sources
from pipelines.media.audio.decoding import RATE, read_excerpts
from pipelines.media.audio.reading import TrackReader
from tests.media import (
    write_tune,
)


def test_m4a_needs_ffmpeg(tmp_path, monkeypatch):
    path = tmp_path / "a.m4a"
    path.write_bytes(b"damaged")
    if shutil.which("ffmpeg"):
        with pytest.raises(UnreadableItem, match="damaged"):
            read_excerpts(path)
        subprocess.run(
            ["ffmpeg", "-v", "error", "-y", "-i", write_tune(tmp_path / "a.wav", "Reed", 0, seconds=10), path],
            check=True,
        )
        assert [round(len(sound) / RATE) for sound in read_excerpts(path)] == [5, 5]
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UnreadableItem, match="m4a needs ffmpeg"):
        read_excerpts(path)


def test_a_list_outranks_tags_which_outrank_folders(tmp_path):
    write_tune(tmp_path / "Folder/x/a.flac", "Reed", 0)
    for name in "bc":
        write_tune(tmp_path / f"Folder/x/{name}.flac", "Reed", 0, tag_artist="Tagged", genre="Jazz")
    (tmp_path / "list.csv").write_text("File;Artist\nc.flac;Listed\n")
    assert {item.id[-6]: item.label for item in TrackReader().tracks(tmp_path, Sources())} == {
        "a": "Folder",
        "b": "Tagged",
        "c": "Listed",
    }
    with pytest.raises(InputError, match="only one genre"):
        TrackReader("genre").read(tmp_path / "Folder/x", Sources())
    with pytest.raises(InputError, match=r"no file has a known mood.*album, artist, file, genre"):
        TrackReader("mood").read(tmp_path, Sources())
