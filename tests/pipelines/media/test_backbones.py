import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import onnx
import pytest
from PIL import Image

import pipelines
from pipelines import InputError
from pipelines.datasets.examples import Examples
from pipelines.encoders import hub
from pipelines.encoders.images.backbones import IMAGE_COMPANIONS, Backbone
from pipelines.encoders.images.encoder import MIDDLE_LAYERS
from pipelines.encoders.images.recipes import choose_image_recipe
from pipelines.encoders.weights import weights_of
from pipelines.options.setup import Setup
from tests.pipelines.problems.evaluating import configured


def save_tiny_backbone(folder, seed):
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(seed)
    Dinov2Model(Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)).save_pretrained(folder)


def use_hub(port, monkeypatch):
    endpoint = f"http://127.0.0.1:{port}"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", endpoint)
    template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", endpoint)


def test_a_model_records_its_backbone_and_accepts_no_other(quick_run, tmp_path):
    save_tiny_backbone(tmp_path / "net", seed=0)
    result = quick_run(features="auto", backbone=tmp_path / "net")
    revision = result.metrics["features"]["revision"]
    assert revision in result.report.read_text(encoding="utf-8")
    expected = pipelines.load(result.model).predict(tmp_path / "photos/p000.png")
    assert "red" in set(expected.prediction[:2])

    shutil.move(tmp_path / "net", tmp_path / "moved")
    save_tiny_backbone(tmp_path / "net", seed=1)
    with pytest.raises(InputError, match=f"not the revision.*{revision}"):
        pipelines.load(result.model, cache_dir=tmp_path / "empty").predict(tmp_path / "photos")
    model = pipelines.load(result.model, cache_dir=tmp_path / "empty", backbone=tmp_path / "moved")
    assert model.predict(tmp_path / "photos/p000.png").equals(expected)


def test_the_middle_layers_are_the_mean_patches_after_each_quarter(tmp_path):
    import torch
    from transformers import Dinov2Config, Dinov2Model

    network = Dinov2Model(Dinov2Config(hidden_size=8, num_hidden_layers=8, num_attention_heads=2)).eval()
    network.save_pretrained(tmp_path)
    flags = {"backbone": tmp_path, "image_size": 28}
    application = configured("image_retrieval", **flags)
    backbone = Backbone(application.medium.recipe(application.settings))
    colours = np.random.default_rng(0).integers(256, size=(28, 28, 3), dtype=np.uint8)
    picture = Image.fromarray(colours)
    pixels = ((colours / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1).astype(np.float32)
    with torch.inference_mode():
        states, expected = network.embeddings(torch.tensor(pixels[None])), []
        for number, layer in enumerate(network.encoder.layer, start=1):
            states = layer(states)
            if number in (2, 4, 6):
                expected.append(states[0, 1:].mean(axis=0).numpy())
    assert backbone.size == (28, 28)
    np.testing.assert_allclose(backbone.describe([picture])[0][2:], expected, atol=1e-5)
    plain = configured("image_retrieval", layers="last", **flags)
    assert len(Backbone(plain.medium.recipe(plain.settings)).describe([picture])[0]) == 2


def test_an_onnx_backbone(quick_run, tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 17]>
        means (float[1, 3, 16, 16] pixels) => (float[1, 3, 1, 1] colour) { colour = GlobalAveragePool(pixels) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "net.onnx")
    model = pipelines.load(quick_run(features="pretrained", backbone=tmp_path / "net.onnx").model)
    assert "green" in set(model.predict(tmp_path / "photos/p001.png", top_k=2).prediction)


def test_auto_falls_back_when_the_hub_is_out_of_reach_and_pretrained_does_not(quick_run, monkeypatch, capsys):
    monkeypatch.setattr(hub, "_cached", lambda *_: None)
    with socket.socket() as absent_hub:
        absent_hub.bind(("127.0.0.1", 0))  # it never listens
        use_hub(absent_hub.getsockname()[1], monkeypatch)
        assert quick_run(features="auto").metrics["features"]["name"] == "classic"
        assert capsys.readouterr().err.count("Using classic features.") == 1
        with pytest.raises(InputError, match="cannot be downloaded"):
            quick_run(features="pretrained")


def test_an_onnx_backbones_external_weights_are_part_of_its_revision(tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 17]>
        scaled (float[1, 3, 4, 4] pixels) => (float[1, 3, 4, 4] colour) { colour = Mul(pixels, gain) }"""
    network = onnx.parser.parse_model(text)
    network.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((1, 3, 4, 4), np.float32), "gain"))
    onnx.save(network, tmp_path / "net.onnx", save_as_external_data=True, location="net.data", size_threshold=0)
    recipe = choose_image_recipe("pretrained", str(tmp_path / "net.onnx"))
    assert Backbone(recipe).size == (4, 4)
    (tmp_path / "net.data").write_bytes(np.full(48, 2, np.float32).tobytes())
    with pytest.raises(InputError, match="external weights have changed"):
        weights_of(recipe, IMAGE_COMPANIONS)


def test_a_cached_model_without_its_settings_is_not_taken_as_it_is(tmp_path, monkeypatch):
    repository, commit = tmp_path / "models--some--net", "0" * 40
    save_tiny_backbone(repository / "snapshots" / commit, seed=0)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match="HF_HUB_OFFLINE is set, and the cache does not hold all of it"):
        choose_image_recipe("pretrained", "some/net")
    (repository / ".no_exist" / commit).mkdir(parents=True)
    (repository / ".no_exist" / commit / "preprocessor_config.json").touch()
    assert choose_image_recipe("pretrained", "some/net")["revision"] == commit


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [(403, "GatedRepo", "is gated"), (404, "RepoNotFound", "no such model"), (404, "EntryNotFound", "into shards")],
)
def test_the_hubs_refusal_is_named(status, code, message, monkeypatch):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if self.path.endswith("index.json") else status)
            for header in {"X-Error-Code": code, "X-Repo-Commit": "0" * 40, "ETag": "a", "Content-Length": "0"}.items():
                self.send_header(*header)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        use_hub(server.server_port, monkeypatch)
        with pytest.raises(InputError, match=message):
            choose_image_recipe("pretrained", "some/net")
        server.shutdown()


def test_a_baseline_may_go_without_the_middle_layers():
    examples = Examples.of_arrays(np.random.default_rng(0).normal(size=(20, 10)), ["a", "b"] * 10)
    examples.features.blocks, examples.recipe = [2] * 5, {"layers": "middle"}
    for middle_layers, n_used in [(0, 4), (1, 10)]:
        (projection,) = Backbone({}).fit_head(examples.everything, Setup({MIDDLE_LAYERS: middle_layers}))
        assert np.flatnonzero(projection.matrix.any(axis=1)).tolist() == list(range(n_used))


def test_a_download_that_breaks_off_is_an_error_and_no_reason_for_classic_features(monkeypatch, capsys, tmp_path):
    def break_off(*_, **__):
        raise ConnectionError("reset by peer")

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "_size_on_hub", lambda *_: 88_200_000)
    monkeypatch.setattr("huggingface_hub.list_repo_files", lambda *_, **__: ["config.json", "model.safetensors"])
    monkeypatch.setattr("huggingface_hub.hf_hub_download", break_off)
    with pytest.raises(InputError, match=r"broke off.*Run again"):
        choose_image_recipe("auto", "")
    assert "(88 MB)" in capsys.readouterr().err


def test_a_gallery_made_in_eight_bits_is_served_by_the_same_network(quick_run, tmp_path):
    save_tiny_backbone(tmp_path / "net", seed=0)
    model = pipelines.load(quick_run(features="auto", backbone=tmp_path / "net").model)
    expected = model.predict(tmp_path / "photos")
    model.features = model.features | {"version": 2}
    model.save(tmp_path / "old")
    old = pipelines.load(tmp_path / "old", cache_dir=tmp_path / "empty")
    assert old.features["version"] == 2
    assert old.predict(tmp_path / "photos").equals(expected)
