"""The verdict is not fooled by noise, and opens with how good the saved model is."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.metrics import balanced_accuracy_score

from benchmarks.verdicts import CONDITIONS, KINDS, says_helped
from pipelines.datasets.examples import Examples
from pipelines.training.steps import compare_methods
from pipelines.training.trivial import _no_surer_than_counting
from pipelines.training.verdict import judge, next_command
from tests.datasets import classified, measured, split_at
from tests.pipelines.problems.evaluating import evaluate_table
from tests.reading import planned

SHUFFLED = [condition for condition in CONDITIONS.values() if condition.shuffled]


def metrics_of(application, vectors, labels, references=True, **flags):
    return compare_methods(
        planned(application, **flags), Examples.of_arrays(vectors, labels), follow_up=False, references=references
    ).evaluation.metrics


@pytest.mark.parametrize("kind", KINDS)
def test_shuffled_labels_and_their_copies_are_no_gain(kind):
    assert not says_helped(KINDS[kind], CONDITIONS["Shuffled, small, copies"], seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_every_shape_of_noise_is_no_gain_and_a_planted_one_is_found(kind):
    assert not any(says_helped(KINDS[kind], condition, seed=1) for condition in SHUFFLED)
    assert any(says_helped(KINDS[kind], CONDITIONS["Planted, small"], seed) for seed in range(3))


def test_the_gain_does_not_depend_on_the_references():
    vectors = load_wine().data
    beside, alone = (
        metrics_of("kernel_regression", vectors[:, 1:], vectors[:, :1].tolist(), method="MLKR", references=references)
        for references in (True, False)
    )
    assert beside["results"].keys() - alone["results"].keys() == {"Ridge", "Boosted trees"}
    for gain in ("gain", "nested_gain", "gain_over_trivial"):
        assert beside[gain] == alone[gain]


def test_pulling_the_training_gallery_together_is_no_gain():
    of_training, of_held_out = [], []
    for seed in range(4):
        random = np.random.default_rng(seed)
        labels = [str(code) for code in random.permutation(120) % 4]
        noise = random.normal(size=(120, 90))
        metrics = metrics_of("ranking", noise, labels, method="LDA", params={"shrinkage": 0.1}, seed=seed)
        assert judge(metrics).kind != "helped"
        learned, unlearned = (metrics["results"][metrics[side]] for side in ("method", "baseline"))
        of_training.append(learned["training_gallery_MAP"] - unlearned["training_gallery_MAP"])
        of_held_out.append(learned["MAP"] - unlearned["MAP"])
    assert np.mean(of_training) > 0.04
    assert abs(np.mean(of_held_out)) < 0.02


def test_a_real_gain_comes_after_the_job_and_without_a_warning(tmp_path):
    metrics = evaluate_table("ranking", classified(), tmp_path, method="ITML", params={})
    verdict, job = judge(metrics), metrics["job"]
    assert (verdict.kind, verdict.opening) == ("helped", [verdict.job, verdict.learning])
    assert job["ci95"][0] < job["value"] <= job["ci95"][1] <= 1
    assert job["trivial_value"] == pytest.approx(1 / 3)
    assert f"relevant for {job['value']:.0%} of queries" in verdict.job
    assert verdict.job.endswith("ignoring the query, for 33%.")
    assert next_command(metrics, "my report/model").endswith("Predict --model 'my report/model' --items NEW_ITEMS")


def test_a_model_that_the_majority_beats_gets_a_caution_and_no_praise():
    labels = ["usual"] * 90 + ["rare"] * 10
    vectors = np.random.default_rng(0).normal(size=(100, 20))
    metrics = metrics_of("microarray_classification", vectors, labels, method="LDA", repeats=1)
    verdict = judge(metrics)
    assert metrics["results"]["Majority"] == pytest.approx({"accuracy": 0.9, "balanced_accuracy": 0.5})
    assert verdict.kind != "helped"
    assert verdict.opening[1].startswith("Caution: the saved model")
    assert any("the largest has 90% of the items" in line for line in verdict.details)


def test_balanced_accuracy_is_the_mean_over_the_classes():
    random = np.random.default_rng(0)
    codes = random.choice(3, 90, p=[0.6, 0.3, 0.1])
    examples = Examples.of_arrays(random.normal(size=(90, 4)) + codes[:, None], [str(code) for code in codes])
    run = compare_methods(planned("microarray_classification", method="LDA", repeats=1), examples, follow_up=False)
    results = run.evaluation.results["Euclidean"]
    expected = balanced_accuracy_score(codes[results.rows], results.predicted)
    assert run.evaluation.metrics["results"]["Euclidean"]["balanced_accuracy"] == pytest.approx(expected)


def test_a_fit_that_fell_back_is_not_reported_as_learned():
    X, y = load_wine(return_X_y=True)
    params = {"loss_weight": 0.01, "shrinkage": "auto"}
    verdict = judge(metrics_of("ranking", X[::2], [str(code) for code in y[::2]], method="MLR", params=params))
    assert verdict.kind != "helped"
    assert "MLR learned nothing in 5 of 5 folds, and fell back to the unlearned distance." in verdict.details


@pytest.mark.parametrize("doubt", ["gain_over_trivial", "controlled_gain", "nested_gain"])
def test_each_doubt_withholds_the_praise(finished, doubt):
    clear, unclear = {"mean": 0.2, "ci95": [0.1, 0.3]}, {"mean": 0.1, "ci95": [-0.1, 0.3]}
    metrics = finished.metrics | dict.fromkeys(["gain", "gain_over_trivial", "controlled_gain", "nested_gain"], clear)
    assert judge(metrics).kind == "helped"
    doubted = judge(metrics | {doubt: unclear})
    assert doubted.kind == "unclear"
    assert doubted.details[0].endswith("+0.100 (95% interval -0.100 to +0.300).")


def test_the_figures_of_the_first_release_still_get_a_verdict(finished):
    older = {key: value for key, value in finished.metrics.items() if key not in ("job", "gain_over_trivial")}
    assert judge(older).opening == [judge(older).learning]


def test_answers_that_are_all_right_still_leave_doubt():
    low, high = _no_surer_than_counting(1.0, 1.0, 1.0, n_groups=20)
    assert (low, high) == pytest.approx((0.8316, 1), abs=1e-4)  # Clopper and Pearson's for 20 of 20


@pytest.mark.parametrize(("is_split", "factor"), [(True, 1), (False, math.sqrt(2))])
def test_an_interval_is_widened_where_test_items_train_for_one_another(is_split, factor):
    random = np.random.default_rng(0)
    examples = Examples.of_arrays(random.normal(size=(400, 2)), random.choice(["a", "b"], 400).tolist())
    for row, item in enumerate(examples.items if is_split else ()):
        item.split = "train" if row < 100 else "test"
    run = compare_methods(planned("microarray_classification", method="LDA", repeats=1), examples, follow_up=False)
    job, n_tested = run.evaluation.metrics["job"], run.evaluation.metrics["counts"]["tested"]
    binomial = 2 * 1.96 * math.sqrt(job["value"] * (1 - job["value"]) / n_tested)
    assert job["ci95"][1] - job["ci95"][0] == pytest.approx(factor * binomial, rel=0.1)


def test_tripled_noise_predicts_nothing_and_its_intervals_cover(tmp_path):
    table = measured(100).assign(target=np.random.default_rng(1).normal(size=100)).drop(columns="id")
    metrics = evaluate_table("kernel_regression", pd.concat([table] * 3), tmp_path, params={"alpha": 1.0})
    figures = metrics["results"][metrics["deployed"]]
    assert figures["R2"] < 0.1
    assert 0.8 < figures["coverage"] < 0.98
    assert (metrics["counts"]["copies"], metrics["counts"]["tested_groups"]) == (200, 100)
    assert any("Copies or repeats among the rows: 200." in line for line in judge(metrics).details)


def test_rows_that_repeat_by_chance_are_reported_apart_from_new_ones(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(4, size=(200, 4)), columns=list("abcd"))
    table["label"] = np.where(table["a"] > table["b"], "up", "down")
    metrics = evaluate_table("ranking", split_at(table, 120), tmp_path, method="LDA", params={})
    n_repeats = table[120:].apply(tuple, axis=1).isin(set(table[:120].apply(tuple, axis=1))).sum()
    counts, figures = metrics["counts"], metrics["results"]["LDA"]
    assert (counts["copies"], counts["repeats"], counts["new_items"]) == (0, n_repeats, 80 - n_repeats)
    total = n_repeats * figures["MAP, repeats"] + (80 - n_repeats) * figures["MAP, new items"]
    assert total / 80 == pytest.approx(figures["MAP"])
