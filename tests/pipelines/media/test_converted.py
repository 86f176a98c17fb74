"""The default networks in ONNX Runtime, beside the same networks in torch."""

import numpy as np
import pytest
from huggingface_hub import constants
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pipelines
from pipelines.media import converted, images
from pipelines.media.converted import CONVERTED, converted_if_default
from pipelines.media.images import backbones, recipes
from pipelines.media.images.recipes import build_image_extractor, choose_image_recipe
from pipelines.media.quantising import round_weights
from pipelines.media.text.encoder import Text, encode_texts, encoder_recipe
from tests.datasets import documents
from tests.encoders import save_tiny_encoder
from tests.pipelines.media.test_backbones import save_tiny_backbone

PIXELS = list(np.random.default_rng(0).normal(size=(4, 3, 154, 154)).astype(np.float32))


@pytest.fixture(autouse=True)
def no_gpu_and_nothing_converted(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(converted, "_has_gpu", lambda: False)


@pytest.fixture
def recipe(tmp_path):
    save_tiny_backbone(tmp_path / "net", seed=0)
    return choose_image_recipe("pretrained", str(tmp_path / "net"))


def describe(recipe, pixels=PIXELS):
    return np.array([np.concatenate(blocks) for blocks in build_image_extractor(recipe).describe(pixels)])


def test_images_get_nearly_torchs_vectors_whatever_their_batch(recipe):
    exact, rounded = describe(recipe), describe(recipe | CONVERTED)
    assert 0 < np.linalg.norm(rounded - exact) < 0.05 * np.linalg.norm(exact - exact.mean(axis=0))
    assert_array_equal(describe(recipe | CONVERTED, PIXELS[2:3]), rounded[2:3])


def test_texts_of_any_length_get_torchs_vectors_and_the_same_notes(tmp_path):
    folder = save_tiny_encoder(tmp_path / "net")
    (folder / "config_sentence_transformers.json").unlink()  # the default encoder has no prompts
    texts = [Text(words, False) for words in ("topic0x1", *documents()["text"][:5], "topic2x3 " * 60)]
    in_torch, in_onnx = (
        encode_texts(texts, encoder_recipe(str(folder)) | version, tmp_path, lambda steps, _: steps)
        for version in ({}, CONVERTED)
    )
    vectors = [np.array([record.arrays["vector"] for record in records]) for records in (in_torch, in_onnx)]
    assert list((tmp_path / "assets").rglob("*.safetensors"))
    assert_allclose(*vectors, atol=1e-5)
    assert [record.data for record in in_onnx] == [record.data for record in in_torch]
    assert in_onnx[-1].data["note"]


def test_a_network_is_converted_once_and_again_if_that_is_damaged(recipe, tmp_path, monkeypatch):
    expected = describe(recipe | CONVERTED)
    with monkeypatch.context() as patch:
        patch.setattr(backbones, "TorchBackbone", None)
        assert_array_equal(describe(recipe | CONVERTED), expected)
    (stored,) = (tmp_path / "assets").rglob("*.safetensors")
    stored.write_bytes(stored.read_bytes()[:-100])
    assert_array_equal(describe(recipe | CONVERTED), expected)


def test_only_the_unnamed_default_is_converted_and_not_on_a_gpu(monkeypatch):
    recipe = {"version": 1, "backbone": "default"}
    assert converted_if_default(recipe, "default", "")["version"] == 2
    assert converted_if_default(recipe, "default", "default") == recipe
    assert converted_if_default(recipe, "another", "") == recipe
    monkeypatch.setattr(converted, "_has_gpu", lambda: True)
    assert converted_if_default(recipe, "default", "") == recipe


@pytest.mark.parametrize(
    ("is_named", "version", "unused"), [(True, 1, "EightBitBackbone"), (False, 2, "TorchBackbone")]
)
def test_a_saved_model_keeps_its_recipe(is_named, version, unused, recipe, quick_run, tmp_path, monkeypatch):
    for module in (images, recipes):
        monkeypatch.setattr(module, "DEFAULT_BACKBONE", recipe["backbone"])
    result = quick_run(features="pretrained", **{"backbone": recipe["backbone"]} if is_named else {})
    assert result.metrics["features"]["version"] == version
    monkeypatch.setattr(backbones, unused, None)
    answers = pipelines.load(result.model, cache_dir=tmp_path / "empty").predict(tmp_path / "photos/p000.png")
    assert "red" in set(answers.prediction[:2])


@given(st.integers(0, 10_000), st.integers(1, 9))
def test_no_two_rounded_weights_overflow_sixteen_bits(seed, n_inputs):
    weights = np.random.default_rng(seed).standard_cauchy(size=(n_inputs, 5)).astype(np.float32)
    whole, steps = round_weights(weights)
    assert np.all(np.abs(whole * steps - weights) <= 0.501 * steps)
    for start in range(0, n_inputs, 2):
        pair = whole[start : start + 2].astype(int)
        assert 255 * max(pair.clip(0).sum(axis=0).max(), -pair.clip(None, 0).sum(axis=0).min()) < 2**15
