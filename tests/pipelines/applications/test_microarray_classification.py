import pipelines
from tests.datasets import expression, run_on


def test_the_planted_genes_are_found_and_new_samples_may_lie_in_columns(tmp_path):
    result = run_on("microarray_classification", expression(), tmp_path, method="itml")
    assert result.metrics["permutation_test"]["p_value"] == 1 / 20
    assert all(f">G{gene}<" in result.report.read_text(encoding="utf-8") for gene in range(200, 206))
    new = expression(6, seed=1)
    new.drop(columns="label").set_index("sample").T[::-1].to_csv(tmp_path / "new.csv")
    assert pipelines.load(result.model).predict(tmp_path / "new.csv")["prediction"].tolist() == new["label"].tolist()
