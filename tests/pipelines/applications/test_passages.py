"""Searching long documents, with no labels, with judgements, and with classes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pipelines
from pipelines import InputError
from pipelines.encoders.text.sentences import SentenceEncoder, Text, encoder_recipe
from pipelines.text_retrieval import Search
from tests.datasets import documents
from tests.documents import write_pdf, write_scan
from tests.encoders import save_tiny_encoder

FILLER = " ".join(documents(60)["text"]).split()


def needle(number):
    return f"needle{chr(97 + number)}q"


def long_text(number, n_words=600, place=500):
    words = np.random.default_rng(number).choice(FILLER, n_words).tolist()
    return " ".join([*words[:place], needle(number), *words[place:]])


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(params=["classic", "encoder"])
def run(request, encoder, tmp_path):
    flags = {"features": "classic"} if request.param == "classic" else {"backbone": encoder}
    (tmp_path / "docs").mkdir()
    return lambda **own: pipelines.run(
        "text_retrieval", **{"data": tmp_path / "docs", "out": tmp_path / "out"} | flags | own
    )


def write_texts(folder, count):
    for number in range(count):
        (folder / f"d{number}.txt").write_text(long_text(number))


def test_a_folder_without_labels_is_searched_by_passage(run, tmp_path, capsys):
    folder = tmp_path / "docs"
    write_texts(folder, 3)
    (folder / "manuals").mkdir()
    write_pdf(folder / "manuals/a.pdf", [long_text(7, 9, 0), "", f"{FILLER[0]} {needle(8)}"])
    write_scan(folder / "scan.pdf")
    (folder / "budget.csv").write_text("year,sum\n2024,3\n")
    result = run()
    assert [entry["item"] for entry in result.metrics["skipped"]] == ["scan.pdf"]
    assert any("manuals/a.pdf" in line and "scans" in line for line in result.metrics["cautions"])
    model = pipelines.load(result.model)

    found = model.search(needle(1)).iloc[0]
    assert (found["item"], found["text"]) == ("d1.txt", (folder / "d1.txt").read_text()[found["start"] : found["end"]])
    assert needle(1) in found["text"] and pd.isna(found["page"])
    assert model.search(needle(8))[["item", "page"]].iloc[0].tolist() == ["manuals/a.pdf", 3]
    assert set(model.search(FILLER[0], where={"folder": "manuals"})["item"]) == {"manuals/a.pdf"}
    answers = model.predict(query=needle(2))
    assert answers["prediction"][0] == "d2.txt" and answers["prediction"].is_unique
    alike = model.search(like="d0.txt")["item"]
    assert alike.is_unique and "d0.txt" not in set(alike)
    Search(model=result.model, query=needle(8), top_k="1").run()
    assert "manuals/a.pdf, page 3" in capsys.readouterr().out


def test_changed_deleted_added_and_removed_documents(run, tmp_path):
    folder = tmp_path / "docs"
    write_texts(folder, 3)
    run()
    (folder / "d0.txt").unlink()
    (folder / "d1.txt").write_text(long_text(5))
    model = pipelines.load(run().model)

    def holders(number):
        found = model.search(needle(number), top_k=99)
        return set(found["item"][[needle(number) in text for text in found["text"]]])

    assert [holders(number) for number in (0, 1, 5)] == [set(), set(), {"d1.txt"}]
    model.add(pd.DataFrame({"id": ["new"], "text": [long_text(6)]})).remove("d2.txt").save(tmp_path / "grown")
    model = pipelines.load(tmp_path / "grown")
    assert [holders(number) for number in (6, 2)] == [{"new"}, set()]


@pytest.mark.parametrize("column", ["text", "file"])
def test_a_lists_other_columns_narrow_a_search(run, tmp_path, column):
    if column == "file":
        write_texts(tmp_path / "docs", 4)
    cells = [long_text(n) if column == "text" else f"d{n}.txt" for n in range(4)]
    table = pd.DataFrame({"id": [f"d{n}.txt" for n in range(4)], column: cells, "year": [2023, 2024] * 2})
    table.to_csv(tmp_path / "docs/list.csv", index=False)
    found = pipelines.load(run().model).search(FILLER[0], where={"year": 2024}, top_k=99)
    assert set(found["item"]) == {"d1.txt", "d3.txt"}


def write_judgements(path, count, **columns):
    rows = {
        "query": [f"{needle(n)} {needle(n)}" for n in range(count)],
        "document": [f"d{n}.txt" for n in range(count)],
    }
    pd.DataFrame(rows | columns).to_csv(path, index=False)
    return path


def test_a_judged_span_counts_only_where_a_passage_overlaps_it(run, tmp_path):
    write_texts(tmp_path / "docs", 12)
    places = np.array([long_text(number).index(needle(number)) for number in range(12)])
    right = run(qrels=write_judgements(tmp_path / "right.csv", 12, start=places, end=places + 5))
    assert right.metrics["results"]["BM25"]["recall@1"] == 1
    assert "the document that answers them" in right.metrics["split"][0]
    wrong = run(qrels=write_judgements(tmp_path / "wrong.csv", 12, spans=["[[0, 5]]"] * 12))
    assert wrong.metrics["results"]["BM25"]["recall@1"] == 0
    with pytest.raises(InputError, match=r"row 2.*beyond"):
        run(qrels=write_judgements(tmp_path / "far.csv", 12, start=[10**6] * 12, end=[10**7] * 12))
    with pytest.raises(InputError, match=r"row 2.*later end"):
        run(qrels=write_judgements(tmp_path / "bad.csv", 12, start=[9] * 12, end=[3] * 12))


def test_a_judged_document_ranks_by_its_best_passage(run, tmp_path):
    write_texts(tmp_path / "docs", 12)
    result = run(qrels=write_judgements(tmp_path / "all.csv", 12))
    assert result.metrics["results"]["BM25"]["MAP"] == 1
    assert needle(3) in pipelines.load(result.model).search(needle(3))["text"][0]
    assert run(qrels=write_judgements(tmp_path / "few.csv", 3)).metrics["results"] == {}


def test_a_model_without_labels_is_scored_on_judgements(run, tmp_path):
    write_texts(tmp_path / "docs", 12)
    model = pipelines.load(run().model)
    queries = pd.DataFrame({"id": [f"q{n}" for n in range(12)], "text": list(map(needle, range(12)))})
    (tmp_path / "qrels.txt").write_text("".join(f"q{n} 0 d{n}.txt 1\n" for n in range(12)))
    assert model.score(queries, qrels=tmp_path / "qrels.txt")["results"]["MAP"] == 1


def test_long_documents_in_classes_are_quoted_too(tmp_path):
    for number, (_, row) in enumerate(documents(24).iterrows()):
        (tmp_path / "docs" / row["label"]).mkdir(parents=True, exist_ok=True)
        (tmp_path / "docs" / row["label"] / f"d{number}.txt").write_text(f"{row['text']} " * 30 + needle(number))
    result = pipelines.run("text_retrieval", data=tmp_path / "docs", out=tmp_path / "out")
    assert result.metrics["method"] == "KernelITML"
    found = pipelines.load(result.model).search(needle(5)).iloc[0]
    assert found["item"].endswith("d5.txt") and found["text"].endswith(needle(5)) and found["start"] > 0


def test_a_text_beyond_the_encoders_length_is_the_mean_of_its_pieces(encoder):
    halves = [" ".join([word] * 30) for word in sorted(set(FILLER), key=len)[:2]]
    whole = SentenceEncoder(encoder_recipe(str(encoder)) | {"long": "pieces"})
    pieces = list(whole._pieces(Text(" ".join(halves), False)))
    assert len(pieces) == 2 and "".join(piece.words for piece in pieces) == " ".join(halves)
    features = whole.encode([Text(" ".join(halves), False), *pieces])
    assert_allclose(features.vectors[0], features.vectors[1:].mean(axis=0), atol=1e-6)
    assert not features.notes


def test_several_labels_narrow_a_search(run, tmp_path):
    labels = ["billing;login", "login", "post", '{"choices": ["post", "billing"]}']
    table = pd.DataFrame({"id": list("abcd"), "text": map(long_text, range(4)), "label": labels})
    table.to_csv(tmp_path / "docs/list.csv", index=False)
    model = pipelines.load(run().model)
    assert sorted(model.tags) == ["billing", "login", "post"]
    assert set(model.search(FILLER[0], where={"label": "billing"}, top_k=99)["item"]) == {"a", "d"}
    assert model.predict(query=needle(0))["label"][0] == "billing; login"
