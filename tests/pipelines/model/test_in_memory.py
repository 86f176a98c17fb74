"""A model's items as arrays, frames and strings; its points; and its export."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import pipelines
from pipelines import InputError
from tests.datasets import classified, documents, run_on, split_at, write
from tests.mlcore.test_adapter import asked_in_other_words

TABLE, NEW = classified(), classified(5, seed=1).drop(columns="label")


@pytest.fixture(scope="module")
def of_a_table(tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    return pipelines.load(pipelines.run("ranking", data=split_at(TABLE, 60), method="ITML", out=out).model)


@pytest.fixture(scope="module")
def of_embeddings(tmp_path_factory):
    """With judged queries, whose vectors go by their own ids."""
    folder = tmp_path_factory.mktemp("data")
    passages, queries, answers = asked_in_other_words(n_documents=100, n_queries=150)
    ids = [f"d{row}" for row in range(100)] + [f"q{row}" for row in range(150)]
    write(pd.DataFrame({"id": ids[:100], "text": ids[:100]}), folder / "documents.csv")
    write(pd.DataFrame({"id": ids[100:], "text": ids[100:]}), folder / "queries.csv")
    (folder / "qrels.txt").write_text("".join(f"q{row} 0 d{answer} 1\n" for row, answer in enumerate(answers)))
    vectors = tmp_path_factory.mktemp("vectors") / "vectors.npz"
    np.savez(vectors, ids=ids, vectors=np.vstack([passages, queries]))
    flags = {"embeddings": vectors, "method": "EmbeddingAdapter", "params": {"patience": 1, "tol": 0.02}}
    result = pipelines.run("text_retrieval", data=folder, out=vectors.parent / "out", **flags)
    assert (result.metrics["deployed"], result.metrics["skipped"]) == ("EmbeddingAdapter", [])
    return pipelines.load(result.model), passages, queries[:5]


def test_a_table_as_an_array_its_points_and_its_export_agree(of_a_table, tmp_path):
    answers, values = of_a_table.predict(NEW, top_k=1), NEW.drop(columns="id").to_numpy()
    assert of_a_table.predict(values, top_k=1)["prediction"].equals(answers["prediction"])
    distances = cdist(of_a_table.embed(NEW), of_a_table.embed(TABLE))
    assert TABLE["id"][distances.argmin(axis=1)].tolist() == answers["prediction"].tolist()
    assert_allclose(-distances.min(axis=1), answers["score"], rtol=1e-4)
    of_a_table.export(tmp_path / "export")
    session = onnxruntime.InferenceSession(tmp_path / "export/metric.onnx")
    assert_allclose(session.run(None, {"X": values.astype(np.float32)})[0], of_a_table.embed(NEW), atol=1e-4)
    with pytest.raises(InputError, match="exists already"):
        of_a_table.export(tmp_path / "export")
    with pytest.raises(InputError, match=r"shape \(5, 3\).*8 columns"):
        of_a_table.predict(values[:, :3])
    with pytest.raises(InputError, match="takes no --embeddings"):
        of_a_table.predict(embeddings=values)


def test_adapted_queries_search_the_users_own_index(of_embeddings, tmp_path):
    model, passages, queries = of_embeddings
    answers = model.predict(embeddings=queries, top_k=1)
    assert answers["item"].tolist() == list("01234")
    assert model.predict(queries[0], top_k=1)["prediction"][0] == answers["prediction"][0]
    assert_allclose(model.embed(embeddings=passages), passages, atol=1e-6)
    model.export(tmp_path)
    (adapted,) = onnxruntime.InferenceSession(tmp_path / "metric.onnx").run(["query_embedding"], {"X": queries})
    assert_allclose(adapted, model.embed(embeddings=queries, as_queries=True), atol=1e-5)
    assert [f"d{row}" for row in (adapted @ passages.T).argmax(axis=1)] == answers["prediction"].tolist()


def test_faulty_vectors_are_said(of_embeddings):
    model, _, queries = of_embeddings
    faulty = np.vstack([queries[0], np.full(16, np.nan), np.zeros(16)])
    notes = model.predict(embeddings=faulty, top_k=1)["note"].tolist()
    assert notes == ["", "its vector has a missing or infinite value", "its vector is all zeros"]
    with pytest.raises(InputError, match="1 cannot be embedded: its vector has a missing"):
        model.embed(embeddings=faulty)
    for vectors, message in [
        (queries[:, :9], "vectors of 9 numbers; the model's have 16"),
        (queries[None], "a row for each item"),
        ([[1, 2], [3]], "rows of one length"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(embeddings=vectors)
    with pytest.raises(InputError, match="2 items, but the array has 5 rows"):
        model.predict(pd.DataFrame({"id": ["a", "b"]}), embeddings=queries)


def test_strings_are_texts_unless_they_look_like_paths(tmp_path):
    table = documents()
    model = pipelines.load(run_on("text_retrieval", split_at(table, 96), tmp_path).model)
    texts = [table["text"][0] * 9, table["text"][1]]
    assert model.predict(texts, top_k=1)["item"].tolist() == ["0", "1"]
    assert model.predict(texts[1], top_k=1)["prediction"][0] == table["id"][1]
    for mistyped in ("new/documnets", "my new documents.csv"):
        with pytest.raises(InputError, match="does not exist"):
            model.predict(mistyped)
    with pytest.raises(InputError, match="no column named text"):
        model.predict(pd.DataFrame({"words": texts}))
    with pytest.raises(InputError, match="no ONNX form"):
        model.export(tmp_path / "export")
    assert not (tmp_path / "export").exists()
