import pipelines
from pipelines.model import nearest
from tests.datasets import classified, run_on, split_at


def test_judgements_in_place_of_labels(tmp_path):
    pairs = [(query, item) for query in range(30) for item in range(query % 3, 90, 3) if item >= 25 and item != query]
    (tmp_path / "r.csv").write_text(
        "query,item,relevance\n" + "".join(f"r0-{q},r0-{i},{1 + i % 2}\n" for q, i in pairs)
    )
    result = run_on("ranking", classified().drop(columns="label"), tmp_path, qrels=tmp_path / "r.csv")
    assert result.metrics["counts"]["tested"] == 30
    assert all(
        result.metrics["results"][name]["MAP"] > result.metrics["results"]["Euclidean"]["MAP"] + 0.2
        for name in ("MLR", "LMNN", "ITML")
    )
    found = pipelines.load(result.model).predict(classified(1, seed=1))["prediction"]
    assert {int(name[3:]) % 3 for name in found} == {0}


def test_the_report_says_when_a_gallery_is_large(monkeypatch, tmp_path):
    monkeypatch.setattr("pipelines.reporting.sections.LARGE_GALLERY", 40)
    monkeypatch.setattr(nearest, "LARGE_GALLERY", 40)
    assert "approximate index" in run_on(
        "ranking", classified(48), tmp_path, method="itml", params={}
    ).report.read_text(encoding="utf-8")


def test_methods_without_an_embedding_and_kernelized_ones_are_a_flag_away(tmp_path):
    params = {"Kernelized": {"estimator": "nca"}}
    result = run_on(
        "ranking", split_at(classified(48), 36), tmp_path, method="MultiMetricLMNN,oasis,Kernelized", params=params
    )
    assert {"MultiMetricLMNN", "OASIS", "Kernelized"} <= set(result.metrics["results"])
    result, new = (
        run_on("ranking", split_at(classified(48), 36), tmp_path, method="MultiMetricLMNN", params={}),
        classified(9, seed=1),
    )
    model = pipelines.load(result.model)
    assert model.method == "MultiMetricLMNN"
    assert model.predict(new, top_k=1)["label"].tolist() == new["label"].tolist()
