"""Free text, dates and categories with many values, as a table's features."""

import numpy as np
import pandas as pd
import pytest

import pipelines
from pipelines.io.times import date_seconds, order_of_dates

NOISE = [f"word{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(400)]
DAYS = pd.date_range("2022-01-01", periods=700)


def rows(count, telling, seed=0):
    """The label follows from the column `telling` alone, or from none."""
    random = np.random.default_rng(seed)
    is_bad, products, days = (
        random.random(count) < 0.4,
        random.integers(100, size=count),
        DAYS[random.integers(700, size=count)],
    )
    comments = [" ".join([*random.choice(NOISE, 7), "not good" if bad else "good not"]) for bad in is_bad]
    labels = {"comment": is_bad, "product": products % 2 == 0, "bought": days.dayofweek >= 5}.get(
        telling, random.random(count) < 0.5
    )
    table = {"comment": comments, "product": [f"P{one}" for one in products], "bought": days.strftime("%d/%m/%Y")}
    return pd.DataFrame(table | {"age": random.integers(18, 80, count), "label": np.where(labels, "yes", "no")})


def run(table, tmp_path, application="table_classification", **flags):
    table.assign(split=np.where(np.arange(len(table)) % 3, "train", "test")).to_csv(tmp_path / "rows.csv", index=False)
    return pipelines.run(application, data=tmp_path / "rows.csv", out=tmp_path / "out", **flags)


@pytest.mark.parametrize("telling", ["comment", "product", "bought"])
def test_each_kind_of_column_is_learned_from_and_named(telling, tmp_path):
    result = run(rows(900, telling), tmp_path, method="LDA")
    assert min(result.metrics["results"][name]["AUC"] for name in ("LDA", "Boosted trees")) > 0.95
    model, new = pipelines.load(result.model), rows(40, telling, 1)
    answers = model.predict(new.drop(columns="label"), top_k=1)
    assert (answers["prediction"] == new["label"]).mean() > 0.9
    assert answers["similar_in"].str.split(";").str[0].str.contains(telling).mean() > 0.8
    assert model.add(new).search(like=new[:1].drop(columns="label"), top_k=1)["score"][0] == pytest.approx(0, abs=1e-4)


def test_scores_that_see_the_label_teach_nothing_about_noise(tmp_path):
    result = run(rows(900, None), tmp_path, method="LDA")
    assert all(abs(figures["AUC"] - 0.5) < 0.09 for figures in result.metrics["results"].values())
    assert all(score < 0.6 for score in result.metrics["validation"].values())
    assert result.metrics["counts"]["suspects"] < 5


def test_a_training_rows_score_is_not_its_own_label(tmp_path):
    from pipelines.training.reading import read_examples
    from pipelines.workflow.registry import find_application

    rows(400, None).to_csv(tmp_path / "rows.csv", index=False)
    plan = find_application("table_classification").with_flags(data=tmp_path / "rows.csv")
    examples = read_examples(plan)
    X = plan.medium.encoder(examples.recipe).fit_and_apply_head(examples.everything, {})[1]
    assert max(abs(np.corrcoef(column, examples.codes)[0, 1]) for column in X.T if column.std()) < 0.2


def test_regression_and_clustering_read_text_too(tmp_path):
    table = rows(300, "comment")
    targets = table.assign(target=(table["label"] == "yes") * 10.0 + table["age"] / 50).drop(columns="label")
    result = run(targets, tmp_path, "kernel_regression", method="MLKR")
    assert result.metrics["results"]["MLKR"]["R2"] > 0.9
    model = pipelines.load(run(table[:90], tmp_path, "clustering", method="MMC").model)
    assert model.predict(table[90:93].drop(columns="label"))["prediction"].notna().all()


def test_a_new_rows_gaps_and_odd_dates_get_an_answer_and_a_note(tmp_path):
    model = pipelines.load(run(rows(150, "comment"), tmp_path, method="LDA").model)
    new = pd.DataFrame(
        {"comment": ["", "not good"], "product": "P1", "bought": ["2031-05-06", "12/31/2022"], "age": 30}
    )
    answers = model.predict(new, top_k=1)
    assert answers["prediction"].notna().all()
    assert ["is not a date" in note for note in answers["note"]] == [False, True]


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT00:00:00+02:00"]
)
def test_dates_are_read_in_any_form(form):
    texts = list(DAYS[::9].strftime(form))
    found = date_seconds(texts, day_first=order_of_dates(texts))
    assert list(pd.to_datetime(found, unit="s")) == list(DAYS[::9])


@pytest.mark.parametrize(
    "texts", [["1.2.30", "2.14.99", "3.40.10"], ["2024-25", "2023-24"], ["10-20", "20-30"], ["low", "high"]]
)
def test_versions_seasons_and_ranges_are_no_dates(texts):
    assert order_of_dates(texts) is None
