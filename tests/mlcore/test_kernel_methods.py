import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import chi2_kernel, polynomial_kernel, rbf_kernel

from mlcore import ITML, AsymmetricTransform, KernelITML, MetricKNN, load, save
from mlcore.evaluation import retrieval_measures
from tests.mlcore.problems import assert_optimal, labelled, some_pairs, some_triplets

EXACT = {"scale": None, "tol": 1e-10, "max_iter": 50_000, "random_state": 0}


def linear(A, B):
    return A @ B.T


@pytest.mark.parametrize("d", [4, 60])
@pytest.mark.parametrize("kind", ["labels", "pairs", "triplets"])
def test_the_linear_kernel_equals_itml_by_default(d, kind):
    (X, y), new = labelled(0, 36, d), labelled(1, 9, d)[0]
    constraints = {"labels": None, "pairs": some_pairs(y), "triplets": some_triplets(y)}[kind]
    primal, dual = (cls(random_state=0, tol=1e-9).fit(X, y, constraints=constraints) for cls in (ITML, KernelITML))
    assert_allclose(dual.pairwise_distances(new, X), primal.pairwise_distances(new, X), rtol=3e-3)


@pytest.mark.parametrize("kernel", ["linear", linear])
@pytest.mark.filterwarnings("ignore::mlcore.UnsatisfiableConstraintWarning")
def test_the_exact_form_equals_itml_outside_the_span_and_with_duplicate_rows(kernel):
    (X, y), new = labelled(0, 18, 30), labelled(1, 9, 30)[0]
    X, y = np.vstack([X, X[:6]]), np.concatenate([y, y[:5], y[:1]])
    shared, pairs = {"bounds": (5, 12), "solver": "bregman", **EXACT}, some_pairs(y)
    primal = ITML(prior=np.eye(30), **shared).fit(X, constraints=pairs)
    dual = KernelITML(kernel=kernel, low_rank=False, **shared).fit(X, constraints=pairs)
    assert not hasattr(dual, "transform")
    assert_allclose(dual.pairwise_distances(new), primal.pairwise_distances(new), rtol=1e-4, atol=1e-6)
    assert_allclose(dual.paired_distances(new, X[:9]), primal.paired_distances(new, X[:9]), rtol=1e-4)


def test_the_polynomial_kernel_equals_itml_on_its_features():
    def features(X):
        padded = np.column_stack([np.sqrt(0.5) * X, np.ones(len(X))])
        return np.einsum("ij,ik->ijk", padded, padded).reshape(len(X), -1)

    (X, y), new = labelled(0, 36, 2), labelled(1, 9, 2)[0]
    dual = KernelITML(kernel="polynomial", kernel_gamma=0.5, **EXACT).fit(X, constraints=some_pairs(y))
    primal = ITML(**EXACT).fit(features(X), constraints=some_pairs(y))
    assert_allclose(dual.pairwise_distances(new), primal.pairwise_distances(features(new)), rtol=1e-3)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("name", "function"), [("rbf", rbf_kernel), ("chi2", chi2_kernel), ("polynomial", polynomial_kernel)]
)
def test_a_named_kernel_equals_its_precomputed_matrix(name, function, container, monkeypatch, tmp_path):
    monkeypatch.setattr("mlcore.estimators.validation._SMALL_ENOUGH_TO_DENSIFY", 0)
    (X, y), new = labelled(), np.abs(labelled(1, 9)[0])
    X = X.clip(0)
    named = KernelITML(kernel=name, kernel_gamma=0.2, degree=3, **EXACT).fit(container(X), y)
    given = KernelITML(kernel="precomputed", **EXACT).fit(function(X, X, gamma=0.2), y)
    save(named, tmp_path / "metric")
    found = load(tmp_path / "metric").pairwise_distances(container(new))
    assert_allclose(found, given.pairwise_distances(function(new, X, gamma=0.2)), rtol=1e-3)


def test_given_bounds_allow_for_what_lies_outside_a_small_basis():
    X, y = labelled(0, 36, 6)
    X[:, 3:] *= 0.1
    pairs = some_pairs(y, 3)
    metric = KernelITML(basis="svd", n_basis=3, low_rank=False, bounds=(1, 9), gamma=np.inf, **EXACT).fit(
        X, constraints=pairs
    )
    excess = (metric.paired_distances(*X[pairs.indices.T]) - np.where(pairs.similar, 1, 9)) * np.where(
        pairs.similar, 1, -1
    )
    assert excess.max() == pytest.approx(0, abs=1e-3)


def test_a_basis_of_class_means_learns_sparse_topics():
    random, topic = np.random.default_rng(0), np.arange(1000) % 5
    words = np.where(
        random.random((1000, 60)) < 0.15,
        topic[:, None] * 60 + random.integers(60, size=(1000, 60)),
        random.integers(3000, size=(1000, 60)),
    )
    X = sparse.csr_array((np.ones(words.size), (np.arange(1000).repeat(60), words.ravel())))
    metric = KernelITML(n_basis=10, n_neighbors=None, normalize=True, random_state=0).fit(X[:800], topic[:800])
    before, after = (
        retrieval_measures(X[:800], topic[:800], X[800:], topic[800:], metric=one) for one in (None, metric)
    )
    assert metric.basis_ == "means"
    assert metric.transform(X).shape == (1000, 14)
    assert before["average_precision"].mean() < 0.5 < 0.9 < after["average_precision"].mean()


def test_landmarks_and_a_users_kernel(tmp_path):
    X = np.random.default_rng(0).normal(size=(500, 2))
    y = X.prod(axis=1) > 0
    classifier = MetricKNN(KernelITML(kernel=rbf_kernel, n_landmarks=40, random_state=0)).fit(X[:300], y[:300])
    save(classifier, tmp_path / "knn")
    with pytest.raises(ValueError, match="rbf_kernel"):
        load(tmp_path / "knn")
    assert load(tmp_path / "knn", custom_objects={"rbf_kernel": rbf_kernel}).score(X[300:], y[300:]) > 0.93


@pytest.mark.parametrize(("width", "prior"), [(3, "zero"), (4, "identity"), (40, "zero")])
def test_the_asymmetric_transform_is_optimal_in_primal_and_kernel_form(width, prior):
    (X, y), (target, target_y), new = labelled(), labelled(1, 12, width), labelled(2, 7, width)[0]
    primal, dual = (
        AsymmetricTransform(kernel=kernel, loss_weight=20, prior=prior, bounds=(1, -0.5), **EXACT).fit(
            X, y, X_target=target, y_target=target_y
        )
        for kernel in ("linear", linear)
    )
    same = y[:, None] == target_y

    def objective(A):
        scores = X @ A @ target.T
        loss = (
            cp.sum_squares(cp.pos(1 - scores[same])) / same.sum()
            + cp.sum_squares(cp.pos(scores[~same] + 0.5)) / (~same).sum()
        )
        return cp.sum_squares(A - (np.eye(4) if prior == "identity" else 0)) / 2 + 20 * loss

    assert_optimal(objective, A := primal.get_bilinear_matrix(), cp.Variable((4, width)))
    assert_allclose(primal.pairwise_scores(new, X), new @ A.T @ X.T, atol=1e-9)
    assert_allclose(dual.pairwise_scores(new, X), primal.pairwise_scores(new, X), atol=1e-3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_asymmetric_transform_labels_a_domain_of_another_width(kernel):
    random, y = np.random.default_rng(0), np.array(list("abcd"))[np.arange(400) % 4]
    hidden = 3 * np.eye(4)[np.arange(400) % 4] + 0.5 * random.normal(size=(400, 4))
    source, target = hidden[:200] @ random.normal(size=(4, 9)), 100 * hidden[200:] @ random.normal(size=(4, 6)) + 7
    metric = AsymmetricTransform(kernel=kernel, random_state=0).fit(
        source, y[:200], X_target=target[:20], y_target=y[200:220]
    )
    assert metric.score(target[20:], y[220:]) > 0.85
    with pytest.raises(ValueError, match="6 columns, and come first"):
        metric.pairwise_scores(source, target)
