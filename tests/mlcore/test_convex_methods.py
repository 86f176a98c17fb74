"""The special cases of the general model, and their kin, against cvxpy's optimum."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mlcore import (
    BDFL,
    MCML,
    DMLEig,
    KwokTsang,
    LocalDistances,
    MultiMetricLMNN,
    MultiTaskLMNN,
    SchultzJoachims,
    SparseMetric,
    TraceNormMetric,
)
from mlcore.constraints.sampling import nearest_positives
from tests.mlcore.problems import assert_optimal, labelled, some_pairs, some_triplets, squared, variable

X, y = labelled()
PAIRS, TRIPLETS = some_pairs(y), some_triplets(y)
SIGNS = np.where(PAIRS.similar, 1, -1)
EXACT = {"scale": None, "tol": 1e-8, "max_iter": 20_000, "random_state": 0}
pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def triplet_hinges(A):
    return cp.sum(cp.pos(1 + squared(X, TRIPLETS.indices[:, :2], A) - squared(X, TRIPLETS.indices[:, ::2], A)))


def assert_jointly_optimal(objective, variables, found):
    best = cp.Problem(cp.Minimize(objective(*variables))).solve("CLARABEL")
    assert objective(*map(cp.Constant, found)).value == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize("directions", [None, np.random.default_rng(0).normal(size=(4, 6))], ids=["columns", "given"])
def test_schultz_joachims(directions):
    found = SchultzJoachims(directions=directions, prior="zero", margin=1, loss_weight=0.3, **EXACT).fit(
        X, constraints=TRIPLETS
    )
    given = np.eye(4) if directions is None else directions
    A = given @ cp.diag(cp.Variable(given.shape[1], nonneg=True)) @ given.T
    assert_optimal(lambda A: cp.sum_squares(A) / 2 + 0.3 * triplet_hinges(A), found.get_mahalanobis_matrix(), A)


def test_kwok_tsang():
    found = KwokTsang(prior="zero", loss_weight=0.5, nu=0.6, **EXACT).fit(X, constraints=PAIRS)
    before, apart = squared(X, PAIRS.indices, np.eye(4)).value, ~PAIRS.similar

    def objective(A, gap):
        hinges = cp.pos(cp.multiply(SIGNS, squared(X, PAIRS.indices, A) - before) + gap * apart)
        return cp.sum_squares(A) / 2 + 0.5 * (PAIRS.weights @ hinges - 0.6 * PAIRS.weights[apart].sum() * gap)

    assert found.gap_ > 0
    assert_jointly_optimal(
        objective, [variable(), cp.Variable(nonneg=True)], [found.get_mahalanobis_matrix(), found.gap_]
    )


def test_mcml():
    def objective(A):
        total = 0
        for row in range(len(X)):
            others = np.delete(np.arange(len(X)), row)
            distances, positives = squared(X, np.column_stack([0 * others + row, others]), A), y[others] == y[row]
            total += positives @ distances / positives.sum() + cp.log_sum_exp(-distances) - np.log(positives.sum())
        return total

    found = MCML(alpha=0, shrinkage=0, **EXACT).fit(X, y)
    assert_optimal(objective, found.get_mahalanobis_matrix())
    assert found.objective_history_[-1] == pytest.approx(objective(cp.Constant(found.get_mahalanobis_matrix())).value)


def test_trace_norm_is_optimal_and_of_low_rank():
    def objective(A):
        bounds = np.where(PAIRS.similar, 1, 9)
        return cp.trace(A) + 0.05 * PAIRS.weights @ cp.pos(cp.multiply(SIGNS, squared(X, PAIRS.indices, A) - bounds))

    found = TraceNormMetric(bounds=(1, 3), loss_weight=0.05, **EXACT).fit(X, constraints=PAIRS)
    assert_optimal(objective, found.get_mahalanobis_matrix())
    assert len(found.components_) < 4


def test_sparse_l1_logdet_is_optimal_with_exact_zeros():
    gaps = X[PAIRS.indices[:, 0]] - X[PAIRS.indices[:, 1]]
    contrast = (gaps.T * SIGNS * PAIRS.weights) @ gaps
    linear = np.eye(4) - 0.8 * contrast / np.linalg.eigvalsh(contrast)[0]
    found = SparseMetric(sparsity=0.1, balance=0.8, **EXACT).fit(X, constraints=PAIRS).get_mahalanobis_matrix()
    assert_optimal(
        lambda A: cp.trace(linear @ A) - cp.log_det(A) + 0.1 * cp.sum(cp.abs(cp.multiply(1 - np.eye(4), A))), found
    )
    assert 0 < (np.abs(found) < 1e-12).sum() < 12


@pytest.mark.parametrize("penalty", ["l21", "trace_product"])
def test_gsml(penalty):
    L = np.cov(X.T)
    found = SparseMetric(regularizer=penalty, L=L, margin=1, loss_weight=0.1, **EXACT).fit(X, constraints=TRIPLETS)
    assert_optimal(
        lambda A: (cp.sum(cp.norm(A, axis=1)) if penalty == "l21" else cp.trace(L @ A)) + 0.1 * triplet_hinges(A),
        found.get_mahalanobis_matrix(),
    )


def test_l21_drops_columns_of_noise():
    signal, codes = labelled(0, 300, 3)
    noisy = np.hstack([signal, np.random.default_rng(1).normal(size=(300, 9))])
    metric = SparseMetric(regularizer="l21", loss_weight=0.01, n_neighbors=None, random_state=0).fit(noisy, codes)
    weights = np.diag(metric.get_mahalanobis_matrix())
    assert weights[:3].any()
    assert not weights[3:].any()


def test_dml_eig():
    found = DMLEig(smoothing=1e-5, ridge=0, shrinkage=0, **EXACT | {"tol": 2e-4}).fit(X, constraints=PAIRS)
    A, shares = variable(), PAIRS.weights[PAIRS.similar] / PAIRS.weights[PAIRS.similar].sum()
    matrix, near, far = found.get_mahalanobis_matrix(), PAIRS.indices[PAIRS.similar], PAIRS.indices[~PAIRS.similar]
    assert (shares @ squared(X, near, matrix)).value == pytest.approx(1)
    assert_optimal(lambda A: -cp.min(squared(X, far, A)), matrix, A, [shares @ squared(X, near, A) <= 1])


def test_bdfl_is_optimal_and_is_its_formula():
    small = X / 3
    found = BDFL(shrinkage=0, n_landmarks=None, loss_weight=2, **EXACT | {"tol": 1e-9}).fit(small, constraints=PAIRS)
    a, b = small[PAIRS.indices.T]
    z, K = (np.exp(a @ small.T) - np.exp(b @ small.T)) * ((a - b) @ small.T), np.exp(small @ small.T)

    def objective(alpha, threshold):
        return cp.quad_form(alpha, cp.psd_wrap(K)) / 2 + 2 * PAIRS.weights @ cp.pos(
            1 + cp.multiply(SIGNS, z @ alpha - threshold)
        )

    assert_jointly_optimal(
        objective, [cp.Variable(len(X), nonneg=True), cp.Variable()], [found.coefficients_, found.threshold_]
    )
    assert_allclose(found.paired_distances(a, b) ** 2, z @ found.coefficients_)
    distances = found.pairwise_distances(small)
    assert (distances[:, :, None] > distances[:, None, :] + distances[None] + 1e-6).any()  # it is no metric


@pytest.mark.parametrize("owner", ["gallery", "query"])
def test_local_distances(owner):
    found = LocalDistances(owner=owner, prior="zero", margin=1, loss_weight=0.5, **EXACT | {"tol": 1e-5}).fit(
        X, constraints=TRIPLETS
    )
    anchor = TRIPLETS.indices[:, 0]

    def to(other, W):
        return cp.sum(cp.multiply(W[other if owner == "gallery" else anchor], (X[anchor] - X[other]) ** 2), axis=1)

    def objective(W):
        return cp.sum_squares(W) / 2 + 0.5 * cp.sum(
            cp.pos(1 + to(TRIPLETS.indices[:, 1], W) - to(TRIPLETS.indices[:, 2], W))
        )

    assert_jointly_optimal(objective, [cp.Variable(X.shape, nonneg=True)], [found.weights_])
    farther = TRIPLETS.indices[:, 2]
    assert_allclose(found.pairwise_distances(X)[anchor, farther] ** 2, to(farther, found.weights_).value, atol=1e-9)


def lmnn_loss(points, codes, targets, metric_of):
    """`metric_of(class)` measures the distance to a row of that class."""
    total = 0
    for own in np.unique(codes):
        rows = np.flatnonzero(codes == own)
        near = np.column_stack([rows.repeat(targets.shape[1]), targets[rows].ravel()])
        total += cp.sum(squared(points, near, metric_of(own))) / 2
        for other in np.setdiff1d(codes, own):
            negatives = np.flatnonzero(codes == other)
            repeated = near.repeat(len(negatives), axis=0)
            far = np.column_stack([repeated[:, 0], np.tile(negatives, len(near))])
            total += (
                cp.sum(cp.pos(1 + squared(points, repeated, metric_of(own)) - squared(points, far, metric_of(other))))
                / 2
            )
    return total


def test_multi_metric_lmnn():
    found = MultiMetricLMNN(alpha=0, max_impostors=None, n_basis=None, n_neighbors=2, **EXACT).fit(X, y)
    matrices = [factor.T @ factor for factor in found.class_components_]
    assert_jointly_optimal(
        lambda *As: lmnn_loss(X, y, found.target_neighbors_, As.__getitem__), [variable() for _ in range(3)], matrices
    )
    assert found.pairwise_distances(X)[0, 1] ** 2 == pytest.approx((X[0] - X[1]) @ matrices[y[1]] @ (X[0] - X[1]))


def test_multi_task_lmnn():
    tasks = np.where(np.arange(len(X)) < 18, "a", "b")
    found = MultiTaskLMNN(alpha=2, task_alpha=0.7, max_impostors=None, n_neighbors=2, **EXACT).fit(X, y, tasks=tasks)

    def objective(shared, *own):
        total = 2 * cp.sum_squares(shared - np.eye(4))
        for rows, A in zip((tasks == "a", tasks == "b"), own, strict=True):
            total += 0.7 * cp.sum_squares(A) + lmnn_loss(
                X[rows], y[rows], nearest_positives(X[rows], y[rows], 2), lambda _, A=A: shared + A
            )
        return total

    shared = found.get_mahalanobis_matrix()
    own = [found.for_task(task).get_mahalanobis_matrix() - shared for task in "ab"]
    assert_jointly_optimal(objective, [variable() for _ in range(3)], [shared, *own])
    with pytest.raises(ValueError, match="no task 'c'"):
        found.for_task("c")
