import ir_measures
import luigi

import pipelines
from pipelines.text_retrieval import Predict
from tests.datasets import documents, run_on, split_at, write, write_judged


def test_a_document_is_found_by_its_own_rare_words(tmp_path):
    table = documents()
    result = run_on("text_retrieval", split_at(table, 96), tmp_path)
    assert result.metrics["deployed"] == "KernelITML"
    for method in ("KernelITML", "TF-IDF cosine", "BM25", "LSA"):
        assert 0 < result.metrics["results"][method]["unseen_class_MAP"] <= 1
    model = pipelines.load(result.model)
    for row in range(0, 120, 7):
        for query in (f"unique0x{row}", f"{table['text'][row].split()[0]} unique0x{row}"):
            assert model.predict(query=query)["prediction"][0] == table["id"][row]
    assert set(model.predict(query="topic2x1 topic2x5")["label"]) == {"class 2"}
    assert "shares nothing" in model.predict(query="zebra")["note"][0]
    model.add(write(table[:1].assign(id="new", text="a zebra topic0x1"), tmp_path / "more.csv"))
    assert model.predict(query="zebras")["prediction"][0] == "new"


def test_judged_queries_teach_and_a_trec_run_is_written(tmp_path):
    judged = write_judged(tmp_path / "data")
    with (judged / "qrels.txt").open("a") as file:
        file.write("q0 0 gone 1\n")
    result = pipelines.run("text_retrieval", data=judged, out=tmp_path / "out", params={"gamma": 0.3})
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
