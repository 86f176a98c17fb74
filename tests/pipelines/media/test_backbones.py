import shutil
import socket

import onnx
import pytest

import pipelines
from pipelines import InputError
from pipelines.media.images import weights


def save_tiny_backbone(folder, seed):
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(seed)
    Dinov2Model(Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)).save_pretrained(folder)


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


def test_an_onnx_backbone(quick_run, tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 17]>
        means (float[1, 3, 16, 16] pixels) => (float[1, 3, 1, 1] colour) { colour = GlobalAveragePool(pixels) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "net.onnx")
    model = pipelines.load(quick_run(features="pretrained", backbone=tmp_path / "net.onnx").model)
    assert "green" in set(model.predict(tmp_path / "photos/p001.png", top_k=2).prediction)


def test_auto_falls_back_when_the_hub_is_silent_and_pretrained_does_not(quick_run, monkeypatch, capsys):
    monkeypatch.setattr(weights, "_cached", lambda *_: None)
    monkeypatch.setattr(weights, "_SECONDS_TO_ANSWER", {False: 0.3, True: 0.3})
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{silent_hub.getsockname()[1]}")
        assert quick_run(features="auto").metrics["features"]["name"] == "classic"
        assert capsys.readouterr().err.count("Using classic features.") == 1
        with pytest.raises(InputError, match="cannot be downloaded"):
            quick_run(features="pretrained")
