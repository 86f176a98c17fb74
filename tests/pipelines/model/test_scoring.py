"""Saved models on new labelled items."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, balanced_accuracy_score

import pipelines
from pipelines import InputError, PipelineError
from pipelines.ranking import Score
from tests import datasets
from tests.datasets import classified, measured, run_on, split_at, write
from tests.examples import write_example
from tests.media import copy_people


def first_answers(model, table):
    return model.predict(table, top_k=1).set_index("item")


@pytest.fixture(scope="module")
def regressors(tmp_path_factory):
    """One that learned, and one of shuffled targets."""
    folder, table = tmp_path_factory.mktemp("regressors"), split_at(measured(100), 75)
    shuffled = split_at(measured(100, 5), 75).assign(target=table["target"])
    runs = [run_on("kernel_regression", one, folder / str(n)) for n, one in enumerate((table, shuffled))]
    return [run.model for run in runs]


def test_the_figures_are_those_of_the_models_own_predictions(regressors):
    good, bad = map(pipelines.load, regressors)
    new = measured(80, 1)
    errors = [np.sqrt(np.mean((one.predict(new)["prediction"] - new["target"]) ** 2)) for one in (good, bad)]
    scores = good.score(new, against=bad)
    assert [scores["results"]["RMSE"], scores["against"]["RMSE"]] == pytest.approx(errors)
    assert scores["gain"]["mean"] == pytest.approx(errors[1] - errors[0])
    assert 0 < scores["gain"]["ci95"][0] < scores["gain"]["mean"] < scores["gain"]["ci95"][1]
    assert [one.score(new, against=good)["verdict"] for one in (good, bad)] == ["unclear", "worse"]


def test_rows_that_either_model_has_seen_are_left_out_under_any_id(regressors, tmp_path):
    good, bad = map(pipelines.load, regressors)
    new = measured(30, 1)
    mixed = pd.concat([measured(100).head(7), measured(100, 5).head(4), new]).assign(
        id=list(map("x{}".format, range(41)))
    )
    assert good.score(mixed)["counts"] == {"scored": 34, "groups": 34, "trained_on": 7, "skipped": 0}
    assert good.score(mixed, against=bad)["results"] == good.score(new)["results"]
    assert good.score(new.assign(id=measured(30)["id"]))["counts"]["trained_on"] == 0
    good.add(write(new.head(5), tmp_path / "more.csv")).save(tmp_path / "grown")
    assert pipelines.load(tmp_path / "grown").score(mixed)["counts"]["trained_on"] == 12
    with pytest.raises(InputError, match="nothing new to score"):
        good.score(measured(100))

    bad._contents = replace(bad._contents, seen=None)  # as in format 1
    assert bad.score(mixed)["counts"]["trained_on"] == 4


def test_copies_and_groups_do_not_narrow_the_interval(regressors):
    model, new = pipelines.load(regressors[0]), measured(40, 1)
    tripled = pd.concat([new] * 3).drop(columns="id")
    assert np.diff(model.score(tripled)["ci95"]) == pytest.approx(np.diff(model.score(new)["ci95"]), rel=0.1)
    assert model.score(new.assign(shop=np.arange(40) % 5), group_column="shop")["counts"]["groups"] == 5
    assert model.score(new, group_pattern=r"\d$")["counts"]["groups"] == 10


def test_the_task_gates_and_is_complete_until_its_files_change(regressors, tmp_path):
    (good, bad), data = regressors, write(measured(80, 1), tmp_path / "new.csv")
    failing = Score(model=bad, data=data, against=good, json=tmp_path / "score.json")
    with pytest.raises(PipelineError, match="clearly worse"):
        failing.run()
    assert json.loads((tmp_path / "score.json").read_text())["verdict"] == "worse"
    assert not failing.complete()
    with pytest.raises(PipelineError, match="not clearly better"):
        Score(model=good, data=data, against=good, require="better").run()
    with pytest.raises(InputError, match="would be lost"):
        Score(model=good, data=data, json=data).run()
    (passing := Score(model=good, data=data, against=bad, require="better")).run()
    assert passing.complete()
    write(measured(80, 2), data)
    assert not passing.complete()


def test_a_class_that_the_model_lacks_counts_against_it(tmp_path):
    model = pipelines.load(run_on("table_classification", split_at(classified(60), 45), tmp_path).model)
    new = classified(40, seed=1)
    new.loc[:9, "label"] = "another"
    expected = balanced_accuracy_score(new["label"], first_answers(model, new)["decision"])
    scores = model.score(new.assign(label=new["label"].str.upper()))
    assert scores["results"]["balanced_accuracy"] == pytest.approx(expected)
    assert scores["notes"] == ["10 items are of classes that the model lacks, and count as wrong."]


def test_clusters_are_scored_by_the_adjusted_rand_index(tmp_path):
    data, new = write(split_at(classified(60), 40), tmp_path / "data.csv"), classified(30, seed=1, n_classes=4)
    model = pipelines.load(pipelines.run("clustering", data=data, out=tmp_path / "out", method="rca").model)
    expected = adjusted_rand_score(new["label"], first_answers(model, new)["prediction"])
    assert model.score(new)["results"]["ARI"] == pytest.approx(expected)


def test_judged_queries_are_scored_by_their_qrels(tmp_path, regressors):
    data = datasets.write_judged(tmp_path / "data")
    model = pipelines.load(pipelines.run("text_retrieval", data=data, out=tmp_path / "out", method="itml").model)
    queries = pd.DataFrame(
        {"id": ["old", "a", "b", "c"], "text": ["topic0x0 theme0x0", *(f"unique0x{n}" for n in (3, 4, 5))]}
    )
    (qrels := tmp_path / "qrels.txt").write_text("old 0 d0-0 1\na 0 d0-3 1\nb 0 d0-4 1\nc 0 gone 1\n")
    scores = model.score(queries, qrels=qrels)
    assert (scores["results"]["MAP"], scores["counts"]["trained_on"]) == (pytest.approx(2 / 3), 1)
    with pytest.raises(InputError, match="--qrels"):
        model.score(queries)
    with pytest.raises(InputError, match="cannot be scored against a kernel_regression model"):
        model.score(queries, against=pipelines.load(regressors[0]))


@pytest.mark.slow
@pytest.mark.parametrize("application", datasets.MAKERS)
def test_new_records_are_scored_by_the_runs_measure(application, tmp_path):
    make = datasets.MAKERS[application]
    run = run_on(application, split_at(make(60), 44), tmp_path, features="classic")
    new = pd.concat([make(60).head(6), make(40, seed=1)])
    if "sample" in new:
        new["sample"] = [f"new{row}" for row in range(46)]
    scores = pipelines.load(run.model).score(write(new, tmp_path / "new.csv"))
    measure = run.metrics["measure"]
    assert (scores["measure"], scores["counts"]["scored"], scores["counts"]["trained_on"]) == (measure, 40, 6)
    assert scores["results"][measure] == pytest.approx(
        run.metrics["results"][run.metrics["deployed"]][measure], abs=0.25
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "application",
    [
        "photo_tagging",
        "face_verification",
        "music_similarity",
        "activity_recognition",
        "image_retrieval",
        "pose_estimation",
    ],
)
def test_files_that_a_run_passed_over_are_new_to_its_model(application, tmp_path):
    flags, _ = write_example(application, tmp_path)
    files = [path for path in sorted(flags["data"].rglob("*.*")) if path.suffix != ".csv" or path.stem[0] == "r"]
    hidden = {"activity_recognition": files[:1], "face_verification": files[:6]}.get(application, files[::4])
    if application == "face_verification":
        copy_people(flags["data"], [8], (1, 2, 3))
        files += flags["data"].glob("s8/*")
    for path in hidden:
        path.rename(tmp_path / f"{files.index(path)}.away")
    run = pipelines.run(application, out=tmp_path / "out", **flags)
    for path in hidden:
        (tmp_path / f"{files.index(path)}.away").rename(path)
    model = pipelines.load(run.model)
    scores = model.score(flags["data"], against=model)
    n_items = {"activity_recognition": 4}.get(application, 1)
    assert (scores["measure"], scores["verdict"]) == (run.metrics["measure"], "unclear")
    assert scores["counts"]["scored"] == n_items * len(hidden)
    assert scores["counts"]["trained_on"] == n_items * (len(files) - len(hidden))
