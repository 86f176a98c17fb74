import shutil

import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import TensorProto, helper
from PIL import Image

import pipelines
from pipelines import InputError
from pipelines.face_verification import FaceVerification
from pipelines.io.sources import Sources

SAMPLE = FaceVerification.application.sample
QUICK = {"params": {"n_directions": 80, "alpha": 3000}}


def copy_people(folder, people, photos=range(1, 7), name="{person}/{photo}.jpg"):
    for person in people:
        for photo in photos:
            (path := folder / name.format(person=f"s{person}", photo=photo)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SAMPLE / f"s{person}/{photo}.jpg", path)
    return folder


def snapshot(path, *faces, tilt=0):
    """An ordinary photo's size, with faces at the given magnifications."""
    photo, left = Image.new("RGB", (640, 420), (70, 70, 70)), 60
    for name, zoom in faces:
        face = Image.open(SAMPLE / f"{name}.jpg").resize((round(92 * zoom), round(112 * zoom)))
        photo.paste(face, (left, 70))
        left += face.width + 60
    path.parent.mkdir(exist_ok=True)
    photo.rotate(tilt, Image.Resampling.BICUBIC, fillcolor=(70, 70, 70)).save(path)


def planned(data, **flags):
    task = FaceVerification(data=data, **flags)
    dataset = task.application.read(task.settings, Sources())
    return dataset, task.application.split(task.settings, dataset)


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
    nearest = answers[answers["prediction"] != "unknown"].groupby("item").first()
    assert nearest["prediction"][:4].tolist() == ["s13", "s25", "s13", ""]
    assert nearest["note"]["b.jpg"] == "the largest of 2 faces was used"
    assert model.predict(tmp_path / "new/e.jpg")["prediction"].tolist() == ["unknown"]
    model.add(copy_people(tmp_path / "more", [34], (1, 2, 3))).save(tmp_path / "grown")
    assert pipelines.load(tmp_path / "grown").predict(tmp_path / "new/e.jpg")["prediction"][0] == "s34"


def test_a_model_of_ordinary_photos_names_its_people(tmp_path):
    (tmp_path / "data").mkdir()
    for person in range(11, 19):
        for photo in range(1, 6):
            snapshot(tmp_path / f"data/s{person}/{photo}.jpg", (f"s{person}/{photo}", 1.8 + photo / 10))
        snapshot(tmp_path / f"new/s{person}.jpg", (f"s{person}/6", 2))
    result = pipelines.run("face_verification", data=tmp_path / "data", out=tmp_path / "out", **QUICK)
    answers = pipelines.load(result.model).predict(tmp_path / "new")
    assert (answers["item"] == answers["prediction"] + ".jpg").sum() >= 6


def test_shuffled_people_score_at_chance(tmp_path):
    files = sorted(copy_people(tmp_path / "true", range(11, 31)).rglob("*.jpg"))
    for place, row in enumerate(np.random.default_rng(0).permutation(len(files))):
        (tmp_path / f"data/p{place % 20}").mkdir(parents=True, exist_ok=True)
        shutil.copy(files[row], tmp_path / f"data/p{place % 20}/{place}.jpg")
    result = pipelines.run("face_verification", data=tmp_path / "data", out=tmp_path / "out", **QUICK)
    assert all(abs(figures["accuracy"] - 0.5) < 0.07 for figures in result.metrics["results"].values())


def test_lfw_folds_are_followed_unless_they_share_people(tmp_path):
    copy_people(tmp_path / "images", range(11, 20), (1, 2), "{person}/{person}_{photo:04}.jpg")
    folds = [
        "".join(f"s{p}\t1\t2\n" for p in people)
        + "".join(f"s{p}\t1\ts{q}\t2\n" for p, q in zip(people, np.roll(people, 1), strict=True))
        for people in np.arange(11, 20).reshape(3, 3)
    ]
    (tmp_path / "pairs.txt").write_text("3\t3\n" + "".join(folds))
    dataset, split = planned(tmp_path)
    assert [{dataset.items[row].label for row in fold.test} for fold in split.folds][1] == {"s14", "s15", "s16"}
    (tmp_path / "pairs.txt").write_text("3\t3\n" + "".join(folds).replace("s14\t1\ts16", "s14\t1\ts11"))
    dataset, split = planned(tmp_path)
    assert "share people" in split.notes[1]
    for fold in split.folds:
        for first, second in [(fold.train, fold.test), *fold.inner]:
            assert not {dataset.items[row].label for row in first} & {dataset.items[row].label for row in second}
    (tmp_path / "pairs.txt").write_text("s11\t1\t2\ns12\tone\t2\n")
    with pytest.raises(InputError, match=r"pairs\.txt, row 2: a pair is"):
        planned(tmp_path)


def test_a_list_of_pairs_with_own_embeddings(tmp_path):
    random, names = np.random.default_rng(0), np.array([f"{row}.jpg" for row in range(60)])
    vectors = random.normal(size=(20, 8)).repeat(3, axis=0) + 0.1 * random.normal(size=(60, 8))
    np.savez(tmp_path / "v.npz", ids=names, vectors=vectors)
    left, right = np.triu_indices(60, 1)
    pd.DataFrame({"left": names[left], "right": names[right], "same": left // 3 == right // 3}).to_csv(
        tmp_path / "p.csv"
    )
    result = pipelines.run(
        "face_verification", data=tmp_path / "p.csv", embeddings=tmp_path / "v.npz", out=tmp_path / "out"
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
    result = pipelines.run("face_verification", **places, method="itml")
    assert result.metrics["features"]["pixels"] == "signed"
    assert pipelines.load(result.model).predict(SAMPLE / "s13/1.jpg", top_k=2)["prediction"].isin(["s13"]).any()


def test_one_person_is_told_what_is_needed(tmp_path):
    with pytest.raises(InputError, match=r"1 person.*At least 6"):
        planned(copy_people(tmp_path, [11]))
