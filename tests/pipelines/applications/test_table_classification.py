import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import pipelines
from pipelines.model.calibration import ClassCalibration
from pipelines.model.remoteness import FAR_NOTE
from pipelines.problems.classification.measures import balanced_scores
from tests.datasets import customers, split_at
from tests.pipelines.problems.evaluating import evaluate_table


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    table, out = split_at(customers(1300), 1000), tmp_path_factory.mktemp("churn")
    return pipelines.run("table_classification", data=table, label_column="Churn", params={"n_networks": 2}, out=out)


def test_a_rare_class_is_found_and_the_references_are_fair(result):
    figures = result.metrics["results"]
    assert list(figures) == [
        "ModernNCA",
        "Standardised",
        "Euclidean",
        "Majority",
        "Logistic regression",
        "Boosted trees",
    ]
    assert figures["Majority"]["balanced_accuracy"] == result.metrics["job"]["trivial_value"] == pytest.approx(0.5)
    assert figures["Majority"]["accuracy"] > 0.75
    assert (
        min(figures[name]["balanced_accuracy"] for name in ("ModernNCA", "Boosted trees", "Logistic regression")) > 0.7
    )
    assert "The columns that matter" in result.report.read_text(encoding="utf-8")


def test_probabilities_hold_on_new_rows(result):
    new = customers(2000, seed=1)
    answers = pipelines.load(result.model).predict(new.drop(columns="Churn"))
    assert answers.groupby("item")["score"].sum().to_numpy() == pytest.approx(1)
    leaving = answers[answers["prediction"] == "Yes"]
    stated, left = leaving["score"].to_numpy(), (new["Churn"] == "Yes").to_numpy()
    assert roc_auc_score(left, stated) > 0.85
    for low, high in ((0, 0.1), (0.1, 0.4), (0.4, 1)):
        band = (low <= stated) & (stated < high)
        assert left[band].mean() == pytest.approx(stated[band].mean(), abs=0.08)
    reported = result.metrics["results"]["ModernNCA"]["balanced_accuracy"]
    assert balanced_accuracy_score(new["Churn"], leaving["decision"]) == pytest.approx(reported, abs=0.07)


def test_the_cases_are_the_nearest_of_their_class_and_alike_in_what_matters(result):
    model, known = pipelines.load(result.model), customers(1300).set_index("id")
    new = customers(40, seed=2).assign(contract="monthly", tenure=1.0)
    answers = model.predict(new).query("prediction == 'Yes'")
    leavers = known[known["Churn"] == "Yes"]
    distances = np.linalg.norm(model.embed(new[:1]) - model.embed(leavers.reset_index()), axis=1)
    assert answers["similar_cases"].iloc[0].split("; ") == leavers.index[distances.argsort()[:3]].tolist()
    first = answers["similar_in"].str.split("; ").str[0]
    assert first.isin(["contract = monthly", "tenure = 1"]).mean() > 0.8


@pytest.mark.parametrize("application", ["table_classification", "kernel_regression"])
def test_a_row_far_from_all_that_is_known_gets_a_note(application, tmp_path):
    random = np.random.default_rng(0)
    area = random.uniform(50, 300, 200)
    houses = pd.DataFrame({"area": area, "rooms": area / 30 + 0.1 * random.normal(size=200), "target": area // 100})
    flags = {"method": "LDA", "params": {"shrinkage": 0.9}, "out": tmp_path}
    model = pipelines.load(pipelines.run(application, data=split_at(houses, 150), **flags).model)
    new = pd.DataFrame({"area": [120, 310, 120 * 100_000, 500], "rooms": [4, 10.3, 4, 17]})
    usual, just_outside, huge, beyond = model.predict(new, top_k=1)["note"]
    assert usual == just_outside == ""
    assert "area is far outside the training range of 50" in huge
    assert beyond == FAR_NOTE


def test_shuffled_labels_show_no_gain(tmp_path):
    table = customers(200)
    table["Churn"] = np.random.default_rng(0).permutation(table["Churn"])
    metrics = evaluate_table("table_classification", table, tmp_path, label_column="Churn", params={"n_networks": 1})
    assert metrics["gain_over_trivial"]["ci95"][0] < 0


@given(st.integers(0, 1000), st.integers(2, 5))
@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_the_scores_average_to_the_balanced_accuracy(seed, n_classes):
    random = np.random.default_rng(seed)
    truth, decided = random.choice(n_classes, size=(2, 60), p=random.dirichlet(np.full(n_classes, 3)))
    scores = balanced_scores((truth == decided).astype(float), truth)
    assert scores.mean() == pytest.approx(balanced_accuracy_score(truth, decided))


def test_the_scores_spread_gives_the_estimates_own():
    random, truth = np.random.default_rng(0), (np.arange(1000) < 100).astype(int)
    draws = [balanced_scores(1.0 * (random.random(1000) < 0.9 - 0.2 * truth), truth) for _ in range(400)]
    assert np.std(draws, axis=1).mean() / np.sqrt(1000) == pytest.approx(np.mean(draws, axis=1).std(), rel=0.12)


def test_calibration_undoes_a_vote_that_is_too_sure_and_biased():
    random = np.random.default_rng(0)
    true = random.dirichlet([3, 3, 3], 6000)
    classes = (random.random((6000, 1)) > true.cumsum(axis=1)).sum(axis=1)
    shares = true**2 * [3, 1, 1]
    shares = np.column_stack([shares / shares.sum(axis=1, keepdims=True), np.full(6000, np.nan)])
    found = ClassCalibration.fit(shares, classes).apply(shares)
    assert np.abs(found[:, :3] - true).mean() < 0.01
    assert np.isnan(found[:, 3]).all()
