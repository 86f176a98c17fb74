"""A label is a suspect only where the other items can tell that it is wrong."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import Features
from pipelines.options.setup import Setup
from pipelines.training.review.suspects import find_suspects
from tests.datasets import classified, customers, documents, run_on

SEEDS = range(3)
DIGITS, NUMERALS = (part[:500] for part in load_digits(return_X_y=True))


def suspects_of(X, labels, groups=None):
    """Judge the rows as they are, without an encoder's head."""
    groups = [""] * len(X) if groups is None else [str(group) for group in groups]
    labels = [label if isinstance(label, list) else str(label) for label in labels]
    items = [Item(str(row), label, group=groups[row]) for row, label in enumerate(labels)]
    examples = Examples(Dataset(items), Features(list(range(len(X))), X, [X.shape[1]], {}))
    encoder = SimpleNamespace(fit_and_apply_head=lambda train, _: ([], train.vectors))
    return find_suspects(SimpleNamespace(examples=examples, encoder=encoder), Setup())


def two_classes(seed, *, rare_share, distance, count=500):
    random = np.random.default_rng(seed)
    codes, X = (np.arange(count) < rare_share * count).astype(int), random.normal(size=(count, 5))
    X[:, 0] += distance * codes
    return X, codes


def assert_mostly_found(listed, planted):
    found = len(set(listed) & set(planted))
    assert found >= 0.75 * len(planted)
    assert found >= 0.75 * len(listed)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("count", "shares"), [(30, [0.5, 0.5]), (300, [0.7, 0.3]), (300, [0.1] * 10)])
def test_no_class_is_listed_on_noise(count, shares, seed):
    random = np.random.default_rng(seed)
    assert suspects_of(random.normal(size=(count, 8)), random.choice(len(shares), count, p=shares)) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_no_tag_is_listed_on_noise(seed):
    random = np.random.default_rng(seed)
    tags = [[f"tag {code}" for code in set(random.zipf(1.5, 3) % 60)] for _ in range(300)]
    assert suspects_of(DIGITS[:300], tags) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_copies_do_not_make_noise_look_learnable(seed):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(30), 10)
    assert suspects_of(random.normal(size=(30, 3))[groups], random.integers(2, size=30)[groups], groups) == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("rare_share", "distance"), [(0.05, 2), (0.1, 1), (0.27, 1.5), (0.5, 1)])
def test_the_right_labels_of_overlapping_classes_are_left_alone(rare_share, distance, seed):
    X, codes = two_classes(seed, rare_share=rare_share, distance=distance)
    assert len(suspects_of(X, codes)) <= 0.02 * len(X)


@pytest.mark.parametrize("seed", SEEDS)
def test_errors_are_found_in_a_rare_class_and_in_the_common_one(seed):
    X, codes = two_classes(seed, rare_share=0.1, distance=5)
    planted = np.arange(0, len(X), 20)
    codes[planted] = 1 - codes[planted]
    listed = [one.row for one in suspects_of(X, codes)]
    assert_mostly_found(listed, planted)
    assert {0, 20, 40} & set(listed)


@pytest.mark.parametrize("step", [20, 3])
def test_errors_among_many_classes_come_surest_first_with_the_true_class(step):
    planted, given = np.arange(0, 500, step), NUMERALS.copy()
    given[planted] = (given[planted] + np.random.default_rng(0).integers(1, 10, len(planted))) % 10
    suspects = suspects_of(DIGITS, given)
    assert_mostly_found([one.row for one in suspects], planted)
    assert np.mean([one.suggested == str(NUMERALS[one.row]) for one in suspects]) > 0.8
    chances = [one.suspicion for one in suspects]
    assert chances == sorted(chances, reverse=True)
    assert np.mean(chances) == pytest.approx(np.mean([one.row in planted for one in suspects]), abs=0.1)


def test_wrong_tags_are_found_and_a_tag_that_cannot_be_seen_is_left_alone():
    random = np.random.default_rng(0)
    tags = [[str(numeral), "favourite"] if random.random() < 0.2 else [str(numeral)] for numeral in NUMERALS]
    planted = [(row, str((NUMERALS[row] + random.integers(1, 10)) % 10)) for row in range(0, 500, 20)]
    for row, tag in planted:
        tags[row].append(tag)
    listed = [(one.row, one.label) for one in suspects_of(DIGITS, tags)]
    assert_mostly_found(listed, planted)
    assert "favourite" not in {label for _, label in listed}


@pytest.mark.parametrize("seed", SEEDS)
def test_one_error_among_thirty_items_is_found(seed):
    X, codes = two_classes(seed, rare_share=0.5, distance=8, count=30)
    codes[0] = 0
    assert [(one.row, one.suggested) for one in suspects_of(X, codes)] == [(0, "1")]


def test_a_label_with_fewer_than_three_witnesses_is_not_judged():
    X, codes = two_classes(0, rare_share=0.5, distance=8, count=60)
    codes[[0, 1, 59]], codes[2] = 2, 0
    assert [one.row for one in suspects_of(X, codes)] == [2]


def test_labels_that_no_item_can_dispute_give_an_empty_list():
    assert suspects_of(DIGITS[:40], [["all"]] * 40) == []
    assert suspects_of(DIGITS[:40], range(40)) == []
    assert suspects_of(np.ones((40, 3)), np.arange(40) % 2) == []


def test_a_run_on_a_table_does_not_dispute_its_rare_class(tmp_path):
    table = customers(600).rename(columns={"Churn": "label"})
    result = run_on("ranking", table, tmp_path, method="LDA", params={})
    assert len(pd.read_csv(result.out / "review/suspects.csv")) <= 0.02 * len(table)


@pytest.mark.parametrize(("application", "make"), [("ranking", classified), ("text_retrieval", documents)])
def test_a_run_on_shuffled_labels_lists_nothing(application, make, tmp_path):
    table = make(120)
    table["label"] = np.random.default_rng(0).permutation(table["label"])
    result = run_on(application, table, tmp_path)
    assert pd.read_csv(result.out / "review/suspects.csv").empty
    assert result.metrics["counts"]["suspects"] == 0
