import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import is_classifier, is_regressor
from sklearn.neighbors import KNeighborsRegressor

from mlcore import ModernNCA
from mlcore.estimators.modern_nca.network import PeriodicNetwork
from mlcore.objectives.soft_vote import vote_loss
from tests.mlcore.problems import labelled

QUICK = {"n_networks": 2, "random_state": 0}


@given(st.integers(0, 1000), st.booleans(), st.sampled_from([0, 3]))
def test_the_loss_is_the_papers_and_its_gradient_that_of_finite_differences(seed, classify, n_hidden):
    random, (X, y) = np.random.default_rng(seed), labelled(seed, n=14, d=3)
    targets, weights = np.eye(3)[y] if classify else random.normal(size=(14, 2)), random.uniform(0.5, 2, 14)
    shapes = [one.shape for one in PeriodicNetwork.untrained(3, np.array([0, 2]), 2, 4, n_hidden, random).weights]
    start, direction = ([0.3 * random.normal(size=shape) for shape in shapes] for _ in range(2))
    kept_units = 2.0 * random.integers(2, size=(14, n_hidden))

    def forward(step):
        moved = (own + step * change for own, change in zip(start, direction, strict=True))
        return PeriodicNetwork(np.array([0, 2]), *moved).forward(X, kept_units)

    def plain_loss(points):
        answers = softmax(np.log(weights[5:]) - cdist(points[:5], points[5:]), axis=1) @ targets[5:]
        losses = -np.log(answers[np.arange(5), y[:5]]) if classify else ((answers - targets[:5]) ** 2).sum(axis=1)
        return np.average(losses, weights=weights[:5])

    points, backward = forward(0)
    value, in_points = vote_loss(points, targets, weights, 5, classify=classify)
    slope = sum(np.vdot(gradient, change) for gradient, change in zip(backward(in_points), direction, strict=True))
    assert value == pytest.approx(plain_loss(points), rel=1e-3)
    assert slope == pytest.approx((plain_loss(forward(1e-7)[0]) - plain_loss(forward(-1e-7)[0])) / 2e-7, abs=1e-3)


def test_answers_are_the_weighted_vote_in_the_embedding():
    (X, y), weights = labelled(n=60), np.random.default_rng(0).integers(3, size=60)
    model = ModernNCA(**QUICK).fit(X, np.array(["a", "b", "c"])[y], sample_weight=weights)
    votes = np.exp(-model.pairwise_distances(X + 0.3, X)) * weights @ np.eye(3)[y]
    assert_allclose(model.predict_proba(X + 0.3), votes / votes.sum(axis=1, keepdims=True), atol=1e-6)
    assert model.predict(X + 0.3).tolist() == np.array(["a", "b", "c"])[votes.argmax(axis=1)].tolist()


def test_weights_decide_which_rows_the_metric_learns_from():
    X = np.random.default_rng(0).normal(size=(500, 2))
    y = np.where(np.arange(500) % 2, X[:, 0], X[:, 1]) > 0  # odd rows follow the first column
    model = ModernNCA(**QUICK).fit(X, y, sample_weight=np.where(np.arange(500) % 2, 1, 1e-3))
    along_first, along_second = model.paired_distances(-np.eye(2), np.eye(2))
    assert along_first > 2 * along_second
    with pytest.raises(ValueError, match="must not be negative"):
        model.fit(X, y, sample_weight=-np.ones(500))


def test_it_learns_a_wavy_target_among_noise_and_nothing_from_shuffled_ones():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, size=(900, 8))
    y = np.sin(7 * X[:, 0]) + np.sign(X[:, 1]) * X[:, 2]
    assert KNeighborsRegressor().fit(X[:600], y[:600]).score(X[600:], y[600:]) < 0.3
    assert ModernNCA(**QUICK).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.85
    assert ModernNCA(**QUICK).fit(X[:600], random.permutation(y[:600])).score(X[600:], y[600:]) < 0.05


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("y", "task"),
    [
        (np.arange(80) % 3, "classification"),
        (np.arange(80) % 40, "classification"),
        (np.arange(80) % 2 * 1.0, "classification"),
        (np.arange(80) % 3 / 2, "regression"),
        (np.arange(80) * 1000 + 50_000, "regression"),
    ],
)
def test_the_task_follows_y_unless_it_is_given(y, task):
    X = labelled(n=80)[0]
    model = ModernNCA(max_iter=1, **QUICK).fit(X, y)
    assert model.task_ == task
    assert is_classifier(model) == hasattr(model, "predict_proba") == (task == "classification")
    assert is_regressor(model.set_params(task="regression").fit(X, y))
    assert model.fit(X, np.column_stack([y, -y])).predict(X).shape == (80, 2)
