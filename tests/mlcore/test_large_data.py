"""Sampling, pools and limits, with their thresholds lowered to sizes that are quick."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_classification

from mlcore import ITML, LMNN, MCML, MLKR, MMC, NCA, KernelITML, Kernelized, MetricKNN
from mlcore.constraints.labels import Classes
from mlcore.estimators import pooling
from mlcore.objectives.runs import exponentiate


@pytest.fixture
def small_pools(monkeypatch):
    monkeypatch.setattr(pooling, "_MOST_ROWS_IN_ONE_POOL", 1000)
    monkeypatch.setattr(pooling, "_POOL_SIZE", 500)


@pytest.mark.parametrize("method", [LMNN, NCA, MCML, ITML, KernelITML, MMC, MLKR])
def test_pools_still_learn_and_none_is_the_exact_form(method, request):
    X, y = make_classification(3000, 20, n_informative=4, n_redundant=0, n_classes=3, class_sep=0.7, random_state=0)
    X, held, y, classes = X[:2200], X[2200:], y[:2200], y[2200:]
    exact = method(random_state=0).fit(X, y).transform(held)
    request.getfixturevalue("small_pools")
    assert_array_equal(method(max_samples=None, random_state=0).fit(X, y).transform(held), exact)
    sampled = method(random_state=0).fit(X, y)
    assert not np.allclose(sampled.transform(held), exact)
    assert MetricKNN().fit(sampled.transform(X), y).score(sampled.transform(held), classes) > MetricKNN().fit(
        X, y
    ).score(held, classes)


def test_a_sample_keeps_rare_classes_and_pools_keep_each_class_together(small_pools):
    codes = np.concatenate([np.zeros(50_000, int), np.arange(1, 101).repeat(3)])
    rows, sample = pooling.pooled(np.arange(len(codes)), Classes(codes), 2000, np.random.RandomState(0))
    assert len(set(rows)) == 2000
    assert_array_equal(sample.codes, codes[rows])
    assert_array_equal(np.bincount(sample.codes)[1:], 3)
    assert sum((np.bincount(sample.codes[pool]) == 1).sum() for pool in sample.pools) <= len(sample.pools)


@pytest.mark.parametrize("method", [LMNN, NCA, ITML, MLKR])
def test_a_memory_mapped_float32_file_is_not_copied_whole(method, tmp_path):
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.float32, (150_000, 64))
    np.random.default_rng(0).random(dtype=np.float32, out=X)
    y = (X[:, 0] > 0.5).astype(int)
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    metric = method(max_samples=500, random_state=0)
    metric.fit(X[:500], y[:500])  # compilation
    tracemalloc.start()
    try:
        metric.fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes / 2
    finally:
        tracemalloc.stop()


def test_matrices_past_the_limit_are_refused_with_advice(monkeypatch):
    wide, y = sparse.random_array((200, 40_000), density=0.01, rng=0), np.arange(200) % 2
    with pytest.raises(ValueError, match=r"GB, past the limit of 4 GB.*KernelITML.*MLCORE_MAX_MATRIX_GB"):
        MMC(diagonal=True, scale=None).fit(wide, y)
    monkeypatch.setenv("MLCORE_MAX_MATRIX_GB", "0.0001")
    with pytest.raises(ValueError, match="smaller n_landmarks"):
        Kernelized(n_landmarks=None, scale=None).fit(wide, y)


def test_the_float32_exponential():
    values = np.linspace(-35, 3, 10_001, dtype=np.float32)
    expected, total = np.exp(values.astype(float) - 3), exponentiate(values, np.float32(3))
    assert_allclose(values, expected, rtol=1e-5)
    assert total == pytest.approx(expected.sum(), rel=1e-5)
