"""What keeps a default from doing worse than not learning: the hedge, and the clipping of wild rows."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from mlcore import LDA, LMNN, NCA, WildRowWarning
from mlcore.estimators.wild_rows import clip_rows, find_wild_rows
from mlcore.evaluation import knn_accuracy
from tests.mlcore.problems import labelled


def faint_in_every_column(count, seed):
    """The Euclidean distance is the best there is, so all that a fit can learn is noise."""
    y = np.arange(count) % 2
    return np.random.default_rng(seed).normal(size=(count, 30)) + 0.55 * y[:, None], y


@pytest.mark.parametrize("method", [LMNN, NCA])
def test_the_hedge_gives_up_noise_and_keeps_a_real_gain(method):
    def accuracy(metric):
        tables = [faint_in_every_column(60, seed) for seed in range(6)]
        test = faint_in_every_column(1000, 99)
        return np.mean([knn_accuracy(X, y, *test, metric=metric and metric.fit(X, y)) for X, y in tables])

    unlearned, plain, hedged = map(accuracy, (None, method(hedge=False, random_state=0), method(random_state=0)))
    assert unlearned - hedged < (unlearned - plain) / 2

    X, y = np.random.default_rng(0).normal(size=(400, 10)), np.arange(400) % 2
    X[:, 0] = X[:, 1] + 0.1 * X[:, 0] + 0.5 * y
    metric = method(random_state=0).fit(X[:200], y[:200])
    assert metric.shrinkage_ < 0.2
    assert knn_accuracy(X[:200], y[:200], X[200:], y[200:], metric=metric) > 0.85  # Euclidean: 0.52


@given(st.integers(0, 1000), st.sampled_from(["normal", "exponential", "poisson", "uniform"]), st.booleans())
def test_only_the_wild_row_is_clipped(seed, distribution, is_sparse):
    random = np.random.default_rng(seed)
    X = getattr(random, distribution)(size=(100, 6)).astype(float)
    X[:, 0] = np.arange(100) == 7  # a rare category
    form = sparse.csr_array if is_sparse else np.asarray
    assert find_wild_rows(form(X)).tolist() == []
    X[40, 3] = -9999
    assert find_wild_rows(form(X)).tolist() == [40]
    others = np.delete(X, 40, axis=0)
    clipped = sparse.csr_array(clip_rows(form(X), np.array([40]))).toarray()
    assert_array_equal(clipped, np.clip(X, others.min(axis=0), others.max(axis=0)))


def test_the_users_array_stays_as_it_is_and_no_scale_means_no_clipping():
    X, y = labelled()
    X[3] = -9999
    with pytest.warns(WildRowWarning):
        LDA(random_state=0).fit(X, y)
    assert (X[3] == -9999).all()
    with warnings.catch_warnings():
        warnings.simplefilter("error", WildRowWarning)
        assert LDA(scale=None, random_state=0).fit(X, y).mean_ == pytest.approx(X.mean(axis=0))
