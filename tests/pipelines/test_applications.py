"""What every application of text, tables and traces promises."""

import shutil

import numpy as np
import pandas as pd
import pytest

import pipelines
from pipelines import InputError
from pipelines.reporting.verdict import judge
from tests.datasets import MAKERS, run_on, write

CHANCE = {
    "ranking": 0.37,  # a random ranking's average precision is a little above the class's share
    "microarray_classification": 1 / 2,
    "text_retrieval": 0.28,
    "program_debugging": 1 / 5,
    "domain_adaptation": 1 / 4,
}
each = pytest.mark.parametrize("application", MAKERS)


def label_of(table):
    return "label" if "label" in table else "target"


def right_share(application, answers, table):
    best = answers[answers["rank"] == 1]
    if application == "kernel_regression":
        return np.mean(np.abs(best["prediction"].to_numpy(float) - table["target"]) < 0.3)
    return np.mean(best["label" if "label" in best else "prediction"].to_numpy() == table["label"])


@each
def test_a_run_leaves_figures_and_a_model_that_moves_answers_and_grows(application, tmp_path):
    result = run_on(application, MAKERS[application](), tmp_path / "run")
    metrics, measure = result.metrics, result.metrics["measure"]
    learned, unlearned = (metrics["results"][metrics[side]][measure] for side in ("method", "baseline"))
    assert metrics["gain"]["mean"] == pytest.approx((learned - unlearned) * (1 if metrics["higher_is_better"] else -1))
    assert metrics["gain"]["ci95"][0] <= metrics["gain"]["mean"] <= metrics["gain"]["ci95"][1]
    assert judge(metrics).first_sentence in result.report.read_text(encoding="utf-8")
    if application in ("kernel_regression", "ranking", "text_retrieval"):  # elsewhere a baseline is near 1
        assert judge(metrics).kind == "helped"

    shutil.move(result.model, tmp_path / "moved")
    shutil.rmtree(tmp_path / "run")
    model, new = pipelines.load(tmp_path / "moved"), MAKERS[application](20, seed=1)
    items = write(new.drop(columns=label_of(new)).iloc[:, ::-1].assign(extra="x"), tmp_path / "new.csv")
    answers = model.predict(items)
    assert [*answers.columns[:4], answers.columns[-1]] == ["item", "rank", "prediction", "score", "note"]
    assert answers["item"].unique().tolist() == new["id" if "id" in new else "sample"].tolist()
    assert answers.groupby("item")["score"].diff().fillna(0).le(0).all()
    assert right_share(application, answers, new) >= 0.85

    changed = new.assign(**{label_of(new): "novel" if "label" in new else 50.0})
    model.add(write(changed, tmp_path / "more.csv")).save(tmp_path / "grown")
    grown = pipelines.load(tmp_path / "grown").predict(items, top_k=10)
    pd.testing.assert_frame_equal(grown, model.predict(items, top_k=10))
    assert grown["prediction"].min() > 2 if "target" in new else "novel" in set(grown.get("label", grown["prediction"]))


@each
def test_shuffled_labels_score_at_chance(application, tmp_path):
    table = MAKERS[application](120)
    table[label_of(table)] = np.random.default_rng(0).permutation(table[label_of(table)])
    metrics = run_on(application, table, tmp_path).metrics
    for figures in metrics["results"].values():
        assert figures["R2"] < 0.05 if "R2" in figures else figures[metrics["measure"]] < CHANCE[application] + 0.1
    assert metrics.get("permutation_test", {"p_value": 1})["p_value"] > 0.05


@each
def test_test_labels_change_no_choice(application, tmp_path):
    table = MAKERS[application](60).assign(split=["train"] * 44 + ["test"] * 16)
    honest = run_on(application, table, tmp_path).metrics
    table.loc[44:, label_of(table)] = np.roll(table.loc[44:, label_of(table)], 1)
    blind = run_on(application, table, tmp_path).metrics
    for key in ("validation", "parameters", "setups", "method", "baseline", "deployed"):
        assert blind[key] == honest[key]
    assert blind["results"] != honest["results"]


@each
def test_own_embeddings_stand_in_for_the_features(application, tmp_path):
    table, random = MAKERS[application](60), np.random.default_rng(0)
    ids, labels = table["id" if "id" in table else "sample"].tolist(), table[label_of(table)]
    vectors = np.column_stack([labels] * 3) if "target" in table else pd.get_dummies(labels).to_numpy(float)
    if application == "domain_adaptation":
        ids, vectors = ids + [f"r7-{row}" for row in range(80)], np.vstack([vectors, np.eye(4)[np.arange(80) % 4]])
    np.savez(tmp_path / "vectors.npz", ids=ids, vectors=vectors + 0.01 * random.normal(size=vectors.shape))
    result = run_on(application, table, tmp_path, embeddings=tmp_path / "vectors.npz")
    model, items = pipelines.load(result.model), next(tmp_path.glob("data.*"))
    assert right_share(application, model.predict(items, embeddings=tmp_path / "vectors.npz"), table) == 1
    with pytest.raises(InputError, match="--embeddings"):
        model.predict(items)


@each
def test_bad_labels_are_named(application, tmp_path):
    table = MAKERS[application]()
    with pytest.raises(
        InputError, match=r"data\..*--label-column.*columns are: .*outcome|--label-column.*sample, outcome"
    ):
        run_on(application, table.rename(columns={label_of(table): "outcome"}), tmp_path)
    with pytest.raises(InputError, match=r"only one class|never varies|at least two of the source's"):
        run_on(application, table.assign(**{label_of(table): 1}), tmp_path)
    with pytest.raises(InputError, match=r"too few|too small"):
        run_on(application, table[:6], tmp_path)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("application", CHANCE)
def test_a_lone_class_and_an_unlabelled_row_are_said(application, tmp_path):
    table = MAKERS[application](48)
    table.loc[3, "label"], table.loc[5, "label"] = "loner", ""
    result = run_on(application, table, tmp_path)
    counts = result.metrics["counts"]
    assert counts["skipped"] + counts.get("unlabelled", 0) == 1
    assert any("loner" in note for note in result.metrics["notes"])


@each
def test_another_method_is_a_flag_away(application, tmp_path):
    metrics = run_on(application, MAKERS[application](48), tmp_path, method="rca", params={}).metrics
    assert metrics["method"] == "RCA"
