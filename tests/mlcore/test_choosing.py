import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mlcore import choose_to_label


def blobs(sizes):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    return 20 * np.eye(len(sizes))[codes] + np.random.default_rng(0).normal(size=(len(codes), len(sizes))), codes


def test_the_first_rows_cover_every_cluster_and_the_next_ones_those_without_a_label():
    X, codes = blobs([60, 30, *[10] * 10])
    assert sorted(codes[choose_to_label(X, [-1] * len(X), n=12)]) == list(range(12))
    y = np.full(len(X), -1)
    known = np.unique(codes, return_index=True)[1][:6]
    y[known] = codes[known]
    assert sorted(codes[choose_to_label(X, y, n=6)]) == list(range(6, 12))


def test_later_rows_lie_along_the_whole_boundary():
    X = np.random.default_rng(0).uniform(-1, 1, size=(1000, 2))
    y = np.where(np.arange(1000) < 100, X[:, 0] > 0, -1)
    chosen = X[choose_to_label(X, y, n=10)]
    assert np.abs(chosen[:, 0]).max() < 0.35 and np.ptp(chosen[:, 1]) > 1.4
    other = np.column_stack([1 + X[:, 1], 1 - X[:, 1]]) / 2
    assert np.abs(X[choose_to_label(X, y, n=10, scores=other), 1]).max() < 0.3


@pytest.mark.parametrize("missing", [-1, None, np.nan, pd.NA, "-1"])
def test_any_mark_of_a_missing_label_and_any_form_of_x_give_the_same(missing):
    X, codes = blobs([20, 20, 20])
    numbers = np.where(np.arange(60) % 5, -1, codes)
    names = [missing if code < 0 else "abc"[code] for code in numbers]
    expected = choose_to_label(X, numbers, n=5).tolist()
    assert choose_to_label(sparse.csr_array(X), names, n=5).tolist() == expected
    assert choose_to_label(X * 2.0**900, names, n=5).tolist() == expected


@given(st.integers(0, 99), st.integers(1, 40), st.integers(0, 45), st.integers(1, 4))
def test_they_are_distinct_and_unlabelled_even_among_equal_rows(seed, count, n, n_values):
    random = np.random.default_rng(seed)
    X, y = random.integers(n_values, size=(count, 2)), random.choice([-1, -1, -1, 0, 1], count)
    chosen = choose_to_label(X, y, n=n, random_state=seed)
    assert len(set(chosen)) == len(chosen) == min(n, np.sum(y < 0)) and (y[chosen] < 0).all()


@pytest.mark.parametrize(
    ("arguments", "cause"), [({"n": -1}, "whole number"), ({"y": [0]}, "inconsistent"), ({"y": np.eye(3)}, "one label")]
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        choose_to_label(np.eye(3), **arguments)
