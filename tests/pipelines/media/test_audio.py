import shutil
import struct
import subprocess

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

from pipelines import InputError
from pipelines._errors import UnreadableItem
from pipelines.io.sounds import RATE, read_duration, read_excerpts
from pipelines.media.audio.reading import main_artist
from tests.media import write_tune
from tests.reading import read_labelled, read_whole

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg makes the test's files")


def converted(folder, name, *options, seconds=12):
    """Written to a pipe if the options name a format, so that no header is filled in afterwards."""
    source, path = write_tune(folder / "source.wav", "Reed", 0, seconds=seconds), folder / name
    command = ["ffmpeg", "-v", "error", "-i", source, *options]
    if "-f" in options:
        path.write_bytes(subprocess.run([*command, "-"], check=True, capture_output=True).stdout)
    else:
        subprocess.run([*command, path], check=True)
    return path


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "options"), [("a.flac", "-f flac"), ("a.oga", "-c:a flac"), ("a.wav", "-f wav"), ("a.aiff", "")]
)
def test_a_lossless_copy_gives_the_same_samples(name, options, tmp_path):
    path = converted(tmp_path, name, *options.split(), seconds=30)
    assert_allclose(read_excerpts(path), read_excerpts(tmp_path / "source.wav"), atol=1e-6)


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "options"), [("a.m4a", ""), ("a.wma", ""), ("a.opus", ""), ("a.mp3", "-q:a 2 -write_xing 0")]
)
def test_a_lossy_copy_is_read_to_its_end(name, options, tmp_path, monkeypatch):
    path = converted(tmp_path, name, *options.split())
    monkeypatch.setenv("PATH", "")  # reading needs no program
    assert read_duration(path) == pytest.approx(12, abs=0.2)
    assert [round(len(sound) / RATE) for sound in read_excerpts(path)] == [5, 5]


def test_an_mp3_may_start_with_padding(tmp_path):
    path = write_tune(tmp_path / "a.mp3", "Reed", 0, seconds=3)
    path.write_bytes(bytes(3000) + path.read_bytes())
    assert read_duration(path) == pytest.approx(3, abs=0.15)


def test_channels_of_opposite_sign_do_not_cancel(tmp_path):
    sound, rate = soundfile.read(write_tune(tmp_path / "mono.wav", "Reed", 0))
    soundfile.write(tmp_path / "a.flac", np.column_stack([sound, -sound]), rate)
    assert_allclose(np.abs(read_excerpts(tmp_path / "a.flac")), np.abs(read_excerpts(tmp_path / "mono.wav")), atol=1e-4)


def test_a_playlist_in_disguise_is_not_followed(tmp_path):
    write_tune(tmp_path / "b.wav", "Reed", 0)
    (tmp_path / "a.m4a").write_text("ffconcat version 1.0\\nfile b.wav\\n")
    with pytest.raises(UnreadableItem, match="not audio"):
        read_excerpts(tmp_path / "a.m4a")


def test_a_list_outranks_tags_which_outrank_folders(tmp_path):
    write_tune(tmp_path / "Folder/x/a.flac", "Reed", 0)
    for name in "bc":
        write_tune(tmp_path / f"Folder/x/{name}.flac", "Reed", 0, tag_artist="Tagged", genre="Jazz")
    (tmp_path / "list.csv").write_text("File;Artist\nc.flac;Listed\n")
    assert {item.id[-6]: item.label for item in read_labelled("music_similarity", tmp_path).items} == {
        "a": "Folder",
        "b": "Tagged",
        "c": "Listed",
    }
    with pytest.raises(InputError, match="only one genre"):
        read_whole("music_similarity", tmp_path / "Folder/x", label_column="genre")
    with pytest.raises(InputError, match=r"no file has a known mood.*album, artist, file, genre"):
        read_whole("music_similarity", tmp_path, label_column="mood")


def ogg_pages(content):
    pages = []
    while content:
        n_segments = content[26]
        size = 27 + n_segments + sum(content[27 : 27 + n_segments])
        pages.append(content[:size])
        content = content[size:]
    return pages


def ending_at(page, sample):
    """The Ogg page with another final sample, and the checksum that goes with it."""
    page = page[:6] + struct.pack("<q", sample) + page[14:22] + bytes(4) + page[26:]
    checksum = 0
    for byte in page:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = (checksum << 1) ^ (0x104C11DB7 if checksum >> 31 else 0)
    return page[:22] + struct.pack("<I", checksum) + page[26:]


def test_an_ogg_stream_may_end_before_its_last_packet(tmp_path):
    whole = write_tune(tmp_path / "whole.ogg", "Reed", 0, seconds=10)
    *pages, last = ogg_pages(whole.read_bytes())
    (tmp_path / "a.ogg").write_bytes(b"".join([*pages, ending_at(last, 10 * RATE - 1500)]))
    assert read_duration(tmp_path / "a.ogg") == pytest.approx(10 - 1500 / RATE, abs=0.01)
    assert [round(len(sound) / RATE) for sound in read_excerpts(tmp_path / "a.ogg")] == [5, 5]


def test_a_timestamp_far_past_the_end_does_not_hide_the_sound(tmp_path):
    whole = write_tune(tmp_path / "whole.ogg", "Reed", 0, seconds=10)
    *pages, last = ogg_pages(whole.read_bytes())
    (tmp_path / "a.ogg").write_bytes(b"".join([*pages, ending_at(last, 5000 * RATE)]))
    assert [round(len(sound) / RATE) for sound in read_excerpts(tmp_path / "a.ogg")] == [5, 5]


@pytest.mark.parametrize("artist", ["Ana", "Little Feat", "Simon & Garfunkel", "Maroon 5", "10 Ft. Ganja Plant"])
@pytest.mark.parametrize(
    "guests",
    ["", " feat. Bo", " FT. Bo & Cy", " Featuring Bo", " (feat. Bo)", " [Ft Bo]", "(Feat Bo)", ", feat.Bo", " feat Bo"],
)
def test_a_credit_is_its_main_artists(artist, guests):
    assert main_artist(artist + guests) == artist


@pytest.mark.parametrize(
    "band",
    ["Little Feat Revue", "little feat & friends", "Little Feat.", "Daft Punk", "Ft. Worth Four", "The Feathers"],
)
def test_a_bands_name_stays_whole(band):
    assert main_artist(band) == band


def test_tracks_with_guests_are_labelled_and_grouped_by_their_main_artist(tmp_path):
    for seed in range(24):
        artist = f"Band {seed % 6}" + ("", " feat. Bo", " (Ft. Cy)", " featuring Di")[seed // 6]
        write_tune(tmp_path / f"{seed}.flac", "Reed", seed, seconds=1, tag_artist=artist, genre="AB"[seed % 2])
    assert {item.label for item in read_whole("music_similarity", tmp_path).items} == {f"Band {n}" for n in range(6)}
    assert len({item.group for item in read_whole("music_similarity", tmp_path, label_column="genre").items}) == 6
