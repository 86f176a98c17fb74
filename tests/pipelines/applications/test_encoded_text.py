"""Text retrieval on a sentence encoder: the encoding, the comparison, and the exported model."""

import json
import shutil
import warnings
from dataclasses import replace

import faiss
import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose

import mlcore
import pipelines
from pipelines import InputError
from pipelines.encoders.text.sentences import SentenceEncoder, Text, encoder_recipe
from pipelines.model.exporting import export_space
from tests.datasets import documents, split_at, write_judged
from tests.encoders import MOST_TOKENS, PROMPTS, save_tiny_encoder


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def by_class(encoder, tmp_path_factory):
    flags = {"backbone": encoder, "out": tmp_path_factory.mktemp("out"), "params": {"n_hidden": 16}}
    return pipelines.run("text_retrieval", data=split_at(documents(200), 160), **flags)


def encode(texts, folder):
    return SentenceEncoder(encoder_recipe(str(folder))).encode(texts)


@pytest.mark.parametrize("pooling", ["mean", "cls"])
def test_the_models_own_pooling_prompts_and_length_are_honoured(pooling, tmp_path):
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import AutoModel, AutoTokenizer

    folder = save_tiny_encoder(tmp_path / "net", pooling=pooling)
    texts = [Text("topic0x1 topic1x2", True), Text("topic0x1 topic1x2", False), Text("topic2x3 " * 60, False)]
    features = encode(texts, folder)
    library = SentenceTransformer(str(folder))
    network, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    for text, vector in zip(texts, features.vectors, strict=True):
        kind = "query" if text.is_query else "document"
        assert_allclose(vector, library.encode(text.words, prompt_name=kind), atol=1e-5)
        tokens = tokenizer(PROMPTS[kind] + text.words, truncation=True, max_length=MOST_TOKENS, return_tensors="pt")
        with torch.inference_mode():
            states = network(**tokens).last_hidden_state[0].numpy()
        by_hand = states[0] if pooling == "cls" else states.mean(axis=0)
        assert_allclose(vector, by_hand / np.linalg.norm(by_hand), atol=1e-5)
    assert features.notes == {2: "the encoder read only its first 48 tokens"}


def test_only_new_texts_are_encoded(by_class, tmp_path, monkeypatch):
    model, texts = pipelines.load(by_class.model, cache_dir=tmp_path), documents(40, seed=2)["text"].tolist()
    model.embed(texts)
    seen, encode_all = [], SentenceEncoder.encode
    monkeypatch.setattr(SentenceEncoder, "encode", lambda self, new: seen.extend(new) or encode_all(self, new))
    model.embed([*texts, "topic0x2", "topic0x2"])
    assert seen == [Text("topic0x2", False)]


def test_a_query_loads_no_network_and_writes_no_file(by_class, tmp_path, monkeypatch):
    model = pipelines.load(by_class.model, cache_dir=tmp_path / "cache")
    model.predict(query="topic0x1")
    monkeypatch.setattr("pipelines.encoders.text.sentences.load_sentence_network", None)
    assert model.search("topic1x2")["item"].tolist() == model.predict(query="topic1x2")["prediction"].tolist()
    assert not (tmp_path / "cache").exists()


def test_missing_weights_foreign_code_and_shards_are_refused(encoder, tmp_path):
    from safetensors.numpy import load_file, save_file

    def refusal(alter):
        folder = shutil.copytree(encoder, tmp_path / alter.__name__)
        alter(folder)
        with pytest.raises(InputError) as caught:
            encode([Text("topic0x1", False)], folder)
        return str(caught.value)

    def drop_a_weight(folder):
        weights = load_file(folder / "model.safetensors")
        del weights["encoder.layer.0.output.dense.weight"]
        save_file(weights, folder / "model.safetensors", {"format": "pt"})

    def name_a_class(folder):
        (folder / "modules.json").write_text(json.dumps([{"path": "", "type": "custom.Encoder"}]))

    def shard(folder):
        (folder / "model.safetensors").rename(folder / "model.safetensors.index.json")

    assert "lacks 1 of its weights: encoder.layer.0.output.dense.weight" in refusal(drop_a_weight)
    assert "code of its own, custom.Encoder" in refusal(name_a_class)
    assert "split into shards" in refusal(shard)


def test_classes_are_compared_with_the_frozen_embedding_bm25_their_fusion_and_a_probe(by_class):
    metrics = by_class.metrics
    for method in ("EmbeddingAdapter", "Frozen embedding", "BM25", "Fusion", "Linear probe"):
        assert {"accuracy", "MAP", "unseen_class_MAP"} <= metrics["results"][method].keys()
    assert (metrics["deployed"], metrics["verdict"]) == ("EmbeddingAdapter", "helped")


def test_texts_are_answered_from_memory_and_the_gallery_grows(by_class, tmp_path):
    model, new = pipelines.load(by_class.model), documents(100, seed=1)
    answers = model.predict(new.drop(columns="label"), top_k=1)
    assert answers["item"].tolist() == new["id"].tolist()
    assert (answers["label"] == new["label"]).mean() > 0.7
    assert model.predict(new["text"].tolist(), top_k=1)["prediction"].equals(answers["prediction"])
    assert "only its first 48 tokens" in model.predict("topic0x1 " * 500)["note"][0]
    new.to_csv(tmp_path / "more.csv", index=False)
    assert model.add(tmp_path / "more.csv").predict(query=new["text"][3])["prediction"][0] == new["id"][3]


def test_a_change_of_pooling_is_another_revision(by_class, encoder, tmp_path):
    moved = shutil.copytree(encoder, tmp_path / "moved")
    assert len(pipelines.load(by_class.model, backbone=moved, cache_dir=tmp_path / "a").predict(query="topic0x1"))
    changed = shutil.copytree(encoder, tmp_path / "changed")
    (changed / "1_Pooling/config.json").write_text('{"word_embedding_dimension": 64, "pooling_mode_cls_token": true}')
    with pytest.raises(InputError, match="preprocessing settings"):
        pipelines.load(by_class.model, backbone=changed, cache_dir=tmp_path / "b").predict(query="topic0x1")


def test_both_exports_find_predicts_neighbours_in_faiss(by_class, encoder, tmp_path):
    from sentence_transformers import SentenceTransformer

    model, gallery, queries = pipelines.load(by_class.model), documents(200), documents(6, seed=1)["text"].tolist()
    expected = model.predict(queries, top_k=3)["prediction"].to_numpy().reshape(-1, 3)
    model.export(tmp_path / "export")
    frozen, session = SentenceTransformer(str(encoder)), onnxruntime.InferenceSession(tmp_path / "export/metric.onnx")
    for embed in (
        model.embed,
        SentenceTransformer(str(tmp_path / "export")).encode_document,
        lambda texts: session.run(None, {"X": frozen.encode_document(texts)})[0],
    ):
        index = faiss.IndexFlatL2(64)
        index.add(embed(gallery["text"].tolist()))
        assert (gallery["id"].to_numpy()[index.search(embed(queries), 3)[1]] == expected).all()


def test_judged_queries_are_adapted_and_the_documents_left(encoder, tmp_path):
    from sentence_transformers import SentenceTransformer

    flags = {"backbone": encoder, "out": tmp_path / "out", "params": {"bm25_percent": 0}}
    result = pipelines.run("text_retrieval", data=write_judged(tmp_path / "data"), **flags)
    for method in ("EmbeddingAdapter", "Frozen embedding", "BM25", "Fusion"):
        assert {"NDCG@10", "recall@10"} <= result.metrics["results"][method].keys()
    assert result.metrics["parameters"]["EmbeddingAdapter"] == {"side": "query"}
    model, frozen, texts = pipelines.load(result.model), SentenceTransformer(str(encoder)), ["topic1x7 theme0x3"]
    assert_allclose(model.embed(texts), frozen.encode_document(texts), atol=1e-5)
    model.export(tmp_path / "export")
    exported = SentenceTransformer(str(tmp_path / "export")).encode_query(texts)
    assert_allclose(model.embed(query=texts[0]), exported, atol=1e-5)

    # An adapter that surely moves the queries must still leave the documents as they are.
    random = np.random.default_rng(0)
    pairs = mlcore.Relevance(np.arange(20), 20 + np.arange(20), n_samples=40)
    with warnings.catch_warnings(action="ignore"):  # it learns nothing from noise
        adapter = mlcore.EmbeddingAdapter(side="query").fit(random.normal(size=(40, 64)), constraints=pairs)
    adapter.weights_ = [weights + 0.1 * random.normal(size=weights.shape) for weights in adapter.weights_]
    export_space(replace(model._contents.predictor.space, metric=adapter), model.features, 64, tmp_path / "moved")
    moved = SentenceTransformer(str(tmp_path / "moved"))
    assert not np.allclose(moved.encode_query(texts), frozen.encode_query(texts), atol=1e-3)
    assert_allclose(moved.encode_query(texts), adapter.transform_queries(frozen.encode_query(texts)), atol=1e-5)
    assert_allclose(moved.encode_document(texts), frozen.encode_document(texts), atol=1e-5)


def test_an_e5_encoder_gets_its_prefixes(tmp_path):
    from sentence_transformers import SentenceTransformer

    (save_tiny_encoder(folder := tmp_path / "my-e5-small") / "config_sentence_transformers.json").unlink()
    recipe, texts = encoder_recipe(str(folder)), [Text("ask", is_query=True), Text("ask", is_query=False)]
    found = encode(texts, folder).vectors
    assert SentenceEncoder(recipe).network.prompts == {"query": "query: ", "document": "passage: "}
    assert_allclose(found, SentenceTransformer(str(folder)).encode(["query: ask", "passage: ask"]), atol=1e-5)
    assert "prompts" not in encoder_recipe(str(folder.rename(tmp_path / "base5")))


def test_a_gpu_that_cannot_be_used_gives_way_to_the_cpu(encoder, monkeypatch, capsys):
    import torch

    def move(network, device):
        if str(device) == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
        return network

    texts = [Text("ask", is_query=False)]
    expected = encode(texts, encoder).vectors
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.nn.Module, "to", move)
    assert_allclose(encode(texts, encoder).vectors, expected)
    assert "Using the CPU" in capsys.readouterr().err


def test_cut_texts_are_said_on_the_terminal(encoder, tmp_path, capsys):
    table = split_at(documents(60), 40)
    table.loc[:2, "text"] += " ask" * MOST_TOKENS
    pipelines.run("text_retrieval", data=table, backbone=encoder, out=tmp_path / "out")
    assert "3 long texts" in capsys.readouterr().out
