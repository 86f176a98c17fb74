"""dlib's models come with the test extra. For YuNet, set MLCORE_TEST_YUNET to its file."""

import os
import shutil

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from onnx import TensorProto, helper
from PIL import Image

import pipelines
from pipelines import InputError
from pipelines.encoders.faces.finding import find_faces
from pipelines.encoders.faces.networks import YuNet, similarity_transform
from pipelines.encoders.faces.recipes import build_network, choose_face_recipe
from pipelines.face_verification import Compare, compare_faces
from tests.media import DLIB, copy_people, snapshot

YUNET = os.environ.get("MLCORE_TEST_YUNET", "")
needs_yunet = pytest.mark.skipif(not YUNET, reason="MLCORE_TEST_YUNET does not name OpenCV's YuNet file")


@pytest.fixture(params=["dlib", pytest.param("yunet", marks=needs_yunet)])
def finder(request):
    return YuNet(YUNET) if request.param == "yunet" else build_network(choose_face_recipe("auto", str(DLIB), "auto"))


@pytest.mark.parametrize("tilt", [0, 45, -90])
def test_a_face_is_found_once_with_its_box_however_it_is_tilted(finder, tilt, tmp_path):
    photo = Image.open(snapshot(tmp_path / "a.png", ("s18/7", 1.5))).crop((0, 0, 300, 300))
    photo.rotate(tilt, Image.Resampling.BICUBIC, center=(129, 170), fillcolor=(70, 70, 70)).save(tmp_path / "a.png")
    (face,) = find_faces(tmp_path / "a.png", finder, "auto", every=True)
    assert_allclose(face.box[:2] + face.box[2:] / 2, [129, 170], atol=20)
    assert 90 < face.box[2] < 170


def test_two_photos_are_compared_with_no_training(tmp_path, capsys):
    copy_people(tmp_path, (2, 5), (1, 2))
    assert not compare_faces(tmp_path / "s2/1.jpg", tmp_path / "s5/1.jpg", backbone=DLIB).same
    Compare(left=tmp_path / "s2/1.jpg", right=snapshot(tmp_path / "a.jpg", ("s2/2", 2)), backbone=DLIB).run()
    assert capsys.readouterr().out.startswith("same: the faces' distance is 0.")
    with pytest.raises(InputError, match=r"none\.jpg: no face was found"):
        compare_faces(tmp_path / "s2/1.jpg", snapshot(tmp_path / "none.jpg"), backbone=DLIB)


@pytest.mark.slow
def test_every_face_of_a_photo_is_named_by_dlibs_network(tmp_path):
    data = copy_people(tmp_path / "data", range(11, 21), (1, 2, 3))
    result = pipelines.run("face_verification", data=data, out=tmp_path / "out", backbone=DLIB, method="ldml")
    assert result.metrics["results"]["Euclidean"]["accuracy"] > 0.95
    photo = snapshot(tmp_path / "three.jpg", ("s13/7", 1.5), ("s34/7", 1.5), ("s18/7", 1.5))
    model = pipelines.load(result.model)
    answers = model.predict(photo).sort_values("x")
    assert len(answers) == 3
    assert answers.query("score > 0.9 and prediction != 'unknown'")["prediction"].tolist() == ["s13", "s18"]
    # Thirty photos calibrate roughly: a look-alike may get a name, but never a sure one.
    strangers = model.predict(copy_people(tmp_path / "strangers", range(21, 41), (6, 7)))
    named = strangers[strangers["prediction"] != "unknown"]
    assert len(named) < 0.2 * len(strangers)
    assert (named["score"] < 0.9).all()


def test_without_the_hub_dlib_stands_in_and_without_that_the_run_stops(monkeypatch):
    assert choose_face_recipe("auto", "", "auto")["network"] == "dlib"
    monkeypatch.setattr("pipelines.encoders.faces.recipes.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"opencv/face_detection_yunet.*--backbone.*dlib"):
        choose_face_recipe("auto", "", "auto")
    assert choose_face_recipe("classic", "", "auto")["name"] == "classic"


def test_a_lacking_or_damaged_model_file_is_named(tmp_path):
    (tmp_path / "face_detection_yunet_2023mar.onnx").write_bytes(b"no network")
    with pytest.raises(InputError, match=r"lacks face_recognition_sface_2021dec\.onnx"):
        choose_face_recipe("auto", str(tmp_path), "auto")
    (tmp_path / "face_recognition_sface_2021dec.onnx").write_bytes(b"no network")
    with pytest.raises(InputError, match="is damaged"):
        build_network(choose_face_recipe("auto", str(tmp_path), "auto"))


def test_a_known_rotation_scaling_and_shift_are_recovered():
    points = np.random.default_rng(0).normal(size=(5, 2))
    moving = np.array([[1.2, -1.6, 5], [1.6, 1.2, -7]])
    assert_allclose(similarity_transform(points, points @ moving[:, :2].T + moving[:, 2]), moving)


def save_stand_in(path):
    """A network with SFace's input, whose vector is the face's coarse pixels. They match only if it is aligned."""
    nodes = [
        helper.make_node("AveragePool", ["x"], ["p"], kernel_shape=[8, 8], strides=[8, 8]),
        helper.make_node("Flatten", ["p"], ["y"]),
    ]
    shapes = {"x": [1, 3, 112, 112], "y": [1, 588]}
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name, shape in shapes.items()]
    graph = helper.make_graph(nodes, "face", *ends)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), path)
    return path


@needs_yunet
@pytest.mark.parametrize("name", ["face_recognition_sface_2021dec.onnx", "mine.onnx"])
def test_yunet_aligns_faces_for_sface_and_for_any_onnx_model(name, tmp_path):
    shutil.copy(YUNET, tmp_path / "face_detection_yunet_2023mar.onnx")
    network = save_stand_in(tmp_path / name)
    flags = {"data": copy_people(tmp_path / "data", range(11, 19), (1, 2, 3)), "method": "itml"}
    backbone = network if name == "mine.onnx" else tmp_path
    result = pipelines.run("face_verification", out=tmp_path / "out", backbone=backbone, **flags)
    photo = snapshot(tmp_path / "a.jpg", ("s13/1", 1.8), ("s16/2", 1.6), tilt=12)
    answers = pipelines.load(result.model).predict(photo, top_k=2).sort_values(["x", "rank"])
    named = answers[answers["prediction"] != "unknown"].drop_duplicates("face")
    assert named["prediction"].tolist() == ["s13", "s16"]
