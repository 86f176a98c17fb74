"""The kernel, boosted, neural and local methods, on the cases that a global linear metric cannot solve."""

from unittest.mock import Mock

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.tree import DecisionTreeRegressor

import mlcore
from mlcore import (
    ITML,
    LDML,
    LMNN,
    NCA,
    POLA,
    ChiSquareLMNN,
    GradientBoostedLMNN,
    KernelITML,
    Kernelized,
    LocalDistances,
    MetricKNN,
    MultiMetricLMNN,
    MultiTaskLMNN,
    NeuralNCA,
    SiameseNetwork,
    TraceNormMetric,
)
from mlcore.constraints.sampling import nearest_positives
from mlcore.distances.trees import Forest
from mlcore.estimators.neural.losses import neighborhood_loss, pair_loss
from mlcore.objectives.all_pairs import NeighborhoodLoss
from mlcore.objectives.chi_square import ChiSquareMargins, stochastic
from mlcore.objectives.large_margin import LargeMarginLoss
from tests.mlcore.problems import labelled, some_pairs, some_triplets
from tests.mlcore.test_gradients import assert_gradient

IRIS, SPECIES = load_iris(return_X_y=True)


def xor(seed, count=400):
    random, corners = np.random.default_rng(seed), np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])
    return corners[np.arange(count) % 4] + 0.25 * random.normal(size=(count, 2)), np.arange(count) % 4 // 2


def pair_auc(method):
    (X, y), (held, classes) = xor(0), xor(1)
    return roc_auc_score(
        (classes[:, None] == classes).ravel(),
        clone(method).set_params(random_state=0).fit(X, y).pairwise_scores(held).ravel(),
    )


@pytest.mark.parametrize(
    "method",
    [
        Kernelized(LDML(alpha=0)),
        KernelITML(kernel="rbf", n_neighbors=None),
        TraceNormMetric(kernel="rbf", n_neighbors=None),
        POLA(kernel="rbf", n_neighbors=None),
        GradientBoostedLMNN(),
        SiameseNetwork(),
        NeuralNCA(),
    ],
    ids=repr,
)
def test_nonlinear_methods_solve_xor(method):
    assert pair_auc(method) >= 0.95


@pytest.mark.parametrize(
    "method", [LMNN(), NCA(), LDML(), ITML(n_neighbors=None), TraceNormMetric(n_neighbors=None)], ids=repr
)
def test_linear_methods_cannot(method):
    assert pair_auc(method) < 0.75


def own_columns(seed, count):
    """Each class is tight in three columns of its own, and loose in the others."""
    random, codes = np.random.default_rng(seed), np.arange(count) % 4
    return random.normal(size=(count, 12)) * np.where(np.arange(12) // 3 == codes[:, None], 0.15, 1), codes


@pytest.mark.parametrize("method", [LocalDistances, MultiMetricLMNN])
def test_local_methods_beat_a_global_metric_where_classes_differ_in_their_columns(method):
    local, *others = (
        MetricKNN(one(random_state=0)).fit(*own_columns(0, 400)).score(*own_columns(1, 1000))
        for one in (method, LMNN, NCA)
    )
    assert local > max(others) + 0.05


def test_each_task_gets_its_own_column():
    X, tasks = np.random.default_rng(0).normal(size=(600, 5)), np.arange(600) % 2
    metric = MultiTaskLMNN(random_state=0).fit(X, X[np.arange(600), tasks] > 0, tasks=tasks)
    assert [np.diag(metric.for_task(task).get_mahalanobis_matrix()).argmax() for task in (0, 1)] == [0, 1]


def test_the_chi_square_objective_and_its_gradient():
    random, codes = np.random.default_rng(0), np.arange(60) % 3
    points, S = random.dirichlet(np.ones(6), 60), random.normal(size=(4, 6))
    loss, targets = ChiSquareMargins(points, codes, 0.4, None), nearest_positives(points, codes, 2)
    loss.margin = 0.02
    loss.set_targets(targets)
    loss.refresh(S)
    distances = -additive_chi2_kernel(points @ stochastic(S).T) / 2
    near = np.take_along_axis(distances, targets, axis=1)
    hinges = np.maximum(0.02 + near[:, :, None] - distances[:, None, :], 0) * (codes[:, None] != codes)[:, None, :]
    assert 0.02 * loss.of_factor(S)[0] == pytest.approx(0.6 * near.sum() + 0.4 * hinges.sum())
    loss.smoothing = 0.3
    assert_gradient(loss.of_factor, S)


def test_chi_square_lmnn_keeps_histograms_and_beats_plain_chi_square():
    def counts(seed):
        random, codes = np.random.default_rng(seed), np.arange(300) % 2
        first = random.beta(5 + 4 * codes, 9 - 4 * codes)[:, None]
        return np.hstack(
            [first * random.dirichlet(np.full(8, 0.3), 300), (1 - first) * random.dirichlet(np.full(8, 0.3), 300)]
        ), codes

    (X, y), (held, classes) = counts(0), counts(1)
    metric = ChiSquareLMNN(random_state=0).fit(X, y)
    assert metric.bin_map_.min() >= 0
    assert_allclose(metric.bin_map_.sum(axis=0), 1)
    assert_allclose(
        metric.pairwise_distances(7 * held, X) ** 2,
        -additive_chi2_kernel(held @ metric.bin_map_.T, X @ metric.bin_map_.T) / 2,
    )
    plain, learned = (
        (y[scores.argmax(axis=1)] == classes).mean()
        for scores in (additive_chi2_kernel(held, X), metric.pairwise_scores(held, X))
    )
    assert learned > plain + 0.03  # the classes overlap, and the right map scores about 0.8
    with pytest.raises(ValueError, match="Negative"):
        metric.pairwise_distances(-X)


def test_the_gradient_that_the_trees_are_fitted_to():
    points, codes = labelled()
    loss = LargeMarginLoss(points, codes, 0.5, None)
    loss.set_targets(nearest_positives(points, codes, 2))
    loss.refresh_embedding(points)
    loss.smoothing = 0.3
    assert_gradient(loss.of_embedding, points)


def test_stored_trees_predict_as_scikit_learns():
    trees = [
        DecisionTreeRegressor(max_depth=depth, random_state=0).fit(IRIS, np.sin(IRIS[:, :2] * depth))
        for depth in (1, 4)
    ]
    forest = Forest.of([tree.tree_ for tree in trees], [0.5, 2], 2)
    assert_allclose(forest(IRIS + 0.03), 0.5 * trees[0].predict(IRIS + 0.03) + 2 * trees[1].predict(IRIS + 0.03))


def test_the_networks_losses_are_the_papers():
    squares, similar = torch.tensor([1.0, 4.0], dtype=torch.float64), torch.tensor([True, False])
    assert pair_loss(squares, similar, torch.ones(2), "exponential", 3).item() == pytest.approx(
        2 / 3 + 6 * np.exp(-2.77 * 2 / 3)
    )
    assert pair_loss(squares, similar, torch.ones(2), "contrastive", 3).item() == pytest.approx(1 / 2 + 1 / 2)
    points, codes = labelled()
    for logarithmic in (False, True):
        expected, slope = NeighborhoodLoss(points, codes, logarithmic=logarithmic).of_factor(np.eye(4))
        G = torch.eye(4, dtype=torch.float64, requires_grad=True)
        (
            found := 36 * neighborhood_loss(torch.tensor(points) @ G.T, torch.tensor(codes), logarithmic=logarithmic)
        ).backward()
        assert found.item() == pytest.approx(expected)
        assert_allclose(G.grad, slope, atol=1e-9)
    assert torch.autograd.gradcheck(
        lambda at: pair_loss(at, similar, torch.ones(2), "exponential", 3), squares.requires_grad_()
    )


@pytest.mark.parametrize("method", [SiameseNetwork, NeuralNCA, GradientBoostedLMNN])
def test_training_stops_by_the_held_out_rows_and_keeps_the_best(method):
    X, y = labelled(0, 200, 6)
    fitted = method(patience=4, tol=0, random_state=0).fit(X, y)
    best = fitted.validation_scores_.argmax()
    assert (fitted.n_iter_, fitted.converged_) == (best + 4, True)
    if best:
        with pytest.warns(Warning, match="max_iter"):
            assert_allclose(clone(fitted).set_params(max_iter=best).fit(X, y).transform(X), fitted.transform(X))


def test_a_convolutional_network_learns_digits_and_leaves_torchs_seed_alone():
    X, y = load_digits(return_X_y=True)
    state = torch.get_rng_state()
    metric = NeuralNCA(
        2, network="conv", image_shape=(8, 8), hidden=(32,), patience=4, learning_rate=5e-3, random_state=0
    ).fit(X[:500], y[:500])
    assert metric.score(X[500:], y[500:]) > mlcore.UnsupervisedEmbedding(2).fit(X[:500]).score(X[500:], y[500:]) + 0.1
    assert torch.equal(state, torch.get_rng_state())
    with pytest.raises(ValueError, match="image_shape"):
        metric.set_params(image_shape=(7, 8)).fit(X, y)


class Tower(torch.nn.Sequential):
    def __init__(self):
        super().__init__(torch.nn.Linear(4, 16), torch.nn.BatchNorm1d(16), torch.nn.Tanh(), torch.nn.Linear(16, 3))


@pytest.mark.parametrize("constraints", [some_pairs(SPECIES, 500), some_triplets(SPECIES, 2000)], ids=repr)
def test_the_users_module_is_copied_trained_and_stored_without_its_code(constraints, tmp_path):
    torch.manual_seed(0)
    tower = Tower()
    before = tower[0].weight.clone()
    metric = SiameseNetwork(network=tower, patience=5, random_state=0).fit(IRIS, constraints=constraints)
    assert metric.best_epoch_ > 0
    assert metric.score(IRIS, SPECIES) > 0.85
    assert torch.equal(tower[0].weight, before)
    mlcore.save(metric, tmp_path / "metric")
    with pytest.raises(ValueError, match="'Tower'"):
        mlcore.load(tmp_path / "metric")
    assert_array_equal(
        mlcore.load(tmp_path / "metric", custom_objects={"Tower": Tower()}).transform(IRIS), metric.transform(IRIS)
    )


def test_auto_takes_a_gpu_where_there_is_one(monkeypatch):
    from mlcore.estimators.neural.networks import choose_device

    with pytest.raises(ValueError, match="device='abacus'"):
        NeuralNCA(device="abacus").fit(IRIS, SPECIES)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", Mock(side_effect=RuntimeError("CUDA error: no kernel image is available")))
    assert choose_device("auto").type == "cpu"
    monkeypatch.setattr(torch, "ones", lambda *_, **__: None)
    for present, expected in ((True, "cuda"), (False, "cpu")):
        monkeypatch.setattr(torch.cuda, "is_available", lambda present=present: present)
        assert choose_device("auto").type == expected
