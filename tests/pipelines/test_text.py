import ir_measures
import luigi
import numpy as np
import pytest
from scipy import sparse

import pipelines
from pipelines import InputError
from pipelines.io.sources import Sources
from pipelines.media.text.reading import DocumentReader
from pipelines.media.text.terms import analyser
from pipelines.study.retrieval import _precisions
from pipelines.study.space import Space
from pipelines.text_retrieval import Predict
from pipelines.text_retrieval._searcher import Searcher
from tests.datasets import documents, run_on, write


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("The CATS were running_fast", ["cat", "run", "fast"]),
        ("Привет, мир", ["привет", "мир"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("GPU加速器", ["gpu", "加速", "速器", "加", "速", "器"]),
        ("cafe\u0301 ﬁsh", ["café", "fish"]),
    ],
)
def test_words_in_any_script(text, terms):
    assert list(analyser("english")(text)) == terms


def test_bm25_by_hand():
    searcher = Searcher("BM25", None, Space()).over(sparse.csr_array([[2.0, 0, 1], [1, 5, 0], [0, 0, 3]]), np.arange(3))
    first, second = (count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length / 4)) for count, length in ((2, 3), (1, 6)))
    assert searcher.similarities(sparse.csr_array([[1.0, 0, 0]]))[0] == pytest.approx([1, second / first, 0])


def test_interpolated_precision_by_hand():
    assert _precisions(np.array([[False, True, True, False, False, True]]))[0] == pytest.approx([2 / 3] * 7 + [0.5] * 4)


def test_a_document_is_found_by_its_own_rare_words(tmp_path):
    table = documents()
    result = run_on("text_retrieval", table, tmp_path)
    assert result.metrics["deployed"] == "KernelITML"
    assert all(0 < figures["unseen_class_MAP"] <= 1 for figures in result.metrics["results"].values())
    model = pipelines.load(result.model)
    for row in range(0, 120, 7):
        for query in (f"unique0x{row}", f"{table['text'][row].split()[0]} unique0x{row}"):
            assert model.predict(query=query)["prediction"][0] == table["id"][row]
    assert set(model.predict(query="topic2x1 topic2x5")["label"]) == {"class 2"}
    assert "shares nothing" in model.predict(query="zebra")["note"][0]
    model.add(write(table[:1].assign(id="new", text="a zebra topic0x1"), tmp_path / "more.csv"))
    assert model.predict(query="zebras")["prediction"][0] == "new"


def test_folders_by_class_list_what_they_cannot_use(tmp_path):
    for name, label, text in documents(8)[["id", "label", "text"]].itertuples(index=False):
        (tmp_path / label).mkdir(exist_ok=True)
        (tmp_path / label / f"{name}.txt").write_text(text, encoding="utf-16")
    (tmp_path / "class 0/blank.txt").write_text(" \n")
    (tmp_path / "class 0/scan.pdf").write_bytes(b"%PDF")
    (tmp_path / "loose.txt").write_text("some words")
    dataset = DocumentReader().read(tmp_path, Sources())
    assert [(item.id, item.label) for item in dataset.items[:2]] == [
        (f"class 0/d0-{row}.txt", "class 0") for row in (0, 4)
    ]
    assert dict(dataset.skipped) == {
        "class 0/blank.txt": "the document is empty",
        "class 0/scan.pdf": "it is not plain text",
        "loose.txt": "it has no label",
    }


@pytest.fixture
def judged(tmp_path):
    write(documents().drop(columns="label"), tmp_path / "data/documents.csv")
    (tmp_path / "data/queries.tsv").write_text("".join(f"q{n}\ttopic{n % 4}x{n // 4} theme0x{n}\n" for n in range(24)))
    (tmp_path / "data/qrels.txt").write_text(
        "".join(f"q{n} 0 d0-{row} 1\n" for n in range(24) for row in range(n % 4, 120, 4))
    )
    return tmp_path / "data"


def test_judged_queries_teach_and_a_trec_run_is_written(judged, tmp_path):
    with (judged / "qrels.txt").open("a") as file:
        file.write("q0 0 gone 1\n")
    result = pipelines.run("text_retrieval", data=judged, out=tmp_path / "out")
    assert result.metrics["skipped"] == [
        {"item": "qrels.txt, row 721", "reason": "it names the unknown document 'gone'"}
    ]
    assert (result.metrics["counts"]["tested"], result.metrics["deployed"]) == (24, "KernelITML")
    (tmp_path / "new.csv").write_text("id,text\nq1,topic1x7\n")
    flags = {"items": tmp_path / "new.csv", "csv": tmp_path / "a.csv", "trec_run": tmp_path / "run", "top_k": 30}
    assert luigi.build([Predict(model=result.model, **flags)], local_scheduler=True)
    qrels, run = (
        ir_measures.read_trec_qrels(str(judged / "qrels.txt")),
        ir_measures.read_trec_run(str(tmp_path / "run")),
    )
    assert max(found.value for found in ir_measures.iter_calc([ir_measures.P @ 10], qrels, run)) == 1


@pytest.mark.parametrize(
    ("qrels", "message"),
    [
        ("q0 0 x 1\nq0 0 y 1\nq0 0 d0-1 1\n", "2 judgements name unknown ids.*row 1.*'x'"),
        ("q0 0 d0-1 1\nq0 0 d0-2 high\n", "row 2: the relevance 'high' is not a number"),
        ("q0 0 d0-1 1\nq0 0\n", "row 2: a judgement is"),
        ("", "0 do not"),
    ],
)
def test_faulty_qrels_are_named(judged, qrels, message):
    (judged / "qrels.txt").write_text(qrels)
    with pytest.raises(InputError, match=message):
        DocumentReader().read(judged, Sources())
