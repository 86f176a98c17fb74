"""What the applications promise whose items, being texts, rows or traces, can come as one list."""

import html
import shutil

import numpy as np
import pandas as pd
import pytest

import pipelines
from pipelines import InputError
from pipelines.training.verdict import judge
from tests.datasets import MAKERS, label_of, run_on, split_at, write

each = pytest.mark.parametrize("application", MAKERS)


def right_share(application, answers, table):
    best = answers[answers["rank"] == 1]
    if application == "kernel_regression":
        return np.mean(np.abs(best["prediction"].to_numpy(float) - table["target"]) < 0.3)
    return np.mean(best["label" if "label" in best else "prediction"].to_numpy() == table["label"])


@each
def test_a_run_leaves_figures_and_a_model_that_moves_answers_and_grows(application, tmp_path):
    table = MAKERS[application]()
    if application in ("kernel_regression", "text_retrieval", "ranking"):  # the others are quick in five folds
        table = split_at(table, len(table) * 2 // 3)
    result = run_on(application, table, tmp_path / "run")
    metrics, measure = result.metrics, result.metrics["measure"]
    learned, unlearned = (metrics["results"][metrics[side]][measure] for side in ("method", "baseline"))
    assert metrics["gain"]["mean"] == pytest.approx((learned - unlearned) * (1 if metrics["higher_is_better"] else -1))
    assert metrics["gain"]["ci95"][0] <= metrics["gain"]["mean"] <= metrics["gain"]["ci95"][1]
    page = html.unescape(result.report.read_text(encoding="utf-8"))
    places = [page.index(sentence) for sentence in (*judge(metrics).opening, "Predict --model")]
    assert places == sorted(places)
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
    model.add(write(changed, tmp_path / "more.csv"), replace="sample" in new).save(tmp_path / "grown")
    grown = pipelines.load(tmp_path / "grown").predict(items, top_k=10)
    pd.testing.assert_frame_equal(grown, model.predict(items, top_k=10))
    assert grown["prediction"].min() > 2 if "target" in new else "novel" in set(grown.get("label", grown["prediction"]))


@each
def test_own_embeddings_stand_in_for_the_features(application, tmp_path):
    table, random = split_at(MAKERS[application](60), 44), np.random.default_rng(0)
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


@pytest.mark.parametrize("application", [name for name in MAKERS if name != "text_retrieval"])  # which needs none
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


@pytest.mark.parametrize("application", [name for name in MAKERS if name != "kernel_regression"])
def test_a_lone_class_and_an_unlabelled_row_are_said(application, tmp_path):
    table = split_at(MAKERS[application](48), 36)
    table.loc[[3, 5, 40], "label"] = ["loner", "", "tested loner"]
    metrics = run_on(application, table, tmp_path).metrics
    counts = metrics["counts"]
    assert counts["skipped"] + counts.get("unlabelled", 0) == 1
    assert any("loner" in note for note in metrics["notes"])
