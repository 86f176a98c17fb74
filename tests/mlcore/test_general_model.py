import itertools

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import xlogy
from sklearn.datasets import load_wine

from mlcore import MetricKNN, Pairs, RegularizedMetric, load, save
from mlcore.objectives import Frobenius, Loss, Regularizer, TraceProduct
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
C = np.cov(X.T)
EXACT = {"scale": None, "tol": 1e-7, "max_iter": 20_000, "random_state": 0, "loss_weight": 0.5}

LOSSES = {
    "hinge": cp.pos,
    "squared_hinge": lambda v: cp.square(cp.pos(v)),
    "logistic": cp.logistic,
    "squared": cp.square,
}


def von_neumann(A):
    if A.is_constant():
        eigenvalues = np.linalg.eigvalsh(A.value).clip(0)
        return cp.Constant(np.sum(xlogy(eigenvalues, eigenvalues) - eigenvalues + 1))
    return -cp.von_neumann_entr(A) - cp.trace(A) + 4


REGULARIZERS = {
    "frobenius": lambda A: cp.sum_squares(A) / 2,
    "trace": cp.normNuc,
    "trace_product": lambda A: cp.trace(A @ C),
    "logdet": logdet_divergence,
    "von_neumann": von_neumann,
    "l1": lambda A: cp.sum(cp.abs(A)),
    "l21": lambda A: cp.sum(cp.norm(A, axis=1)),
}


def fits_together(regularizer, domain, solver, loss):
    if domain == "unconstrained" and regularizer in ("logdet", "von_neumann", "trace_product"):
        return False
    if solver == "bregman":
        return (regularizer, domain, loss) == ("logdet", "psd", "hinge")
    rough = (regularizer in ("l1", "l21") and domain != "diagonal") or (regularizer, domain) == (
        "trace",
        "unconstrained",
    )
    return not (solver == "lbfgs" and rough)


def combinations():
    """Every combination is a slow test. A spread of them, in which each part occurs, also runs with the quick ones."""
    solvers = ("lbfgs", "proximal", "bregman", "stochastic", "cutting_planes")
    every = itertools.product(REGULARIZERS, ("psd", "diagonal", "unconstrained"), solvers, LOSSES)
    for index, parts in enumerate(parts for parts in every if fits_together(*parts)):
        yield pytest.param(*parts, marks=() if index % 7 == 0 or "bregman" in parts else pytest.mark.slow)


@pytest.mark.parametrize(("regularizer", "domain", "solver", "loss"), list(combinations()))
@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_pairs_reach_the_optimum(regularizer, domain, solver, loss):
    def objective(A):
        violations = cp.multiply(
            np.where(PAIRS.similar, 1, -1), squared(X, PAIRS.indices, A) - np.where(PAIRS.similar, 1, 9)
        )
        return REGULARIZERS[regularizer](A) + 0.5 * PAIRS.weights @ LOSSES[loss](violations)

    penalty = TraceProduct(C) if regularizer == "trace_product" else regularizer
    metric = RegularizedMetric(loss=loss, regularizer=penalty, domain=domain, solver=solver, bounds=(1, 3), **EXACT)
    found = metric.set_params(tol=1e-6).fit(X, constraints=PAIRS).get_mahalanobis_matrix()
    assert_optimal(objective, found, variable(domain))
    if domain == "diagonal":
        assert_array_equal(found, np.diag(np.diag(found)))


@pytest.mark.parametrize("solver", ["lbfgs", "proximal", "bregman", "stochastic", "cutting_planes"])
def test_triplets_reach_the_optimum(solver):
    def objective(A):
        near, far = (squared(X, TRIPLETS.indices[:, [0, side]], A) for side in (1, 2))
        return logdet_divergence(A) + 0.5 * cp.sum(cp.pos(2 + near - far))

    metric = RegularizedMetric(solver=solver, margin=2, **EXACT).fit(X, constraints=TRIPLETS)
    assert_optimal(objective, metric.get_mahalanobis_matrix())


@pytest.mark.parametrize(("loss", "cost"), [("squared", cp.square), ("hinge", cp.abs), ("squared_hinge", cp.square)])
def test_target_distances_reach_the_optimum(loss, cost):
    targets = np.linalg.norm((X[PAIRS.indices[:, 0]] - X[PAIRS.indices[:, 1]]) * [2, 0, 1, 0.5], axis=1) + 0.3
    metric = RegularizedMetric(loss=loss, regularizer=Frobenius(1), **EXACT)
    metric.fit(X, constraints=Pairs(PAIRS.indices, distances=targets, n_samples=len(X)))

    def objective(A):
        return cp.sum_squares(A - np.eye(4)) / 2 + 0.5 * cp.sum(cost(squared(X, PAIRS.indices, A) - targets**2))

    assert_optimal(objective, metric.get_mahalanobis_matrix())


@pytest.mark.parametrize("solver", ["lbfgs", "proximal"])
def test_a_rank_limit_recovers_a_planted_metric_in_its_own_units(solver):
    G = np.array([[1.0, -2, 0, 1]]) * 50
    targets = np.abs((X[PAIRS.indices[:, 0]] - X[PAIRS.indices[:, 1]]) @ G[0])
    metric = RegularizedMetric(1, loss="squared", regularizer="trace", solver=solver, loss_weight=1e3, tol=1e-8)
    metric.fit(X, constraints=Pairs(PAIRS.indices, distances=targets, n_samples=len(X)))
    assert_allclose(metric.components_, -G, atol=0.1)


def test_l21_drops_the_columns_that_do_not_matter():
    random, classes = np.random.default_rng(0), np.arange(120) % 2
    data = np.column_stack([4 * classes, np.zeros((120, 5))]) + random.normal(size=(120, 6))
    metric = RegularizedMetric(regularizer="l21", n_neighbors=None, loss_weight=0.01, random_state=0).fit(data, classes)
    assert metric.components_.any(axis=0).tolist() == [True] + [False] * 5


class Exponential(Loss):
    def value(self, violations):
        return np.exp(violations / 10)

    def derivative(self, violations):
        return np.exp(violations / 10) / 10


class NearCovariance(Regularizer):
    def value(self, A):
        return np.sum((A - C) ** 2)

    def gradient(self, A):
        return 2 * (A - C)


@pytest.mark.parametrize("solver", ["auto", "proximal", "stochastic"])
def test_a_users_own_parts_are_solved_and_saved(solver, tmp_path):
    def objective(A):
        near, far = (squared(X, TRIPLETS.indices[:, [0, side]], A) for side in (1, 2))
        return cp.sum_squares(A - C) + 0.5 * cp.sum(cp.exp((1 + near - far) / 10))

    metric = RegularizedMetric(loss=Exponential(), regularizer=NearCovariance(), solver=solver, margin=1, **EXACT)
    assert_optimal(objective, metric.fit(X, constraints=TRIPLETS).get_mahalanobis_matrix())
    save(metric, tmp_path / "metric")
    with pytest.raises(ValueError, match="Exponential"):
        load(tmp_path / "metric")
    again = load(tmp_path / "metric", custom_objects={"Exponential": Exponential(), "NearCovariance": NearCovariance()})
    assert_allclose(again.fit(X, constraints=TRIPLETS).components_, metric.components_)


def test_an_unconstrained_metric_has_scores_and_no_embedding(tmp_path):
    wine, cultivar = load_wine(return_X_y=True)
    metric = RegularizedMetric(regularizer=Frobenius(1), domain="unconstrained", loss_weight=50, n_neighbors=None)
    save(metric.set_params(random_state=0).fit(wine, cultivar), tmp_path / "metric")
    metric, gaps = load(tmp_path / "metric"), wine[:50] - wine[50:100]
    assert not any(hasattr(metric, name) for name in ("transform", "pairwise_distances", "paired_distances"))
    assert (metric.signs_ < 0).any()
    expected = -np.einsum("ij,jk,ik->i", gaps, metric.get_mahalanobis_matrix(), gaps)
    assert_allclose(metric.paired_scores(wine[:50], wine[50:100]), expected)
    assert_allclose(np.diag(metric.pairwise_scores(wine[:50], wine[50:100])), expected)
    assert metric.score(wine, cultivar) > 0.9
    assert (
        MetricKNN(metric.set_params(loss_weight=0.05)).fit(wine[::2], cultivar[::2]).score(wine[1::2], cultivar[1::2])
        > 0.9
    )


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"solver": "bregman", "regularizer": "trace"}, "'bregman' needs the LogDet regularizer, not Trace"),
        ({"solver": "bregman", "loss": "logistic"}, "hinge loss, not Logistic"),
        ({"solver": "lbfgs", "regularizer": "l1"}, "smooth on the domain, which L1 is not"),
        ({"solver": "cutting_planes", "regularizer": NearCovariance()}, "prox, which NearCovariance lacks"),
        ({"domain": "unconstrained"}, "LogDet has no minimum"),
        ({"loss": "huber"}, "loss must be one of"),
        ({"regularizer": "l1", "loss_weight": 1e-9}, "Raise loss_weight"),
        ({"regularizer": "trace", "loss_weight": 1e-9}, "Raise loss_weight"),
    ],
)
def test_parts_that_do_not_fit_are_refused_by_name(parts, message):
    with pytest.raises(ValueError, match=message):
        RegularizedMetric(**parts).fit(X, y)
