"""Every gradient against finite differences, and each fast objective against its plain formula."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, logsumexp, softmax

from mlcore.constraints.sampling import nearest_positives
from mlcore.estimators.framed import held_near
from mlcore.estimators.pairs.mmc import _NegatedRoot
from mlcore.objectives import Hinge, TraceProduct
from mlcore.objectives.all_pairs import KernelRegressionLoss, NeighborhoodLoss
from mlcore.objectives.bilinear import CrossDomainLoss
from mlcore.objectives.comparisons import ComparisonLoss, Comparisons
from mlcore.objectives.large_margin import LargeMarginLoss
from mlcore.objectives.losses import LOSSES
from mlcore.objectives.match_likelihood import MatchLikelihood
from mlcore.objectives.regularizers import REGULARIZERS
from mlcore.solvers.domains import Penalty
from mlcore.solvers.information_theoretic import BoundSlack
from tests.mlcore.problems import labelled, some_pairs, some_triplets

X, y = labelled(d=5)
PAIRS = some_pairs(y)
BOUNDED = Comparisons.of_pairs(X, PAIRS.indices, PAIRS.similar, np.where(PAIRS.similar, 2.0, 6.0), PAIRS.weights)
DISTANCES = Comparisons.of_pairs(X, PAIRS.indices, np.ones(70, bool), np.zeros(70), PAIRS.weights)
TRIPLETS = some_triplets(y).indices
RELATIVE = Comparisons.of_triplets(X, TRIPLETS, np.ones(len(TRIPLETS)), np.ones(len(TRIPLETS)))
seeds, ranks = st.integers(0, 1000), st.sampled_from([1, 2, 5])


def factor(seed, rank=5):
    return (np.eye(5) + 0.2 * np.random.default_rng(seed).normal(size=(5, 5)))[:rank] / 2


def assert_gradient(objective, at, symmetric=False):
    gradient = objective(at)[1]
    for direction in np.random.default_rng(0).normal(size=(3, *at.shape)):
        step = 1e-6 * (direction + direction.T if symmetric else direction)
        change = objective(at + step)[0] - objective(at - step)[0]
        assert change == pytest.approx(2 * np.vdot(gradient, step), rel=1e-4, abs=1e-10)


def others(embedded):
    return cdist(embedded, embedded, "sqeuclidean") + np.diag(np.full(len(embedded), np.inf))


@pytest.mark.parametrize(
    "data",
    [
        *(ComparisonLoss(kind, loss) for kind in (BOUNDED, RELATIVE) for loss in (*LOSSES.values(), Hinge(0.7))),
        ComparisonLoss(BOUNDED, BoundSlack(BOUNDED.bounds)),
        ComparisonLoss(DISTANCES, MatchLikelihood(PAIRS.similar, PAIRS.weights)),
        ComparisonLoss(DISTANCES, _NegatedRoot()),
    ],
    ids=lambda data: type(data.loss).__name__,
)
def test_losses_on_comparisons(data):
    G = factor(0)
    assert_gradient(held_near(data.of_factor, factor(1, 2), 3), G[:2])
    assert_gradient(data.of_matrix, G.T @ G, symmetric=True)
    assert_gradient(data.of_matrix, np.diag(G.T @ G))
    assert data.of_matrix(G.T @ G)[0] == pytest.approx(data.of_factor(G)[0])


@pytest.mark.parametrize(
    "regularizer", [*map(REGULARIZERS.get, ("frobenius", "trace", "logdet", "von_neumann")), TraceProduct(np.cov(X.T))]
)
def test_regularizers(regularizer):
    penalty, G = Penalty(regularizer, "psd"), factor(0)
    assert_gradient(penalty.of_factor, G)
    assert_gradient(penalty.of_factor, G[:2])
    for at in (G.T @ G, np.diag(G.T @ G)):
        assert_gradient(lambda A: (penalty.value(A), penalty.gradient(A)), at, symmetric=True)


@given(seeds, ranks, st.booleans(), st.sampled_from([36, 600]))
def test_nca(seed, rank, logarithmic, n):
    (points, codes), G = labelled(seed, n, 5), factor(seed, rank)
    loss = NeighborhoodLoss(points, codes, logarithmic=logarithmic)
    right = (softmax(-others(points @ G.T), axis=1) * (codes[:, None] == codes)).sum(axis=1)
    assert loss.of_factor(G)[0] == pytest.approx(-np.log(right).sum() if logarithmic else (1 - right).sum())
    assert_gradient(loss.of_factor, G)


def test_nca_holds_where_the_chances_underflow():
    G, loss = 60 * factor(0), NeighborhoodLoss(X.astype(np.float32), y, logarithmic=True)
    chances = np.where(y[:, None] == y, log_softmax(-others(X @ G.T), axis=1), -np.inf)
    assert logsumexp(chances, axis=1).min() < -750
    assert loss.of_factor(G)[0] == pytest.approx(-logsumexp(chances, axis=1).sum(), rel=1e-4)
    assert_allclose(
        loss.of_factor(G)[1], NeighborhoodLoss(X, y, logarithmic=True).of_factor(G)[1], rtol=1e-2, atol=1e-2
    )


@given(seeds, ranks, st.sampled_from([1, 3]))
def test_mlkr(seed, rank, n_targets):
    points, G = labelled(seed, 300, 5)[0], factor(seed, rank)
    targets = np.sin(points[:, :n_targets])
    loss = KernelRegressionLoss(points, targets)
    assert loss.of_factor(G)[0] == pytest.approx(
        np.sum((softmax(-others(points @ G.T), axis=1) @ targets - targets) ** 2)
    )
    assert_gradient(loss.of_factor, G)


@given(seeds, ranks)
def test_lmnn(seed, rank):
    (points, codes), G = labelled(seed, 300, 5), factor(seed, rank)
    loss, targets = LargeMarginLoss(points, codes, 0.4, 300), nearest_positives(points, codes, 2)
    loss.set_targets(targets)
    loss.refresh(G)
    distances = others(points @ G.T)
    near = np.take_along_axis(distances, targets, axis=1)
    hinges = np.maximum(1 + near[:, :, None] - distances[:, None, :], 0) * (codes[:, None] != codes)[:, None, :]
    assert loss.of_factor(G)[0] == pytest.approx(0.6 * near.sum() + 0.4 * hinges.sum())
    loss.smoothing = 0.3
    assert_gradient(loss.of_factor, G)


def test_sampled_impostors_estimate_the_whole_sum():
    points, codes = labelled(0, 1500, 5)
    values = []
    for most in (1500, 16):
        loss = LargeMarginLoss(points, codes, 1.0, most)
        loss.set_targets(nearest_positives(points, codes, 3))
        loss.refresh(factor(0))
        values.append(loss.of_factor(factor(0))[0])
    assert values[1] != values[0]
    assert values[1] == pytest.approx(values[0], rel=0.03)


def test_the_cross_domain_loss():
    source, target = labelled(0, 200, 5)[0], labelled(1, 900, 3)[0]
    same = np.arange(200)[:, None] % 3 == np.arange(900) % 3
    assert_gradient(
        CrossDomainLoss(source, target, same, source[:, :3] @ target.T, 1, -0.2, 3).of_matrix, factor(0, 3).T
    )
