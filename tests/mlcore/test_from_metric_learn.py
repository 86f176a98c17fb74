"""LFDA, LSML and SCML against their papers' formulas, and what else a user of metric-learn looks for."""

import cvxpy as cp
import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

from mlcore import LFDA, LSML, SCML, MetricKNN, MultiMetricLMNN, Pairs, Quadruplets, UnsatisfiableConstraintWarning
from tests.mlcore.problems import assert_optimal, labelled, some_triplets, squared

X, y = labelled()
EXACT = {"scale": None, "tol": 1e-9, "max_iter": 20_000, "random_state": 0}


def local_scatters_by_pairs(X, y, k):
    """Sugiyama's equations 9 to 12, a pair at a time."""
    distances, n = cdist(X, X), len(X)
    reach = [np.sort(distances[i, y == y[i]])[k] for i in range(n)]
    within, between = np.zeros((2, X.shape[1], X.shape[1]))
    for i, j in np.ndindex(n, n):
        half = np.outer(X[i] - X[j], X[i] - X[j]) / 2
        if y[i] == y[j]:
            affinity, size = np.exp(-(distances[i, j] ** 2) / (reach[i] * reach[j])), np.sum(y == y[i])
            within += affinity / size * half
            between += affinity * (1 / n - 1 / size) * half
        else:
            between += half / n
    return within, between


@given(st.integers(0, 1000), st.integers(1, 7), st.integers(1, 4))
def test_lfda_solves_the_papers_eigenproblem(seed, k, rank):
    X, y = labelled(seed, n=29)
    within, between = local_scatters_by_pairs(X, y, k)
    ratios, directions = (part[..., -rank:] for part in scipy.linalg.eigh(between, within))
    paper = {"n_neighbors": k, "shrinkage": 0, "scale": None, "max_samples": None}
    for embedding, expected in {"weighted": directions * ratios, "plain": directions}.items():
        found = LFDA(rank, embedding=embedding, **paper).fit(X, y).get_mahalanobis_matrix()
        assert_allclose(found, expected @ directions.T, rtol=1e-4, atol=1e-6)


def test_lfda_keeps_the_clusters_of_a_class_apart():
    random, cluster = np.random.default_rng(0), np.arange(300) % 3
    X = np.column_stack([5 * (cluster - 1), np.zeros(300)]) + random.normal(size=(300, 2)) * [0.5, 3]
    (direction,) = LFDA(1, random_state=0).fit(X, cluster == 1).components_  # the classes have one mean
    assert abs(direction[0]) > 5 * abs(direction[1])


def test_lsml_reaches_the_convex_optimum():
    random = np.random.default_rng(0)
    indices, weights = np.array([random.permutation(36)[:4] for _ in range(25)]), random.uniform(0.5, 1.5, 25)
    found = LSML(loss_weight=0.7, **EXACT).fit(X, constraints=Quadruplets(indices, weights=weights, n_samples=36))

    # [√near − √far]₊² is the least (√near − √t)² = near + t − 2√(near·t) over t ≤ far, or 0 if near is such a t.
    A, t = cp.Variable((4, 4), PSD=True), cp.Variable(25, nonneg=True)
    near, far = squared(X, indices[:, :2], A), squared(X, indices[:, 2:], A)
    losses = cp.hstack([near[m] + t[m] - 2 * cp.geo_mean(cp.hstack([near[m], t[m]])) for m in range(25)])
    cp.Problem(cp.Minimize(cp.trace(A) - cp.log_det(A) + 0.7 * weights @ losses), [t <= far]).solve("CLARABEL")
    assert np.abs(A.value - np.eye(4)).max() > 0.3
    assert_allclose(found.get_mahalanobis_matrix(), A.value, atol=2e-3)


def test_quadruplets_slice_score_and_name_contradictions():
    given = Quadruplets([[0, 1, 2, 3], [3, 4, 1, 5]], weights=[1, 2], n_samples=6)
    kept = given[np.array([5, 4, 3, 1])]
    assert (kept.indices.tolist(), kept.weights.tolist()) == ([[2, 1, 3, 0]], [2])
    line = np.array([[0.0], [1], [5], [9], [30], [2]])
    metric = LSML().fit(np.hstack([line, X[:6, :1]]), constraints=given)
    assert metric.score(np.hstack([line, 0 * line]), constraints=Quadruplets(given.indices, n_samples=6)) == 0.5
    with pytest.warns(UnsatisfiableConstraintWarning):
        LSML().fit(X, constraints=Quadruplets([[0, 1, 2, 2], [0, 1, 3, 4]], n_samples=36))


def test_scml_reaches_the_convex_optimum_with_few_directions():
    basis, triplets = np.random.default_rng(0).normal(size=(15, 4)), some_triplets(y)
    found = SCML(beta=0.05, basis=basis, shrinkage=0, **EXACT).fit(X, constraints=triplets)
    weights = np.array([found.weights_[np.isclose(found.basis_, row).all(axis=1)].sum() for row in basis])

    def objective(w):
        A = basis.T @ cp.diag(w) @ basis
        hinges = cp.pos(1 + squared(X, triplets.indices[:, :2], A) - squared(X, triplets.indices[:, ::2], A))
        return cp.mean(hinges) + 0.05 * cp.sum(w)

    assert_optimal(objective, weights, cp.Variable(15, nonneg=True))
    assert_allclose(found.get_mahalanobis_matrix(), basis.T * weights @ basis, atol=1e-9)
    assert len(found.weights_) < 8


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_pairs_from_arrays_point_to_the_given_rows(form):
    A, B = X[[0, 1, 0]], X[[1, 2, 3]]
    rows, pairs = Pairs.from_arrays(form(A), form(B), [1, -1, 1], weights=[1, 2, 3])
    assert_array_equal(scipy.sparse.csr_array(rows).toarray()[pairs.indices], np.stack([A, B], axis=1))
    assert (pairs.similar.tolist(), pairs.weights.tolist()) == ([True, False, True], [1, 2, 3])
    assert rows.shape[0] == (4 if form is np.asarray else 6)
    with pytest.raises(ValueError, match="same shape"):
        Pairs.from_arrays(A, B[:2])


def test_a_distance_without_an_embedding_is_a_function_too():
    metric = MultiMetricLMNN(random_state=0).fit(X, y)
    distance = metric.get_metric()
    assert distance(X[0], X[1]) == pytest.approx(metric.paired_distances(X[:1], X[1:2])[0])
    assert distance(X[0], X[1], squared=True) == pytest.approx(distance(X[0], X[1]) ** 2)
    with pytest.raises(ValueError, match="two rows of 4"):
        distance(X[0], X[1, :3])


@pytest.mark.parametrize(("class_weight", "factors"), [("balanced", [1 / 30, 1 / 6]), ({"rare": 3}, [1, 3])])
def test_class_weights_multiply_the_votes(class_weight, factors):
    labels, new = np.where(np.arange(36) % 6, "common", "rare"), labelled(1)[0]
    votes = KNeighborsClassifier(7).fit(X, labels).predict_proba(new) * factors
    found = MetricKNN(n_neighbors=7, class_weight=class_weight).fit(X, labels).predict_proba(new)
    assert_allclose(found, votes / votes.sum(axis=1, keepdims=True), atol=1e-3)
    with pytest.raises(ValueError, match="'rar', which is not among the labels"):
        MetricKNN(class_weight={"rar": 3}).fit(X, labels)
