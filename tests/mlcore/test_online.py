"""Each online step against a numerical minimizer, and streams."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone

import mlcore
from mlcore import LEGO, OASIS, POLA, RDML, Pairs, Triplets
from mlcore.solvers.online import _subtract_within_cone
from tests.mlcore.problems import labelled, some_pairs, some_triplets, variable

X, y = labelled()
PAIRS = some_pairs(y)
PAPER = {"average": False, "scale": None}


def minimiser(cost, of):
    cp.Problem(cp.Minimize(cost)).solve("CLARABEL")
    return of.value


def on_the_cone(matrix):
    return minimiser(cp.sum_squares((A := variable()) - matrix), A)


def single_steps(method, first, count=12, **columns):
    """Yield each pair's difference and sign with the matrix before it, having fed it to the method."""
    before = first
    for place in range(count):
        one = slice(place, place + 1)
        given = {"similar": PAIRS.similar[one]} | {
            name: None if column is None else column[one] for name, column in columns.items()
        }
        method.partial_fit(X, constraints=Pairs(PAIRS.indices[one], **given, n_samples=len(X)))
        yield np.subtract(*X[PAIRS.indices[place]]), 1 if PAIRS.similar[place] else -1, before
        before = method.get_mahalanobis_matrix()
    assert np.abs(before - first).max() > 0.05


@pytest.mark.parametrize("exact", [False, True], ids=["bounds", "targets"])
def test_lego_steps(exact):
    targets = np.where(PAIRS.similar, 1.0, 4.0)
    method, columns = LEGO(learning_rate=0.2, **PAPER), {"distances": targets} | ({"similar": None} if exact else {})
    for z, sign, before in single_steps(method, np.eye(4), **columns):
        A, target = variable(), 1 if sign > 0 else 16
        error = z @ A @ z - target if exact else cp.pos(sign * (z @ A @ z - target))
        expected = minimiser(cp.trace(A @ np.linalg.inv(before)) - cp.log_det(A) + 0.1 * cp.square(error), A)
        assert_allclose(method.get_mahalanobis_matrix(), expected, atol=2e-3)


@pytest.mark.parametrize("rate", [np.inf, 0.05])
def test_pola_steps(rate):
    method, threshold = POLA(learning_rate=rate, prior="zero", **PAPER), 1
    for z, sign, before in single_steps(method, np.zeros((4, 4)), 20):
        A, b = variable("unconstrained"), cp.Variable()
        moved, loss = (cp.sum_squares(A - before) + cp.square(b - threshold)) / 2, 1 + sign * (z @ A @ z - b)
        posed = (
            (cp.Minimize(moved), [loss <= 0])
            if rate == np.inf
            else (cp.Minimize(moved + rate * cp.square(cp.pos(loss))),)
        )
        cp.Problem(*posed).solve("CLARABEL")
        assert_allclose(method.get_mahalanobis_matrix(), on_the_cone(A.value), atol=1e-3)
        threshold = method.threshold_
        assert threshold == pytest.approx(max(b.value, 1), abs=1e-3)


def test_rdml_steps():
    method = RDML(learning_rate=0.05, margin=0, prior="zero", **PAPER)
    for z, sign, before in single_steps(method, np.zeros((4, 4)), 20):
        A, mistaken = variable(), sign * (1 - z @ before @ z) <= 0
        expected = minimiser(cp.sum_squares(A - before) / 2 + 0.05 * mistaken * sign * (z @ A @ z), A)
        assert_allclose(method.get_mahalanobis_matrix(), expected, atol=1e-3)


def test_oasis_steps():
    method, before = OASIS(learning_rate=0.1, margin=1, **PAPER), np.eye(4)
    for triplet in some_triplets(y).indices[:15]:
        method.partial_fit(X, constraints=Triplets([triplet], n_samples=len(X)))
        W, (anchor, closer, farther) = cp.Variable((4, 4)), X[triplet]
        expected = minimiser(cp.sum_squares(W - before) / 2 + 0.1 * cp.pos(1 - anchor @ W @ (closer - farther)), W)
        assert_allclose(before := method.bilinear_matrix_, expected, atol=1e-3)
    assert np.abs(before - before.T).max() > 0.05
    assert_allclose(method.pairwise_scores(X[:3], X), X[:3] @ before @ X.T, atol=1e-9)


@given(st.integers(0, 999), st.sampled_from([1, 2, 7, 50]), st.floats(0, 1), st.sampled_from([1e-4, 1e-2, 1.0, 100.0]))
def test_the_lanczos_projection_is_the_spectral_one(seed, size, rank_share, step):
    random = np.random.default_rng(seed)
    factor, z = random.normal(size=(round(size * rank_share), size)), random.normal(size=size)
    A = factor.T @ factor
    values, vectors = np.linalg.eigh(A - step * np.outer(z, z))
    _subtract_within_cone(A, z, step)
    assert_allclose(A, (vectors * np.maximum(values, 0)) @ vectors.T, atol=1e-5 * step * (z @ z))


def test_kernel_pola_is_pola_on_the_kernels_features():
    def features(A):
        return (A[:, :, None] * A[:, None, :]).reshape(len(A), -1)

    by_kernel = POLA(kernel=lambda A, B: (A @ B.T) ** 2, n_landmarks=None, n_basis=None, prior="zero", **PAPER)
    by_kernel.partial_fit(X, constraints=PAIRS)
    plain, new = POLA(prior="zero", **PAPER).partial_fit(features(X), constraints=PAIRS), labelled(1)[0]
    assert_allclose(by_kernel.pairwise_distances(new), plain.pairwise_distances(features(new)), atol=1e-4)


def test_the_average_is_that_of_the_matrices_after_each_step():
    last = LEGO(bounds=(1, 4), **PAPER)
    matrices = [last.get_mahalanobis_matrix() for _ in single_steps(last, np.eye(4), 30)]
    mean = LEGO(bounds=(1, 4), scale=None).partial_fit(
        X, constraints=Pairs(PAIRS.indices[:30], PAIRS.similar[:30], n_samples=len(X))
    )
    assert_allclose(mean.get_mahalanobis_matrix(), np.mean(matrices, axis=0), atol=1e-9)


@pytest.mark.parametrize("method", [LEGO(), POLA(), RDML(), OASIS()], ids=repr)
def test_a_stream_learns_in_constant_memory_and_resumes_from_a_file(method, tmp_path):
    def batch(seed):
        random, codes = np.random.default_rng(seed), np.arange(200) % 2
        return np.column_stack([codes + 0.25 * random.normal(size=200), random.normal(size=(200, 12))]), codes

    method, sizes = clone(method).set_params(random_state=0, scale="uniform"), []
    first = method.partial_fit(*batch(0)).score(*batch(99))
    for seed in range(1, 30):
        sizes.append(len(pickle.dumps(method.partial_fit(*batch(seed)))))
    assert method.score(*batch(99)) > first + 0.01
    assert sizes[-1] <= sizes[0] + 16
    method.partial_fit(batch(30)[0][::2], np.zeros(100))  # a batch of one class
    mlcore.save(method, tmp_path / "metric")
    scores = [
        one.partial_fit(*batch(31)).pairwise_scores(batch(99)[0]) for one in (method, mlcore.load(tmp_path / "metric"))
    ]
    assert_allclose(*scores)


def test_a_column_that_is_constant_at_first_is_learned_later():
    method = LEGO(random_state=0).partial_fit(np.column_stack([X, 0 * y]), y).partial_fit(np.column_stack([X, y]), y)
    assert np.diag(method.get_mahalanobis_matrix())[-1] > 0
