import numpy as np
import pytest

import pipelines
from tests.datasets import classified, measured, run_on


def test_intervals_cover_new_rows_for_each_target(tmp_path):
    def with_second(table):
        return table.assign(second=100 * table["f3"] + np.random.default_rng(0).normal(size=len(table)) * 30)

    flags = {"label_column": "target,second", "coverage": 0.8, "params": {"alpha": 1}}
    result = run_on("kernel_regression", with_second(measured(400)), tmp_path, **flags)
    assert result.metrics["results"]["MLKR"]["coverage"] == pytest.approx(0.8, abs=0.06)
    new = with_second(measured(500, seed=1))
    answers = pipelines.load(result.model).predict(new)
    assert list(answers.columns[4:]) == ["target", "lower", "upper", "note"]
    assert answers["score"].isna().all()
    for name, own in answers.groupby("target"):
        assert new[name].between(own["lower"].to_numpy(), own["upper"].to_numpy()).mean() == pytest.approx(
            0.8, abs=0.09
        )


def test_the_mean_scores_the_targets_deviation(tmp_path):
    table = measured(60).assign(split=["train"] * 40 + ["test"] * 20)
    errors = table["target"][40:] - table["target"][:40].mean()
    figures = run_on("kernel_regression", table, tmp_path).metrics["results"]["Mean"]
    assert (figures["RMSE"], figures["MAE"]) == pytest.approx((np.sqrt((errors**2).mean()), errors.abs().mean()))


@pytest.mark.parametrize("loss", ["auc", "precision", "mrr", "ndcg"])
def test_each_loss_reaches_mlr(loss, tmp_path):
    result = run_on("ranking", classified(45), tmp_path, loss=loss.upper(), method="mlr")
    assert result.metrics["parameters"]["MLR"]["loss"] == loss
    assert result.metrics["results"]["MLR"]["MAP"] > result.metrics["results"]["Euclidean"]["MAP"]
    assert "working set" in result.report.read_text(encoding="utf-8")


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
