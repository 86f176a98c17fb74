"""A folder gives one result, however the way to it is spelled."""

import pandas as pd

import pipelines
from pipelines.options.parsers import absolute
from tests.photos import write_collection


def test_a_path_through_the_folder_above_gives_the_plain_paths_result(finished, tmp_path, monkeypatch):
    write_collection(tmp_path / "photos")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    result = pipelines.run("photo_tagging", data="../photos", out="../out", features="classic")
    assert result.metrics["counts"] == finished.metrics["counts"]
    model = pipelines.load("../out/model")
    for items in ("photos", "photos/tags.csv"):
        pd.testing.assert_frame_equal(model.predict(f"../{items}"), model.predict(tmp_path / items))


def test_a_step_up_from_a_link_leads_where_the_system_would_and_later_links_stay(tmp_path):
    (tmp_path / "far/inner").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "far/inner")
    (tmp_path / "far/list.csv").symlink_to(tmp_path / "elsewhere.csv")
    assert absolute(tmp_path / "link/../list.csv") == tmp_path / "far/list.csv"
    assert absolute(tmp_path / "link/list.csv") == tmp_path / "link/list.csv"
