import shutil
import subprocess

import luigi
import numpy as np
import pandas as pd
import pytest
import soundfile

import pipelines
from pipelines import InputError
from pipelines._errors import UnreadableItem
from pipelines.io.sources import Sources
from pipelines.media.audio.decoding import RATE, read_excerpts
from pipelines.media.audio.reading import TrackReader
from pipelines.music_similarity import MusicSimilarity, Predict
from tests.media import TIMBRES, write_tune

ARTISTS = list(TIMBRES)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("music")
    for seed in range(24):
        write_tune(folder / f"data/{ARTISTS[seed % 3]}/album/{seed}.wav", ARTISTS[seed % 3], seed)
    write_tune(folder / "data/Reed/album/short.wav", "Reed", 0, seconds=0.3)
    write_tune(folder / "data/Reed/album/silent.wav", "Reed", 0, gain=0)
    (folder / "data/Reed/album/damaged.mp3").write_bytes(b"not audio" * 99)
    return pipelines.run("music_similarity", data=folder / "data", out=folder / "out")


def test_artists_are_told_apart_and_bad_files_listed(trained):
    assert trained.metrics["results"][trained.metrics["method"]]["accuracy"] > 0.9
    assert [entry["reason"] for entry in trained.metrics["skipped"]] == [
        "the file is damaged, or is not audio",
        "it is shorter than 1 s",
        "it is silent",
    ]
    assert trained.report.read_text(encoding="utf-8").count("data:audio/mpeg") == 28


@pytest.mark.parametrize(
    ("name", "rate", "channels"), [("a.FLAC", 44_100, 2), ("a.ogg", 48_000, 2), ("a.mp3", 32_000, 1)]
)
def test_any_format_rate_and_loudness_finds_its_artist(trained, tmp_path, name, rate, channels):
    path = write_tune(tmp_path / name, "Brass", 99, rate=rate, channels=channels, gain=0.05, seconds=12)
    assert set(pipelines.load(trained.model).predict(path, top_k=1)["label"]) == {"Brass"}


def test_a_query_never_finds_itself_and_a_playlist_is_written(trained, tmp_path):
    own = trained.out.parent / "data/Flute/album/3.wav"
    shutil.copy(own, tmp_path / "copy.wav")
    soundfile.write(tmp_path / "converted.flac", *soundfile.read(own))
    flags = {"items": tmp_path, "csv": tmp_path / "a.csv", "m3u": tmp_path / "a.m3u", "top_k": 99}
    assert luigi.build([Predict(model=trained.model, **flags)], local_scheduler=True)
    answers = pd.read_csv(tmp_path / "a.csv")
    assert answers.groupby("item").size().tolist() == [23, 23]
    assert "Flute/album/3.wav" not in set(answers["prediction"])
    assert (tmp_path / "a.m3u").read_text().splitlines()[3::2] == answers["path"][:23].tolist()


def test_a_track_is_enrolled_without_refitting(trained, tmp_path):
    for seed in (50, 51):
        write_tune(tmp_path / f"more/Newcomer/{seed}.wav", "Reed", seed)
    pipelines.load(trained.model).add(tmp_path / "more").save(tmp_path / "grown")
    found = pipelines.load(tmp_path / "grown").predict(tmp_path / "more/Newcomer/50.wav", top_k=99)
    assert found["prediction"][found["label"] == "Newcomer"].tolist() == ["Newcomer/51.wav"]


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


@pytest.mark.parametrize(("label", "whole"), [("artist", "track"), ("genre", "artist")])
def test_splits_keep_tracks_and_artists_whole_and_shuffled_labels_score_at_chance(label, whole, tmp_path):
    rows = np.arange(800)
    table = pd.DataFrame(
        {"path": [f"{row}.wav" for row in rows], "track": rows // 2, "artist": rows // 2 % 20, "genre": rows // 2 % 2}
    )
    table.to_csv(tmp_path / "list.csv", index=False)
    np.savez(
        tmp_path / "v.npz",
        ids=table["path"].tolist(),
        vectors=np.random.default_rng(0).normal(size=(400, 9)).repeat(2, axis=0),
    )
    flags = {"data": tmp_path / "list.csv", "embeddings": tmp_path / "v.npz", "label_column": label, "method": "rca"}
    task = MusicSimilarity(**flags)
    for fold in task.application.split(task.settings, task.application.read(task.settings, Sources())).folds:
        assert not set(table[whole][fold.train]) & set(table[whole][fold.test])
    results = pipelines.run("music_similarity", **flags, out=tmp_path / "out").metrics["results"]
    assert all(figures["accuracy"] < 1 / table[label].nunique() + 0.12 for figures in results.values())
