import json
import shutil

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import safetensors.numpy
import torch
from PIL import Image

import mlcore
import pipelines
from pipelines import InputError
from pipelines.encoders.images.tunable import grid_for
from pipelines.training.budget import Budget
from tests import examples, photos
from tests.encoders import save_tiny_vit, tuning_flags, write_marked_images
from tests.serving import Client
from tests.towers import save_tiny_towers

SMALL = {"patch_size": 14, "hidden_size": 384, "num_hidden_layers": 12}
DEPLOYED = "pipelines.training.experiment.Evaluation.deployed"


def last_candidate(_, experiment):
    """The tuned network, whatever validation says."""
    return experiment.candidates[-1]


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    flags = tuning_flags(folder) | {"cache_dir": folder / "cache"}
    return flags, pipelines.run("image_retrieval", out=folder / "out", **flags)


@pytest.fixture
def given(monkeypatch):
    """What `fine_tune` was called with."""
    calls, fine_tune = [], mlcore.fine_tune

    def note(module, X, **settings):
        calls.append(settings | {"X": X})
        return fine_tune(module, X, **settings)

    monkeypatch.setattr(mlcore, "fine_tune", note)
    return calls


def changed_weights(result):
    return next(result.model.glob("network-*.safetensors")).read_bytes()


def test_a_tuned_network_sees_what_the_frozen_one_does_not(tuned):
    _, result = tuned
    scores = {name: own["MAP"] for name, own in result.metrics["results"].items()}
    assert result.metrics["deployed"] == "Tuned network"
    assert scores["Tuned network"] > scores["Cosine"] + 0.2
    assert "blocks of net were tuned on" in result.report.read_text(encoding="utf-8")


def test_the_model_holds_the_changed_weights_alone_and_every_method_uses_them(tuned, tmp_path):
    flags, result = tuned
    names = safetensors.numpy.load(changed_weights(result))
    assert not any(name.startswith("embeddings") for name in names)
    new = write_marked_images(tmp_path / "new", 24, seed=1)
    model = pipelines.load(result.model, cache_dir=tmp_path / "cache")
    found = model.predict(new, top_k=1)
    assert np.mean(found["item"].str.partition("/")[0] == found["label"]) > 0.8
    assert model.score(new)["results"]["MAP"] > 0.5

    known = sorted(flags["data"].rglob("*.png"))[0]
    assert model.search(like=known, top_k=2)["item"].str.contains(f"/{known.parent.name}/").all()
    model.add(new).save(tmp_path / "more")
    again = pipelines.load(tmp_path / "more", cache_dir=tmp_path / "other")
    assert np.allclose(again.embed(new), model.embed(new), atol=1e-5)


def test_the_export_loads_in_transformers_and_gives_the_models_vectors(tuned, tmp_path):
    from transformers import AutoImageProcessor, AutoModel

    flags, result = tuned
    model, path = pipelines.load(result.model, cache_dir=tmp_path), next(flags["data"].rglob("*.png"))
    model.export(tmp_path / "export")
    inputs = AutoImageProcessor.from_pretrained(tmp_path / "export")(Image.open(path), return_tensors="pt")
    with torch.no_grad():
        tokens = AutoModel.from_pretrained(tmp_path / "export")(**inputs).last_hidden_state.numpy()
    X = np.hstack([tokens[:, 0], tokens[:, 1:].mean(axis=1)])
    (embedding,) = onnxruntime.InferenceSession(tmp_path / "export/metric.onnx").run(["embedding"], {"X": X})
    assert embedding == pytest.approx(np.asarray(model.embed(path)), abs=2e-3)


@pytest.mark.slow
def test_a_stopped_run_goes_on_to_the_same_weights_whatever_the_test_images_show(tuned, tmp_path, monkeypatch):
    flags, result = tuned
    shutil.copytree(flags["data"], tmp_path / "images")
    for path in (tmp_path / "images/test").rglob("*.png"):
        Image.open(path).rotate(90).save(path)
    flags, firsts, fine_tune = (
        flags | {"data": tmp_path / "images", "cache_dir": tmp_path / "cache"},
        [],
        mlcore.fine_tune,
    )

    def stop_once(steps):
        firsts.append(steps[0])
        for step in steps:
            if step == 21 and len(firsts) == 1:
                raise InputError("Stopped.")
            yield step

    monkeypatch.setattr(mlcore, "fine_tune", lambda *own, **named: fine_tune(*own, **named | {"track": stop_once}))
    with pytest.raises(InputError, match="Stopped"):
        pipelines.run("image_retrieval", out=tmp_path / "out", **flags)
    assert changed_weights(pipelines.run("image_retrieval", out=tmp_path / "out", **flags)) == changed_weights(result)
    assert firsts == [0, 20]
    assert not list((tmp_path / "cache/tuning").iterdir())


def test_under_shuffled_labels_tuning_does_not_help(tuned, tmp_path):
    flags, _ = tuned
    paths = sorted(flags["data"].rglob("*.png"))
    labels = np.random.default_rng(0).permutation([path.parent.name for path in paths])
    pd.DataFrame({"image": paths, "label": labels}).to_csv(tmp_path / "labels.csv", index=False)
    result = pipelines.run("image_retrieval", out=tmp_path / "out", **flags | {"data": tmp_path / "labels.csv"})
    assert result.metrics["verdict"] != "helped"
    assert any(result.model.glob("network-*")) == (result.metrics["deployed"] == "Tuned network")


@pytest.mark.slow
def test_a_search_by_words_is_as_it_was(tmp_path, monkeypatch, given):
    save_tiny_towers(tmp_path / "towers", taught=True)
    save_tiny_vit(tmp_path / "net")
    photos.write_collection(tmp_path / "photos", 90)
    photos.write_photos(tmp_path / "photos", 6, 500)
    flags = {"data": tmp_path / "photos", "backbone": tmp_path / "towers", "cache_dir": tmp_path / "cache"}
    plain = pipelines.run("photo_tagging", out=tmp_path / "plain", **flags, **photos.ONE_CANDIDATE)
    monkeypatch.setattr(DEPLOYED, last_candidate)
    tuned = pipelines.run("photo_tagging", out=tmp_path / "tuned", tune=True, tune_backbone=tmp_path / "net", **flags)
    before, after = (pipelines.load(result.model, cache_dir=tmp_path / "cache") for result in (plain, tuned))
    assert "tuned" in after.features
    assert isinstance(given[0]["constraints"], mlcore.Chunklets)
    pd.testing.assert_frame_equal(before.search("red", top_k=20), after.search("red", top_k=20))
    photos.write_collection(tmp_path / "new", 3, 900)
    assert "red" in set(after.add(tmp_path / "new").predict(tmp_path / "photos/p501.png")["prediction"])


@pytest.mark.slow
@pytest.mark.parametrize("application", ["pose_estimation", "face_verification"])
def test_poses_and_faces_can_be_tuned_on(application, tmp_path, monkeypatch):
    flags, items = examples.write_example(application, tmp_path)
    if application == "face_verification":
        flags["data"] = examples.find_application(application).sample
    save_tiny_vit(tmp_path / "net")
    monkeypatch.setattr(DEPLOYED, last_candidate)
    flags |= {"tune": True, "tune_backbone": tmp_path / "net", "cache_dir": tmp_path / "cache"}
    result = pipelines.run(application, out=tmp_path / "out", **flags)
    assert "Tuned network" in result.metrics["results"]
    assert "tuned" in json.loads((result.model / "model.json").read_bytes())["features"]
    assert len(pipelines.load(result.model, cache_dir=tmp_path / "cache").predict(items, top_k=1)) >= 2


@pytest.mark.slow
def test_two_domains_teach_one_network(tuned, tmp_path, monkeypatch):
    flags = {"source": tuned[0]["data"] / "train", "target": write_marked_images(tmp_path / "target", 60, seed=3)}
    flags |= {"backbone": tuned[0]["backbone"], "cache_dir": tmp_path / "cache", "method": "ITML", "tune": True}
    monkeypatch.setattr(DEPLOYED, last_candidate)
    result = pipelines.run("domain_adaptation", out=tmp_path / "out", target_labels=3, **flags)
    assert result.metrics["results"]["Tuned network"]["accuracy"] > 0.6
    found = pipelines.load(result.model, cache_dir=tmp_path / "cache").predict(
        write_marked_images(tmp_path / "new", 24, seed=4)
    )
    assert np.mean(found["item"].str.partition("/")[0] == found["prediction"]) > 0.6
    with pytest.raises(InputError, match="no use with a table"):
        pipelines.run("domain_adaptation", out=tmp_path / "table", tune=True)


def test_the_server_keeps_the_tuned_network_through_a_refit(tuned, tmp_path):
    flags, result = tuned
    shutil.copytree(result.out, tmp_path / "out")
    client, new = Client(tmp_path / "out"), write_marked_images(tmp_path / "new", 3, seed=1)
    before = client.served.current().model.embed(new)
    client.decide((next(flags["data"].rglob("*.png")).relative_to(flags["data"]).as_posix(), "a new class", "accept"))
    client.refit()
    model = client.served.current().model
    assert "a new class" in model.tags
    assert np.allclose(model.embed(new), before, atol=1e-5)


def test_a_run_with_enough_labels_says_what_tuning_would_cost(tuned, tmp_path, capsys):
    pipelines.run("image_retrieval", out=tmp_path, **tuned[0] | {"tune": False})
    assert "--tune would also train the network" in capsys.readouterr().out


def test_what_cannot_be_tuned_is_refused(tuned, tmp_path):
    flags, _ = tuned
    save_tiny_towers(tmp_path / "towers")
    with pytest.raises(InputError, match="Only a DINOv2 or ViT"):
        pipelines.run("image_retrieval", out=tmp_path / "out", **flags, tune_backbone=tmp_path / "towers")
    photos.write_photos(tmp_path / "photos", 6)
    with pytest.raises(InputError, match="--tune needs labels"):
        pipelines.run("image_retrieval", out=tmp_path / "out", **flags | {"data": tmp_path / "photos"})


@pytest.mark.parametrize("size", [(640, 480), (480, 640), (300, 300), (1000, 250), (100, 250), (301, 300)])
@pytest.mark.parametrize("n_patches", [36, 50, 121])
def test_the_grid_keeps_the_aspect(size, n_patches):
    columns, rows = grid_for(size, n_patches)
    assert 0.7 * n_patches < columns * rows <= n_patches
    assert columns / rows == pytest.approx(size[0] / size[1], rel=0.3)


def test_small_images_are_not_enlarged_and_the_tokens_fit_in_a_gigabyte():
    small, large = (Budget.of(SMALL, [size], 10**6, has_gpu=False) for size in [(98, 98), (4000, 3000)])
    assert (small.patches, large.patches) == (49, 121)
    assert large.most_images * 122 * 384 * 2 <= 10**9
