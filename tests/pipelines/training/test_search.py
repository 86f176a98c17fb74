import gc
import threading
import warnings
import weakref
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import mlcore
from pipelines._progress import quietly
from pipelines.datasets.dataset import Dataset
from pipelines.training import trials
from pipelines.training.fitting import fitting, map_side_by_side
from pipelines.training.reading import read_examples
from pipelines.training.search import fit_fold
from pipelines.workflow.registry import find_application
from tests.datasets import MAKERS, label_of, noisy_vectors, split_at
from tests.photos import write_list
from tests.pipelines.problems.evaluating import evaluate_files, evaluate_table

each = pytest.mark.parametrize("application", MAKERS)


@each
def test_test_labels_change_no_choice(application, tmp_path):
    table = split_at(MAKERS[application](60), 44)
    honest = evaluate_table(application, table, tmp_path)
    table.loc[44:, label_of(table)] = np.roll(table.loc[44:, label_of(table)], 1)
    blind = evaluate_table(application, table, tmp_path)
    for key in ("validation", "parameters", "setups", "method", "baseline", "deployed"):
        assert blind[key] == honest[key]
    assert blind["results"] != honest["results"]


def test_test_photos_tags_change_no_choice(tmp_path):
    tags, flags = noisy_vectors(tmp_path / "photos", 160)
    sides = ["train"] * 120 + ["test"] * 40
    write_list(tmp_path / "photos/tags.csv", tags, split=sides)
    honest = evaluate_files("photo_tagging", **flags)
    write_list(tmp_path / "photos/tags.csv", tags | {name: ["secret"] for name in list(tags)[120:]}, split=sides)
    blind = evaluate_files("photo_tagging", **flags)
    for key in ("validation", "parameters", "method", "baseline", "deployed"):
        assert blind[key] == honest[key]
    assert honest["results"]["PRCA"]["recall@10"] > 0
    assert all(figures["recall@10"] == 0 for figures in blind["results"].values())


@each
def test_another_method_is_a_flag_away(application, tmp_path):
    table = split_at(MAKERS[application](48), 36)
    assert evaluate_table(application, table, tmp_path, method="rca", params={})["method"] == "RCA"


@each
def test_an_inner_fold_is_let_go_before_the_next_is_fitted(application, tmp_path, monkeypatch):
    alive, counts, try_one = weakref.WeakSet(), [], trials._try

    def counting(problem, experiment, index, sides, searched):
        alive.add(sides[0])
        counts.append(len(alive))
        try_one(problem, experiment, index, sides, searched)

    monkeypatch.setattr(trials, "FEW_ITEMS", 0)
    monkeypatch.setattr(trials, "_try", counting)
    gc.disable()  # the command line collects seldom
    try:
        evaluate_table(application, split_at(MAKERS[application](48), 36), tmp_path, method="rca", params={})
    finally:
        gc.enable()
    assert set(counts) == {1}


def test_fits_side_by_side_choose_as_fits_in_turn_do(tmp_path, monkeypatch):
    tags, flags = noisy_vectors(tmp_path / "photos", 120)
    write_list(tmp_path / "photos/tags.csv", tags, split=["train"] * 90 + ["test"] * 30)
    del flags["method"]  # a method that is named is fitted in turn
    with threadpool_limits(2):
        side_by_side = evaluate_files("photo_tagging", **flags)
    monkeypatch.setattr(trials, "FEW_ITEMS", 0)
    in_turn = evaluate_files("photo_tagging", **flags)
    assert side_by_side["parameters"] == in_turn["parameters"]
    assert side_by_side["validation"] == pytest.approx(in_turn["validation"])


def test_fits_side_by_side_each_keep_their_own_warnings():
    both_have_begun = threading.Barrier(2)

    def fit(method):
        remarks = set()
        with fitting(SimpleNamespace(method=method), remarks) as outcome:
            both_have_begun.wait(timeout=30)
            if method == "Idle":
                warnings.warn("no change", mlcore.NothingLearnedWarning, stacklevel=1)
            both_have_begun.wait(timeout=30)
        return outcome.learned_nothing, [remark.split()[0] for remark in remarks]

    with threadpool_limits(2):
        assert map_side_by_side(fit, ["Idle", "Busy"]) == [(True, ["Idle"]), (False, [])]


def test_a_named_method_runs_alone_even_if_a_reference_has_its_name():
    application = find_application("activity_recognition").with_texts({"method": "LDA"})
    candidates = application.methods.candidates(application.settings, Dataset([]))
    assert {(one.method, one.role) for one in candidates} == {("LDA", "learned"), ("Euclidean", "baseline")}


def fits_in_a_run(n_photos, tmp_path, monkeypatch, **flags):
    """Return the training rows of each of PRCA's fits, and the run's figures."""
    tags, own_flags = noisy_vectors(tmp_path / "photos", n_photos)
    write_list(tmp_path / "photos/tags.csv", tags)
    fits, try_one = [], trials._try

    def noting(problem, experiment, index, sides, searched):
        if experiment.candidates[index].method == "PRCA":
            fits.append(tuple(sides[0].rows))
        try_one(problem, experiment, index, sides, searched)

    monkeypatch.setattr(trials, "_try", noting)
    return fits, evaluate_files("photo_tagging", **own_flags | {"method": "PRCA", "params": {}} | flags)


@pytest.mark.parametrize(("n_photos", "params", "n_settings"), [(12, {}, 1), (40, {}, 8), (12, {"tol": 0.1}, 8)])
def test_a_setting_has_five_inner_fits_and_a_few_items_get_one_setting(
    n_photos, params, n_settings, tmp_path, monkeypatch
):
    fits, metrics = fits_in_a_run(n_photos, tmp_path, monkeypatch, params=params)
    assert list(Counter(fits).values()) == [n_settings] * 5
    assert sum(one["method"] == "PRCA" for one in metrics["searched"]) == n_settings


def test_a_fold_finds_the_same_alone_as_after_those_that_share_its_fits(tmp_path):
    MAKERS["ranking"](60).to_csv(tmp_path / "table.csv", index=False)
    plan = find_application("ranking").with_flags(
        data=tmp_path / "table.csv", method="ITML", cache_dir=tmp_path / "cache"
    )
    examples = read_examples(plan)
    experiment, known = plan.experiment(examples, plan.problem.split(examples.dataset, plan.settings), quietly), {}
    in_turn = [fit_fold(plan.problem, experiment, number, known).scores for number in range(5)]
    assert in_turn == [fit_fold(plan.problem, experiment, number, {}).scores for number in range(5)]
    assert len(set(map(tuple, in_turn))) == 5
