import shutil

import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import TensorProto, helper

import pipelines
from pipelines.workflow.registry import find_application
from tests.media import copy_people, snapshot

SAMPLE = find_application("face_verification").sample
QUICK = {"features": "classic", "params": {"n_directions": 80, "alpha": 3000}}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faces")
    copy_people(folder / "data", range(11, 31))
    (folder / "data/s11/empty.jpg").write_bytes(b"")
    snapshot(folder / "data/s12/landscape.png")
    return pipelines.run("face_verification", data=folder / "data", out=folder / "out", **QUICK)


def test_the_figures_and_what_was_skipped(trained):
    figures = trained.metrics["results"]["LDML"]
    assert figures["accuracy"] > 0.8
    assert figures["TAR@0.1%FAR"] <= figures["TAR@1%FAR"] < figures["AUC"]
    assert min(figures["one_shot_accuracy"], figures["clustering_ARI"]) > 0.5
    assert trained.metrics["counts"]["tested_groups"] == 20
    assert [(entry["item"], entry["reason"][:17]) for entry in trained.metrics["skipped"]] == [
        ("s11/empty.jpg", "the file is empty"),
        ("s12/landscape.png", "no face was found"),
    ]


def test_pairs_get_a_probability_or_a_reason(trained, tmp_path):
    copy_people(tmp_path, (2, 5), (1, 2))
    (tmp_path / "p.csv").write_text("left,right\ns2/1.jpg,s2/2.jpg\ns2/1.jpg,s5/1.jpg\ns2/1.jpg,gone.jpg\n")
    answers = pipelines.load(trained.model).predict(tmp_path / "p.csv")
    assert list(answers.columns) == ["item", "rank", "prediction", "score", "left", "right", "note"]
    assert answers["prediction"][:2].tolist() == ["same", "different"]
    assert 1 > answers["score"][0] > 0.5 > answers["score"][1] > 0
    assert answers["note"][2].startswith("gone.jpg: the file is missing")


def test_faces_are_found_in_photos_and_strangers_can_be_enrolled(trained, tmp_path):
    snapshot(tmp_path / "new/a.jpg", ("s13/7", 2.2))
    snapshot(tmp_path / "new/b.jpg", ("s21/7", 1.2), ("s25/7", 2.2))
    snapshot(tmp_path / "new/c.jpg", ("s13/8", 2.2), tilt=15)
    snapshot(tmp_path / "new/d.jpg")
    shutil.copy(SAMPLE / "s34/9.jpg", tmp_path / "new/e.jpg")
    model = pipelines.load(trained.model)
    answers = model.predict(tmp_path / "new", top_k=2).fillna({"prediction": ""})
    nearest = answers[answers["prediction"] != "unknown"].drop_duplicates(["item", "face"])
    assert nearest["item"][:5].tolist() == ["a.jpg", "b.jpg", "b.jpg", "c.jpg", "d.jpg"]
    assert nearest["prediction"][nearest["face"] != 2][:4].tolist() == ["s13", "s25", "s13", ""]
    assert model.predict(tmp_path / "new/e.jpg")["prediction"].tolist() == ["unknown"]
    model.add(copy_people(tmp_path / "more", [34], (1, 2, 3))).save(tmp_path / "grown")
    assert pipelines.load(tmp_path / "grown").predict(tmp_path / "new/e.jpg")["prediction"][0] == "s34"


def test_a_model_of_ordinary_photos_names_its_people(tmp_path):
    (tmp_path / "data").mkdir()
    for person in range(11, 19):
        for photo in range(1, 6):
            snapshot(tmp_path / f"data/s{person}/{photo}.jpg", (f"s{person}/{photo}", 1.8 + photo / 10))
        snapshot(tmp_path / f"new/s{person}.jpg", (f"s{person}/6", 2))
    result = pipelines.run("face_verification", data=tmp_path / "data", out=tmp_path / "out", method="ldml", **QUICK)
    answers = pipelines.load(result.model).predict(tmp_path / "new")
    assert (answers["item"] == answers["prediction"] + ".jpg").sum() >= 6


def test_a_list_of_pairs_with_own_embeddings(tmp_path):
    random, names = np.random.default_rng(0), np.array([f"{row}.jpg" for row in range(60)])
    vectors = random.normal(size=(20, 8)).repeat(3, axis=0) + 0.1 * random.normal(size=(60, 8))
    np.savez(tmp_path / "v.npz", ids=names, vectors=vectors)
    left, right = np.triu_indices(60, 1)
    pd.DataFrame({"left": names[left], "right": names[right], "same": left // 3 == right // 3}).to_csv(
        tmp_path / "p.csv"
    )
    result = pipelines.run(
        "face_verification",
        data=tmp_path / "p.csv",
        embeddings=tmp_path / "v.npz",
        out=tmp_path / "out",
        params={"n_directions": 8, "alpha": 300},
    )
    assert result.metrics["counts"]["people"] == 20
    answers = pipelines.load(result.model).predict(tmp_path / "p.csv", embeddings=tmp_path / "v.npz")
    assert np.mean((answers["prediction"] == "same") == (left // 3 == right // 3)) > 0.97


def test_an_onnx_face_model(tmp_path):
    nodes = [
        helper.make_node("AveragePool", ["x"], ["p"], kernel_shape=[4, 4], strides=[4, 4]),
        helper.make_node("Flatten", ["p"], ["y"]),
    ]
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("x", [1, 3, 32, 32]), ("y", [1, 192]))
    ]
    network = helper.make_model(
        helper.make_graph(nodes, "face", *ends), ir_version=8, opset_imports=[helper.make_opsetid("", 13)]
    )
    onnx.save(network, tmp_path / "face.onnx")
    places = {
        "data": copy_people(tmp_path / "data", range(11, 17)),
        "out": tmp_path / "out",
        "backbone": tmp_path / "face.onnx",
    }
    result = pipelines.run("face_verification", **places, method="itml", params={"n_directions": 80})
    assert result.metrics["features"]["pixels"] == "signed"
    assert pipelines.load(result.model).predict(SAMPLE / "s13/1.jpg", top_k=2)["prediction"].isin(["s13"]).any()
