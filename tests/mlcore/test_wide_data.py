"""Fits in fewer directions than the data has columns, and the shortcuts that wide data takes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg
from scipy.spatial.distance import pdist

import mlcore
from mlcore.constraints.labels import Classes
from mlcore.estimators.chunklets import base as chunklet_base
from mlcore.estimators.narrowing import telling_subspace
from mlcore.evaluation import knn_accuracy
from mlcore.objectives.ranking import _rising
from mlcore.solvers.scatter import Scatter, Whitenings, directions_from_root, discriminant_directions, emphasise

NARROWED = ("DMLEig", "ITML", "LMNN", "MCML", "MLKR", "MLR", "MMC", "NCA", "RegularizedMetric", "TraceNormMetric")
seeds = st.integers(0, 10_000)


def quiet_classes(n_rows, n_columns=40, seed=0):
    """The classes differ only along the quietest direction, which principal components alone would drop."""
    random, y = np.random.default_rng(seed), np.arange(n_rows) % 2
    X = random.normal(size=(n_rows, n_columns))
    X[:, :4] *= 4
    X[:, -1] = 0.1 * X[:, -1] + 0.8 * y
    return X @ np.linalg.qr(random.normal(size=(n_columns, n_columns))).Q, y


@pytest.mark.parametrize("name", NARROWED)
def test_a_quiet_direction_that_tells_the_classes_apart_is_kept(name):
    X, y = quiet_classes(700)
    metric = getattr(mlcore, name)(n_principal=4, scale="uniform", random_state=0).fit(X[:400], y[:400])
    split = X[:400], y[:400], X[400:], y[400:]
    assert knn_accuracy(*split, metric=metric) > knn_accuracy(*split) + 0.1


@given(seeds, st.integers(1, 6), st.integers(2, 4))
def test_the_directions_are_orthonormal_and_begin_with_the_principal_ones(seed, n_principal, n_classes):
    X = np.random.default_rng(seed).normal(size=(60, 12)) * np.arange(1, 13)
    subspace = telling_subspace(X, Classes(np.arange(60) % n_classes), n_principal)
    assert subspace.inside.shape[1] == n_principal + n_classes - 1
    whole = np.hstack(subspace)
    assert_allclose(whole.T @ whole, np.eye(12), atol=1e-10)
    principal = np.linalg.svd(X - X.mean(axis=0)).Vh[:n_principal]
    assert_allclose(np.abs(principal @ subspace.inside[:, :n_principal]), np.eye(n_principal), atol=1e-6)


def test_the_other_directions_keep_one_even_weight():
    X, y = quiet_classes(300)
    metric = mlcore.LMNN(n_principal=4, scale="uniform", hedge=False, random_state=0).fit(X, y)
    weights = np.linalg.svd(metric.components_).S
    assert weights.min() > 0
    assert np.isclose(weights, np.median(weights), rtol=1e-4).sum() == 40 - 5


@pytest.mark.parametrize(
    ("n_columns", "parameters", "is_narrowed"),
    [(200, {}, True), (150, {}, False), (200, {"scale": None}, False), (200, {"alpha": 0}, False)],
)
def test_auto_narrows_only_wide_data_and_never_a_papers_form(n_columns, parameters, is_narrowed):
    X, y = quiet_classes(300, n_columns)
    shared = {"hedge": False, "max_iter": 5, "tol": 1e9, "random_state": 0, **parameters}
    auto, full = (mlcore.NCA(n_principal=n, **shared).fit(X, y).components_ for n in ("auto", None))
    assert np.array_equal(auto, full) != is_narrowed


def test_pairs_are_learned_in_all_directions():
    X, y = quiet_classes(200)
    indices = np.random.default_rng(0).permutation(200).reshape(-1, 2)
    pairs = mlcore.Pairs(indices, np.equal(*y[indices.T]), n_samples=200)
    narrow, full = (mlcore.ITML(n_principal=n, random_state=0).fit(X, constraints=pairs) for n in (4, None))
    assert_array_equal(narrow.components_, full.components_)


@pytest.mark.parametrize("method", [mlcore.LMNN, mlcore.MPCKMeans])
@pytest.mark.parametrize("value", [0, 2.5, "all"])
def test_a_bad_number_of_directions_is_named(method, value):
    with pytest.raises(ValueError, match="n_principal"):
        method(n_principal=value).fit(*quiet_classes(40))


def chunklets(seed):
    random, y = np.random.default_rng(seed), np.arange(48) % 4
    X = (random.normal(size=(48, 9)) + random.normal(size=(4, 9))[y]) @ random.normal(size=(9, 9))
    scatter = Scatter(X, np.eye(4)[y])
    return X, scatter, scatter.between(None)


@given(seeds)
def test_a_thin_root_solves_the_generalised_eigenproblem(seed):
    _, scatter, between = chunklets(seed)
    within = scatter.shrunk(scatter.shrinkage_terms(0.1))
    ratios, directions = directions_from_root(within, scatter.root_of(between))
    assert_allclose(ratios, linalg.eigvalsh(between, within)[::-1], atol=1e-8)
    assert_allclose(directions @ within @ directions.T, np.eye(9), atol=1e-8)
    assert_allclose(directions @ between @ directions.T, np.diag(ratios), atol=1e-8)


@given(seeds, st.sampled_from([0.01, 0.5, 1.0]), st.sampled_from([0, 0.3, 0.9]))
def test_shared_whitenings_give_each_settings_own_distances(seed, shrinkage, emphasis):
    X, scatter, between = chunklets(seed)
    (shared,) = Whitenings(X, scatter, between).embeddings(shrinkage, [emphasis])
    factor = emphasise(*discriminant_directions(scatter.shrunk(scatter.shrinkage_terms(shrinkage)), between), emphasis)
    assert_allclose(pdist(shared), pdist(X @ factor.T), rtol=1e-3)


@given(seeds)
def test_the_packed_sort_orders_scores_of_any_sign_and_with_ties(seed):
    random = np.random.default_rng(seed)
    tile = (random.integers(-5, 6, size=(4, 50)) * 10.0 ** random.integers(-30, 30, size=(4, 50))).astype(np.float32)
    order = _rising(tile)
    assert_array_equal(np.sort(order), np.tile(np.arange(50), (4, 1)))
    assert_array_equal(np.take_along_axis(tile, order, axis=1), np.sort(tile))


def test_dropping_settings_early_keeps_the_winner(monkeypatch):
    X, y = quiet_classes(1800, 20)
    hurried = mlcore.DCA(random_state=0).fit(X, y)
    monkeypatch.setattr(chunklet_base, "_N_FINALISTS", 1000)
    assert_array_equal(hurried.components_, mlcore.DCA(random_state=0).fit(X, y).components_)
