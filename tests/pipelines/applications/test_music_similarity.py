import shutil
from pathlib import Path

import luigi
import pandas as pd
import pytest
import soundfile

import pipelines
from pipelines.music_similarity import Predict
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
    params = {"RCA": {"shrinkage": 0.6}, "LMNN": {"alpha": 30}, "n_voters": 3}
    return pipelines.run("music_similarity", data=folder / "data", out=folder / "out", params=params)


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
    assert (tmp_path / "a.m3u").read_text().splitlines()[3::2] == [
        str(tmp_path / "converted.flac"),
        *answers["path"][:23],
        str(tmp_path / "copy.wav"),
    ]


def test_a_playlist_names_its_tracks_and_caps_each_artist(trained, tmp_path):
    seed = write_tune(tmp_path / "seed.flac", "Brass", 77, seconds=7, tag_artist="BRASS", title="New\n#EXTINF:song")
    flags = {"items": seed, "csv": tmp_path / "a.csv", "m3u": tmp_path / "a.m3u", "top_k": 99, "per_artist": 2}
    assert luigi.build([Predict(model=trained.model, **flags)], local_scheduler=True)
    answers = pd.read_csv(tmp_path / "a.csv")
    assert answers["artist"].value_counts().to_dict() == {"Brass": 1, "Flute": 2, "Reed": 2}
    assert (tmp_path / "a.m3u").read_text().splitlines()[2:5] == [
        "#EXTINF:7,BRASS - New #EXTINF:song",
        str(seed),
        f"#EXTINF:2,Brass - {Path(answers['path'][0]).stem}",
    ]


def test_an_untagged_folder_gives_the_unlearned_distance_and_says_so(tmp_path, capsys):
    for seed in range(12):
        write_tune(tmp_path / f"data/{seed}.wav", ARTISTS[seed % 3], seed)
    result = pipelines.run("music_similarity", data=tmp_path / "data", out=tmp_path / "out")
    assert (result.metrics["verdict"], result.metrics["deployed"]) == ("unlearned", "Standardised")
    assert "nothing to learn from" in capsys.readouterr().out
    assert "nothing to learn from" in result.report.read_text(encoding="utf-8")
    found = pipelines.load(result.model).predict(tmp_path / "data/1.wav", top_k=2)["prediction"]
    assert set(found) < {"4.wav", "7.wav", "10.wav"}


def test_a_track_is_enrolled_without_refitting(trained, tmp_path):
    for seed in (50, 51):
        write_tune(tmp_path / f"more/Newcomer/{seed}.wav", "Reed", seed)
    pipelines.load(trained.model).add(tmp_path / "more").save(tmp_path / "grown")
    found = pipelines.load(tmp_path / "grown").predict(tmp_path / "more/Newcomer/50.wav", top_k=99)
    assert found["prediction"][found["label"] == "Newcomer"].tolist() == ["Newcomer/51.wav"]
