import shutil

import pytest

import pipelines
from tests.examples import write_classed_images


def test_images_by_folder_are_retrieved_hashed_and_added(tmp_path):
    write_classed_images(tmp_path / "data", 54)
    (tmp_path / "data/bars/damaged.png").write_bytes(b"no picture")
    flags = {"features": "classic", "params": {"n_directions": 16, "gamma": 1}, "search_share": 0.5}
    result = pipelines.run("image_retrieval", data=tmp_path / "data", out=tmp_path / "out", **flags)
    figures = result.metrics["results"]["ITML"]
    assert result.metrics["gain"]["ci95"][0] > 0
    assert min(figures["accuracy"], figures["hashed_accuracy"]) > 0.9
    assert figures["share_searched"] == pytest.approx(0.5, abs=0.03)
    assert [entry["item"] for entry in result.metrics["skipped"]] == ["bars/damaged.png"]

    shutil.rmtree(tmp_path / "data")
    model, new = pipelines.load(result.model), write_classed_images(tmp_path / "new", 6, 500)
    answers = model.predict(new, top_k=3)
    assert (answers["item"].str.split("/").str[0] == answers["label"]).all()
    itself = model.add(new).predict(new, top_k=1)
    assert itself["prediction"].tolist() == itself["item"].tolist()
