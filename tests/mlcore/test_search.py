import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_info

from mlcore import RCA, MetricKNN
from mlcore.search import highest_scores, nearest_neighbors


@given(st.integers(0, 1000), st.integers(2, 2500), st.sampled_from([np.float32, np.float64]), st.sampled_from([0, 1e4]))
def test_search_equals_brute_force(seed, n, dtype, offset):
    random = np.random.default_rng(seed)
    gallery, queries = ((random.normal(size=(rows, 5)) + offset).astype(dtype) for rows in (n, 300))
    k, exact = int(random.integers(1, min(n, 20) + 1)), cdist(queries, gallery)
    distances, indices = nearest_neighbors(gallery, queries, k=k)
    assert_allclose(distances, np.sort(exact, axis=1)[:, :k], rtol=1e-6)
    assert_allclose(np.take_along_axis(exact, indices, axis=1), distances, rtol=1e-6)


def test_no_row_is_its_own_neighbour_even_among_duplicates():
    distances, indices = nearest_neighbors([[0.0], [0.0], [0.0], [2.0]], k=2)
    assert_array_equal(indices, [[1, 2], [0, 2], [0, 1], [0, 1]])
    assert_array_equal(distances, [[0, 0]] * 3 + [[2, 2]])


def test_a_query_is_never_answered_from_its_group():
    distances, indices = nearest_neighbors([[0.0], [1.0], [3.0]], [[0.0]], k=2, exclude=([7, 7, 8], [7]))
    assert_array_equal(indices, [[2, -1]])
    assert_array_equal(distances, [[3, np.inf]])


def test_highest_scores_serves_any_similarity():
    gallery, queries = np.random.default_rng(0).integers(-3, 4, size=(2, 5000, 3)).astype(float)
    indices = highest_scores(lambda a, b: a @ b.T, gallery, queries[:40], k=7)[1]
    assert_array_equal(indices, np.argsort(-queries[:40] @ gallery.T, axis=1, kind="stable")[:, :7])


def test_search_gives_blas_its_threads_back():
    before = threadpool_info()
    nearest_neighbors(np.random.default_rng(0).normal(size=(900, 3)))
    assert threadpool_info() == before


def test_too_many_neighbours_are_refused():
    with pytest.raises(ValueError, match="at most 2"):
        nearest_neighbors(np.eye(3), k=3)


def test_the_classifier_is_knn_in_the_learned_space():
    X, y = load_wine(return_X_y=True)
    metric = RCA(n_components=1, random_state=0).fit(X[::3], y[::3])
    ours = MetricKNN(FrozenEstimator(metric), 5).fit(X[::2], y[::2])
    theirs = KNeighborsClassifier(5).fit(metric.transform(X[::2]), y[::2])
    assert_allclose(ours.predict_proba(X[1::2]), theirs.predict_proba(metric.transform(X[1::2])), atol=1e-8)


def test_a_tied_vote_goes_to_the_nearest():
    assert MetricKNN(n_neighbors=2).fit([[0], [3]], ["a", "b"]).predict([[1], [2]]).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.array([[0.0, np.nan]]), "NaN"),
        (np.array([[0.0, np.inf]]), "infinity"),
        (np.array([[0.0, -np.inf]], np.float32), "infinity"),
        (np.empty((0, 2)), "0 sample"),
        (np.zeros(2), "2D array"),
    ],
)
def test_bad_rows_are_named(rows, cause):
    with pytest.raises(ValueError, match=cause):
        nearest_neighbors(rows, np.eye(2))
    with pytest.raises(ValueError, match=cause):
        nearest_neighbors(np.eye(2), rows)


@given(st.integers(0, 10_000), st.sampled_from([np.float32, np.float64]))
def test_a_query_alone_equals_brute_force_and_a_tie_goes_to_the_earlier_row(seed, dtype):
    gallery, queries = np.random.default_rng(seed).integers(3, size=(2, 30, 4)).astype(dtype)  # many tie
    (distances,), (rows,) = nearest_neighbors(gallery, queries[:1], k=7)
    expected = sorted((distance, row) for row, distance in enumerate(cdist(queries[:1], gallery)[0]))[:7]
    assert_allclose(np.column_stack([distances, rows]), expected)
