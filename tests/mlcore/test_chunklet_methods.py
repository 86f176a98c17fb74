import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from mlcore import DCA, PRCA, RCA, Chunklets, MetricKNN
from mlcore.solvers.soft_chunklets import move_memberships

WINE, CULTIVAR = load_wine(return_X_y=True)
TEXTBOOK = {"shrinkage": 0, "scale": None}


def soft_problem(seed, n=40, d=4, k=3):
    random = np.random.default_rng(seed)
    return random.normal(size=(n, d)) * random.uniform(0.3, 3, d), random.dirichlet(np.full(k, 0.5), n)


def within_scatter(X, P):
    means = P.T @ X / np.maximum(P.sum(axis=0), 1e-300)[:, None]
    return sum(P[i, k] * np.outer(X[i] - means[k], X[i] - means[k]) for i, k in np.ndindex(P.shape)) / len(X)


def test_rca_worked_by_hand():
    X = np.array([[-2, 0], [2, 0], [5, -1], [5, 1], [90, 90]])
    metric = RCA(**TEXTBOOK).fit(X, constraints=Chunklets([0, 0, 1, 1, -1]))
    assert_allclose(metric.get_mahalanobis_matrix(), [[1 / 2, 0], [0, 2]], atol=1e-12)


def test_rca_solves_its_convex_programme():
    X, P = soft_problem(0)
    ids, M = P.argmax(axis=1), cp.Variable((4, 4), PSD=True)
    cp.Problem(cp.Maximize(cp.log_det(M)), [cp.trace(M @ within_scatter(X, np.eye(3)[ids])) <= 4]).solve("CLARABEL")
    assert_allclose(RCA(**TEXTBOOK).fit(X, ids).get_mahalanobis_matrix(), M.value, atol=1e-3)


def test_dca_without_links_spans_fishers_directions():
    components = DCA(emphasis=None, **TEXTBOOK).fit(WINE, CULTIVAR).components_
    assert components.shape == (2, 13)
    assert subspace_angles(components.T, LinearDiscriminantAnalysis().fit(WINE, CULTIVAR).scalings_).max() < 1e-6


def test_dca_separates_linked_chunklets_only():
    cross = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    X, ids = np.vstack([cross + centre for centre in ([0, 0], [9, 0], [0, 9])]), np.arange(3).repeat(4)
    for link, axis in (([0, 1], [1, 0]), ([0, 2], [0, 1])):
        metric = DCA(emphasis=None, **TEXTBOOK).fit(X, constraints=Chunklets(ids, negative_links=[link]))
        assert_allclose(metric.components_, np.sqrt(2) * np.array([axis]), atol=1e-9)


@given(st.integers(0, 1000), st.sampled_from([0.001, 0.05, 0.4, 5]), st.sampled_from([0, 0.5]))
def test_prca_descends_and_keeps_p_feasible(seed, gamma, shrinkage):
    X, prior = soft_problem(seed)
    metric = PRCA(gamma=gamma, shrinkage=shrinkage, emphasis=0, scale=None, tol=1e-7, max_iter=2000)
    P = metric.fit(X, constraints=Chunklets(prior)).probabilities_

    assert (np.diff(metric.objective_history_) <= 1e-9).all()
    assert metric.objective_history_[-1] < metric.objective_history_[0]
    assert P.min() >= 0
    assert_allclose(P.sum(axis=1), 1)
    assert ((P - prior) ** 2).sum() <= gamma * len(X)
    M, ridge = metric.get_mahalanobis_matrix(), shrinkage * np.trace(within_scatter(X, prior)) / 4
    objective = (1 - shrinkage) * np.sum(M * within_scatter(X, P)) + ridge * np.trace(M) - np.linalg.slogdet(M)[1]
    assert_allclose(metric.objective_history_[-1], objective, rtol=1e-7)


@pytest.mark.parametrize("budget", [0.05, 3.0, 500.0])
def test_the_membership_step_is_the_convex_optimum(budget):
    prior, costs = soft_problem(1, n=15, k=4)[1], np.random.default_rng(2).random((15, 4))
    P, found = cp.Variable((15, 4), nonneg=True), np.empty((15, 4))
    limits = [cp.sum(P, axis=1) == 1, cp.sum_squares(P - prior) <= budget]
    best = cp.Problem(cp.Minimize(cp.sum(cp.multiply(P, costs))), limits).solve("CLARABEL")
    move_memberships(prior, costs.copy(), budget, found)
    assert_allclose(np.sum(found * costs), best, rtol=1e-6)


def test_prca_with_certain_memberships_is_rca():
    soft = PRCA(gamma=0, emphasis=0, **TEXTBOOK).fit(WINE, constraints=Chunklets(np.eye(3)[CULTIVAR]))
    expected = np.linalg.inv(within_scatter(WINE, np.eye(3)[CULTIVAR]))
    assert_allclose(soft.get_mahalanobis_matrix(), expected, rtol=1e-6)
    assert_allclose(RCA(**TEXTBOOK).fit(WINE, CULTIVAR).get_mahalanobis_matrix(), expected, rtol=1e-6)


def test_prca_learns_from_noisy_tags():
    random, theme = np.random.default_rng(0), np.arange(900) % 6
    X = np.hstack(
        [random.normal(size=(6, 5))[theme] + 0.3 * random.normal(size=(900, 5)), 3 * random.normal(size=(900, 20))]
    )
    heard = np.where(random.random((600, 3)) < 0.3, random.integers(6, size=(600, 3)), theme[:600, None])
    tags = [[f"{one}-{random.integers(4)}" for one in row] for row in heard]
    metric = PRCA(random_state=0).fit(X[:600], constraints=Chunklets.from_tags(tags))

    def held_out(points):
        return MetricKNN().fit(points[:600], theme[:600]).score(points[600:], theme[600:])

    assert held_out(X) < 0.5
    assert held_out(metric.transform(X)) > 0.9


@pytest.mark.parametrize("cls", [RCA, DCA, PRCA])
def test_a_singular_scatter_stays_finite_without_shrinkage(cls):
    X = np.column_stack([WINE, WINE[:, 0] + WINE[:, 1], np.ones(len(WINE))])
    assert cls(shrinkage=0, scale="standard", random_state=0).fit(X, CULTIVAR).score(X, CULTIVAR) > 0.95
