"""No output says where the user's files lie, and a library that has moved still gives a playlist."""

import shutil
from pathlib import Path

import pytest

import pipelines
from pipelines import InputError
from pipelines.music_similarity import Predict
from tests import media
from tests.serving import Client


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    home = tmp_path_factory.mktemp("private-name")
    for seed in range(12):
        timbre = list(media.TIMBRES)[seed % 2]
        media.write_tune(home / f"music/{timbre}/{seed}.flac", timbre, seed, seconds=1.5)
    media.write_tune(home / "music/loose #1.flac", timbre, 50, seconds=1.5)
    pipelines.run("music_similarity", data=home / "music", out=home / "out", method="RCA")
    return home


def playlist(model, query, folder, **flags):
    Predict(model=model, items=query, csv=folder / "answers.csv", m3u=folder / "list.m3u", **flags).run()
    return [Path(line) for line in (folder / "list.m3u").read_text().splitlines() if not line.startswith("#")][1:]


def test_no_output_holds_an_absolute_path(trained):
    files = [path for path in (trained / "out").rglob("*") if path.is_file()]
    assert [path.name for path in files if b"private-name" in path.read_bytes()] == []


def test_a_library_that_moves_with_its_model_is_found(trained, tmp_path):
    shutil.copytree(trained, tmp_path / "moved")
    query = shutil.copy(trained / "music/loose #1.flac", tmp_path / "query.flac")
    tracks = playlist(tmp_path / "moved/out/model", query, tmp_path)
    assert len(tracks) == 5 and all(path.is_file() and path.is_relative_to(tmp_path / "moved") for path in tracks)
    served = Client(tmp_path / "moved/out").served.current().shelf.playable("loose #1.flac")
    assert served == tmp_path / "moved/music/loose #1.flac"


def test_one_that_moves_alone_is_found_by_the_query_or_named(trained, tmp_path):
    shutil.copytree(trained / "out/model", tmp_path / "a/b/model")
    library = shutil.copytree(trained / "music", tmp_path / "drive/songs")
    query = shutil.copy(library / "loose #1.flac", tmp_path / "query.flac")
    with pytest.raises(InputError, match="--library"):
        playlist(tmp_path / "a/b/model", query, tmp_path)
    named = playlist(tmp_path / "a/b/model", query, tmp_path, library=library)
    assert named == playlist(tmp_path / "a/b/model", library / "loose #1.flac", tmp_path)
    assert all(path.is_file() and path.is_relative_to(library) for path in named)


def test_a_model_that_is_saved_elsewhere_keeps_the_way_to_its_tracks(trained, tmp_path):
    pipelines.load(trained / "out/model").save(tmp_path / "deep/down/model")
    query = shutil.copy(trained / "music/loose #1.flac", tmp_path / "query.flac")
    assert all(path.is_file() for path in playlist(tmp_path / "deep/down/model", query, tmp_path))
