import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax
from sklearn.datasets import load_wine, make_classification, make_friedman1
from sklearn.model_selection import train_test_split

import mlcore
from mlcore import ITML, LDML, LMNN, MLKR, MMC, NCA, AutoMetric, Chunklets, MetricKNN, Pairs, Triplets
from mlcore.evaluation import knn_accuracy
from tests.mlcore.problems import (
    assert_optimal,
    labelled,
    logdet_divergence,
    some_pairs,
    some_triplets,
    squared,
    variable,
)

X, y = labelled()
PAIRS, TRIPLETS = some_pairs(y), some_triplets(y)
EXACT = {"scale": None, "tol": 1e-8, "max_iter": 20_000, "random_state": 0}
pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def sides(triplets, A):
    return (squared(X, triplets[:, [0, side]], A) for side in (1, 2))


@pytest.mark.parametrize("solver", ["bregman", "lbfgs"])
@pytest.mark.parametrize("prior", [None, np.diag([4, 1, 1, 0.2]) + 0.1])
def test_itml_reaches_the_optimum(solver, prior):
    bounds, inverse = np.where(PAIRS.similar, 1.5**2, 4.0**2), np.linalg.inv(np.eye(4) if prior is None else prior)
    found = ITML(gamma=2, bounds=(1.5, 4), prior=prior, solver=solver, **EXACT).fit(X, constraints=PAIRS)

    A, slack = variable(), cp.Variable(70)
    cost = cp.trace(A @ inverse) - cp.log_det(A) - np.linalg.slogdet(inverse)[1] - 4
    cost += 2 * PAIRS.weights @ (slack / bounds - cp.log(slack / bounds) - 1)
    limits = [cp.multiply(np.where(PAIRS.similar, 1, -1), squared(X, PAIRS.indices, A) - slack) <= 0]
    assert found.objective_history_[-1] == pytest.approx(
        cp.Problem(cp.Minimize(cost), limits).solve("CLARABEL"), rel=1e-5
    )
    assert_allclose(found.get_mahalanobis_matrix(), A.value, atol=2e-3)


def test_itml_meets_hard_constraints_at_the_least_cost():
    pairs, A = Pairs(PAIRS.indices[:5], PAIRS.similar[:5], distances=[1, 4, 2, 3, 2], n_samples=len(X)), variable()
    found = ITML(gamma=np.inf, **EXACT).fit(X, constraints=pairs)
    signs = np.where(pairs.similar, 1, -1)
    limit = cp.multiply(signs, squared(X, pairs.indices, A) - pairs.distances**2) <= 0
    assert_optimal(logdet_divergence, found.get_mahalanobis_matrix(), A, [limit])
    assert (signs * (found.paired_distances(*X[pairs.indices.T]) - pairs.distances) < 1e-3).all()


@pytest.mark.parametrize("solver", ["bregman", "lbfgs"])
def test_itml_on_triplets_reaches_the_optimum(solver):
    margins = sum(side.value for side in sides(TRIPLETS.indices, np.eye(4))) / 4

    def objective(A):
        near, far = sides(TRIPLETS.indices, A)
        return logdet_divergence(A) + cp.sum(cp.pos(1 + (near - far) / margins))

    assert_optimal(
        objective, ITML(gamma=1, solver=solver, **EXACT).fit(X, constraints=TRIPLETS).get_mahalanobis_matrix()
    )


def test_itml_matches_target_distances_in_their_own_units():
    targets = 500 * np.linalg.norm((X[PAIRS.indices[:, 0]] - X[PAIRS.indices[:, 1]]) * [3, 1, 1, 0.3], axis=1)
    metric = ITML(gamma=1000, random_state=0).fit(
        X, constraints=Pairs(PAIRS.indices, distances=targets, n_samples=len(X))
    )
    assert_allclose(metric.paired_distances(*X[PAIRS.indices.T]), targets, rtol=0.01)


def test_itml_without_violations_returns_its_covariance_prior():
    metric = ITML(prior="covariance", bounds=(1e3, 1e-3), tol=1e-8).fit(
        X, constraints=Pairs([[0, 3]], n_samples=len(X))
    )
    assert_allclose(metric.get_mahalanobis_matrix(), np.linalg.inv(np.cov(X.T, bias=True)), atol=1e-8)


@pytest.mark.parametrize("given", ["labels", "triplets"])
def test_lmnn_reaches_the_optimum(given):
    targets = np.argsort(np.where((y[:, None] == y) & ~np.eye(len(y), dtype=bool), cdist(X, X), np.inf), axis=1)[:, :2]
    triplets = np.array(
        [(i, j, other) for i in range(len(y)) for j in targets[i] for other in np.flatnonzero(y != y[i])]
    )

    def objective(A):
        near, far = sides(triplets, A)
        return 0.7 * cp.sum(squared(X, np.unique(triplets[:, :2], axis=0), A)) + 0.3 * cp.sum(cp.pos(1 + near - far))

    metric = LMNN(n_neighbors=2, push=0.3, alpha=0, n_passes=1, max_impostors=None, **EXACT)
    metric.fit(X, y, constraints=None if given == "labels" else Triplets(triplets, n_samples=len(X)))
    assert_optimal(objective, metric.get_mahalanobis_matrix())


@pytest.mark.parametrize("diagonal", [False, True])
def test_mmc_reaches_the_optimum(diagonal):
    (near, near_shares), (far, far_shares) = (
        (PAIRS.indices[kind], PAIRS.weights[kind] / PAIRS.weights[kind].sum())
        for kind in (PAIRS.similar, ~PAIRS.similar)
    )
    found, A = (
        MMC(diagonal=diagonal, shrinkage=0, **EXACT).fit(X, constraints=PAIRS),
        variable("diagonal" if diagonal else "psd"),
    )
    limit = far_shares @ cp.sqrt(squared(X, far, A)) >= 1
    assert_optimal(lambda A: near_shares @ squared(X, near, A), found.get_mahalanobis_matrix(), A, [limit])
    assert far_shares @ found.paired_distances(*X[far.T]) == pytest.approx(1)


@pytest.mark.parametrize("domain", ["psd", "unconstrained"])
def test_ldml_reaches_the_optimum(domain):
    pairs = some_pairs(y, 200)
    metric = LDML(domain=domain, alpha=0, **EXACT).fit(X, constraints=pairs)

    def objective(A):
        threshold = metric.threshold_ if A.is_constant() else cp.Variable()
        return pairs.weights @ cp.logistic(
            cp.multiply(np.where(pairs.similar, 1, -1), squared(X, pairs.indices, A) - threshold)
        )

    assert_optimal(objective, A := metric.get_mahalanobis_matrix(), variable(domain))
    assert_allclose(
        metric.paired_proba(*X[pairs.indices.T]), expit(metric.threshold_ - squared(X, pairs.indices, A).value)
    )


@pytest.mark.parametrize("normalize", [False, True])
def test_ldml_is_calibrated_on_new_pairs(normalize):
    points, codes = labelled(0, 900, 8)
    metric, new = (
        LDML(normalize=normalize, random_state=0).fit(points, constraints=some_pairs(codes, 3000)),
        some_pairs(codes, 6000, 1),
    )
    chances = metric.paired_proba(*points[new.indices.T])
    for band in (chances < 0.2, (chances > 0.2) & (chances < 0.6), chances > 0.6):
        assert new.similar[band].mean() == pytest.approx(chances[band].mean(), abs=0.06)


@pytest.mark.parametrize("objective", ["log", "sum"])
def test_nca_finds_rings_among_noise(objective):
    random, ring = np.random.default_rng(0), np.arange(600) % 2
    angle = random.uniform(0, 2 * np.pi, 600)
    points = np.column_stack(
        [(1 + ring) * np.cos(angle), (1 + ring) * np.sin(angle), 1.3 * random.normal(size=(600, 4))]
    )
    metric = NCA(objective=objective, random_state=0).fit(points[:400], ring[:400])
    assert knn_accuracy(points[:400], ring[:400], points[400:], ring[400:]) < 0.8
    embedded = metric.transform(points)
    assert knn_accuracy(embedded[:400], ring[:400], embedded[400:], ring[400:]) > 0.97


def test_mlkr_predicts_by_its_kernel_and_ignores_idle_columns():
    points, target = make_friedman1(900, 10, noise=0.5, random_state=0)
    targets = np.column_stack([target, 1e4 * points[:, 0]])
    metric = MLKR(random_state=0).fit(points[:600], targets[:600])
    expected = softmax(-(metric.pairwise_distances(points[600:], points[:600]) ** 2), axis=1) @ targets[:600]
    assert_allclose(metric.predict(points[600:]), expected)
    assert metric.score(points[600:], targets[600:]) > 0.88
    weights = np.diag(metric.get_mahalanobis_matrix())
    assert weights[5:].max() < weights[:5].min() / 3


@pytest.mark.parametrize("method", [LMNN, NCA, ITML, MMC, AutoMetric])
def test_chunklets_label_some_rows(method):
    known = np.arange(len(y)) < 24
    partial = method(random_state=0).fit(X, constraints=Chunklets(np.where(known, y, -1)))
    assert_allclose(partial.components_, method(random_state=0).fit(X[known], y[known]).components_)


def test_auto_metric_keeps_the_best_and_says_which():
    wine, cultivar = load_wine(return_X_y=True)
    auto = AutoMetric(max_candidates=2, random_state=0).fit(wine, cultivar)
    assert list(auto.scores_) == ["Euclidean", "Standardised", "LMNN", "NCA"]
    assert auto.scores_[auto.best_name_] == max(auto.scores_.values())
    assert_allclose(auto.transform(wine), auto.best_estimator_.transform(wine))

    hurried = AutoMetric(time_budget=0, random_state=0).fit(wine, cultivar)
    assert (hurried.best_name_, hurried.best_estimator_) == ("Standardised", None)
    assert_allclose(hurried.components_, np.diag(1 / wine.std(axis=0)))


# These ignore labels or make each class one blob, by their nature; docs/methods.md says so.
FOOLED = {"Whitening", "UnsupervisedEmbedding", "LDA", "MPCKMeans", "SiameseNetwork"}
NOT_FOR_NEGATIVE_VALUES = {"ChiSquareLMNN"}
METHODS = {name for name in mlcore.__all__ if hasattr(getattr(mlcore, name), "pairwise_scores")}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(METHODS - FOOLED - NOT_FOR_NEGATIVE_VALUES))
def test_the_defaults_are_not_fooled_by_classes_of_several_clusters(name):
    data = make_classification(5000, 50, n_informative=10, n_redundant=0, n_classes=5, random_state=0)
    train, test, train_y, test_y = train_test_split(*data, test_size=0.3, random_state=0)
    learned, unlearned = (
        MetricKNN(metric).fit(train, train_y).score(test, test_y)
        for metric in (getattr(mlcore, name)(random_state=0), None)
    )
    assert learned >= unlearned - 0.02
