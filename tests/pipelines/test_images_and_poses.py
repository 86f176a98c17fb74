"""Image retrieval and pose estimation, and the search of large galleries."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import pipelines
from mlcore.search import nearest_neighbors
from pipelines import InputError
from pipelines.study import nearest
from tests.datasets import classified, run_on, write
from tests.examples import write_classed_images, write_poses

ONE_SETTING = {"n_directions": 16, "gamma": 1}


def run(application, tmp_path, **flags):
    return pipelines.run(
        application,
        **{"data": tmp_path / "data", "out": tmp_path / "out", "features": "classic", "params": ONE_SETTING} | flags,
    )


def test_images_by_folder_are_retrieved_hashed_and_added(tmp_path):
    write_classed_images(tmp_path / "data", 54)
    (tmp_path / "data/bars/damaged.png").write_bytes(b"no picture")
    result = run("image_retrieval", tmp_path, search_share=0.5)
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


def test_a_list_of_images_with_shuffled_labels_scores_at_chance(tmp_path):
    names = [
        path.relative_to(tmp_path / "data")
        for path in sorted(write_classed_images(tmp_path / "data", 90).rglob("*.png"))
    ]
    pd.DataFrame({"File": names, "Class": np.random.default_rng(0).permutation(90) % 3}).to_csv(
        tmp_path / "data/list.csv", sep=";", index=False
    )
    assert max(figures["MAP"] for figures in run("image_retrieval", tmp_path).metrics["results"].values()) < 0.45


def test_images_without_classes_are_refused(tmp_path):
    (tmp_path / "data").mkdir()
    with pytest.raises(InputError, match="has no images"):
        run("image_retrieval", tmp_path)
    with pytest.raises(InputError, match="no label"):
        run("image_retrieval", tmp_path, data=write_classed_images(tmp_path / "data") / "bars")


def test_poses_are_estimated_with_intervals_and_hashing(tmp_path):
    write_poses(tmp_path / "data", 150)
    result = run("pose_estimation", tmp_path, search_share=0.3)
    results = result.metrics["results"]
    assert results["ITML"]["MAE"] < results["Euclidean"]["MAE"] < results["Mean"]["MAE"]
    assert results["ITML"]["hashed_MAE"] < results["Euclidean"]["hashed_MAE"]
    assert results["ITML"]["coverage"] > 0.8

    truth, model = write_poses(tmp_path / "new", 8, 1).melt("image", var_name="target"), pipelines.load(result.model)

    def error():
        answers = model.predict(tmp_path / "new").merge(truth, left_on=["item", "target"], right_on=["image", "target"])
        assert len(answers) == 16
        assert ((answers["lower"] < answers["prediction"]) & (answers["prediction"] < answers["upper"])).all()
        return (answers["prediction"] - answers["value"]).abs().mean()

    before = error()
    model.add(tmp_path / "new")
    assert error() < before < 12


def test_shuffled_poses_do_no_better_than_the_mean(tmp_path):
    table = write_poses(tmp_path / "data", 80)
    table.assign(image=np.random.default_rng(0).permutation(table["image"])).to_csv(
        tmp_path / "data/poses.csv", index=False
    )
    results = run("pose_estimation", tmp_path, method="itml,lmnn,mlkr", params={"n_directions": 8}).metrics["results"]
    assert len(results) == 5
    assert min(figures["MAE"] for figures in results.values()) > 0.93 * results["Mean"]["MAE"]


def test_faults_in_a_list_of_poses_are_named(tmp_path):
    table = write_poses(tmp_path / "data", 20).astype({"left_hand": object})
    table.loc[4, "left_hand"] = "bent"
    for faulty, message in (
        (table, r"row 6: the target left_hand must be a number"),
        (table[["image"]], "no column of numbers"),
        (table.rename(columns={"image": "shot"}), "--id-column"),
    ):
        write(faulty, tmp_path / "data/poses.csv")
        with pytest.raises(InputError, match=message):
            run("pose_estimation", tmp_path)


def test_a_large_gallery_is_hashed_only_where_that_finds_the_neighbours(monkeypatch, capsys):
    monkeypatch.setattr(nearest, "LARGE_GALLERY", 5000)
    clustered, shapeless = (
        make_blobs(5200, 16, centers=100, random_state=0)[0],
        np.random.default_rng(0).normal(size=(5200, 200)),
    )
    for points, hashed in ((clustered, True), (shapeless, False)):
        found, exact = (
            nearest.nearest(points[:5000], points[5000:], 5)[1],
            nearest_neighbors(points[:5000], points[5000:], k=5)[1],
        )
        assert (found[:, :, None] == exact[:, None]).any(axis=2).mean() > 0.93
        assert ("approximate index" in capsys.readouterr().err) == hashed


def test_the_report_says_when_a_gallery_is_large(monkeypatch, tmp_path):
    monkeypatch.setattr(nearest, "LARGE_GALLERY", 40)
    assert "approximate index" in run_on(
        "ranking", classified(48), tmp_path, method="itml", params={}
    ).report.read_text(encoding="utf-8")


def test_methods_without_an_embedding_and_kernelized_ones_are_a_flag_away(tmp_path):
    params = {"Kernelized": {"estimator": "nca"}}
    result = run_on("ranking", classified(48), tmp_path, method="MultiMetricLMNN,oasis,Kernelized", params=params)
    assert {"MultiMetricLMNN", "OASIS", "Kernelized"} <= set(result.metrics["results"])
    result, new = (
        run_on("ranking", classified(48), tmp_path, method="MultiMetricLMNN", params={}),
        classified(9, seed=1),
    )
    model = pipelines.load(result.model)
    assert model.method == "MultiMetricLMNN"
    assert model.predict(new, top_k=1)["label"].tolist() == new["label"].tolist()
