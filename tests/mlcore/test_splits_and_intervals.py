import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from mlcore.evaluation import group_folds, merge_groups, paired_bootstrap


@given(st.lists(st.integers(0, 12), min_size=4).filter(lambda groups: len(set(groups)) >= 3), st.booleans())
def test_folds_test_each_row_once_and_never_split_a_group(groups, stratify):
    groups = np.array(groups)
    folds = group_folds(groups, 3, y=np.arange(len(groups)) % 3 if stratify else None)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(groups)))
    for train, test in folds:
        assert len(test) > 0
        assert set(groups[train]).isdisjoint(groups[test])


def test_folds_spread_the_classes():
    y = np.repeat([0, 1, 2], [50, 10, 5])
    for _, test in group_folds(np.arange(65), 5, y=y):
        assert_array_equal(np.bincount(y[test]), [10, 2, 1])


def test_groups_merge_through_any_shared_value():
    assert_array_equal(merge_groups(["a", "a", "b", "c"], [1, 2, 2, 3]), [0, 0, 0, 1])


def test_the_interval_matches_students_on_normal_data():
    first, second = np.random.default_rng(0).normal(size=(2, 60))
    expected = stats.ttest_rel(first, second).confidence_interval()
    assert_allclose(paired_bootstrap(first, second, n_resamples=20_000)[1:], expected, atol=0.015)


def test_the_interval_covers_the_truth_when_groups_are_few_and_tight():
    random, groups, covered = np.random.default_rng(0), np.arange(8).repeat(20), 0
    for _ in range(200):
        differences = random.normal(size=8)[groups] + 0.1 * random.normal(size=160)
        interval = paired_bootstrap(differences, np.zeros(160), groups=groups, n_resamples=500)
        covered += interval.low < 0 < interval.high
    assert 180 <= covered < 200


def test_one_group_gives_no_interval():
    with pytest.raises(ValueError, match="two groups"):
        paired_bootstrap([1, 2], [0, 0], groups=[0, 0])
