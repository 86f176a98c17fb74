"""The closed-form and unsupervised methods against scikit-learn and scipy, and MPCK-means against its objective."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn import decomposition, manifold
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine, make_swiss_roll
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score

import mlcore
from mlcore import LDA, Chunklets, MPCKMeans, UnsupervisedEmbedding, Whitening
from mlcore.solvers.constrained_means import ConstrainedMeans
from mlcore.solvers.progress import Progress
from tests.mlcore.problems import labelled, some_pairs

WINE, CULTIVAR = load_wine(return_X_y=True)
ROLL, ALONG = make_swiss_roll(700, random_state=0)


def test_whitening_is_the_mahalanobis_distance():
    expected = cdist(WINE, WINE, "mahalanobis", VI=np.linalg.inv(np.cov(WINE.T, bias=True)))
    assert_allclose(Whitening(shrinkage=0).fit(WINE).pairwise_distances(WINE), expected, rtol=1e-6)


def test_lda_is_fishers():
    ours, theirs = (
        pdist(one.fit(WINE, CULTIVAR).transform(WINE)) for one in (LDA(shrinkage=0), LinearDiscriminantAnalysis())
    )
    assert_allclose(ours / ours.mean(), theirs / theirs.mean(), rtol=1e-6)


@pytest.mark.parametrize(
    ("method", "theirs"),
    [
        ("pca", decomposition.PCA(2)),
        ("kernel_pca", decomposition.KernelPCA(2, kernel="rbf", gamma=0.01)),
        ("isomap", manifold.Isomap(n_neighbors=10)),
        ("lle", manifold.LocallyLinearEmbedding(n_neighbors=10, eigen_solver="dense")),
    ],
)
def test_new_rows_are_placed_as_scikit_learn_places_them(method, theirs):
    ours = UnsupervisedEmbedding(2, method=method, kernel_gamma=0.01, scale=None).fit(ROLL[:500])
    expected = pdist(theirs.fit(ROLL[:500]).transform(ROLL[500:]))
    assert_allclose(pdist(ours.transform(ROLL[500:])), expected, atol=1e-5 * expected.max())


def test_mds_places_a_new_row_where_its_stress_is_least():
    fitted = UnsupervisedEmbedding(2, method="mds", random_state=0).fit(WINE[::2])
    anchors, scaled = fitted.transform(WINE[::2]), WINE / WINE[::2].std(axis=0)
    for row in (1, 71, 151):
        wanted, placed = cdist(scaled[[row]], scaled[::2]), fitted.transform(WINE[[row]])[0]
        assert_allclose(
            placed, minimize(lambda at, to=wanted: ((cdist([at], anchors) - to) ** 2).sum(), placed).x, atol=1e-2
        )


def test_eigenmaps_are_scikit_learns_and_extend_along_the_roll():
    fitted = UnsupervisedEmbedding(2, method="eigenmaps", scale=None, n_neighbors=7, random_state=0).fit(ROLL[:600])
    theirs = manifold.SpectralEmbedding(n_neighbors=8, random_state=0).fit_transform(
        ROLL[:600]
    )  # it counts the row itself
    assert abs(np.corrcoef(fitted.transform(ROLL[:600])[:, 0], theirs[:, 0])[0, 1]) > 0.999
    assert abs(spearmanr(fitted.transform(ROLL[600:])[:, 0], ALONG[600:]).statistic) > 0.95


@pytest.mark.parametrize("method", ["mds", "kernel_pca", "isomap", "lle", "eigenmaps"])
def test_each_embedding_takes_landmarks_and_is_stored(method, tmp_path):
    fitted = UnsupervisedEmbedding(3, method=method, n_landmarks=100, random_state=0).fit(WINE)
    mlcore.save(fitted, tmp_path / "map")
    assert_allclose(mlcore.load(tmp_path / "map").transform(WINE), fitted.transform(WINE))
    assert fitted.score(WINE, CULTIVAR) > 0.75


@pytest.mark.parametrize("diagonal", [False, True])
def test_mpck_means_ends_where_the_papers_objective_is_flat(diagonal):
    (X, y), random = labelled(3, 90), np.random.RandomState(0)
    pairs = some_pairs(np.where(np.arange(90) % 7, y, 0), 120)  # some are wrong, and will be broken
    means = ConstrainedMeans(
        X, pairs.indices, pairs.similar, 0.05 * pairs.weights, diagonal=diagonal, shared=False, shrinkage=0
    )
    with Progress(100, 0) as progress:
        means.run(X[:3], progress, random)
    means._measure()
    held = list(means._farthest)  # an update holds each cluster's farthest pair fixed
    means._update()
    means._measure()
    labels, metrics = means.labels, np.array([np.diag(A) if diagonal else A for A in means.metrics])

    def objective(metrics, ends=None):
        squares = [cdist(X, X, "mahalanobis", VI=A) ** 2 for A in metrics]
        total = sum(
            (x - means.centres[c]) @ metrics[c] @ (x - means.centres[c]) - np.linalg.slogdet(metrics[c])[1]
            for x, c in zip(X, labels, strict=True)
        )
        for (i, j), must, weight in zip(pairs.indices, pairs.similar, 0.05 * pairs.weights, strict=True):
            if must and labels[i] != labels[j]:
                total += weight * (squares[labels[i]][i, j] + squares[labels[j]][i, j]) / 2
            elif not must and labels[i] == labels[j]:
                total += weight * (
                    (squares[labels[i]][*ends[labels[i]]] if ends else squares[labels[i]].max())
                    - squares[labels[i]][i, j]
                )
        return total

    assert set(pairs.similar[pairs.similar != np.equal(*labels[pairs.indices.T])]) == {False, True}
    assert means.objective() == pytest.approx(objective(metrics))
    nudge = random.normal(size=metrics.shape) * (np.eye(4) if diagonal else 1)
    nudge = 1e-5 * (nudge + nudge.transpose(0, 2, 1))
    assert abs(objective(metrics + nudge, held) - objective(metrics - nudge, held)) < 1e-7


def test_a_few_labels_turn_mpck_means_to_the_clusters_that_k_means_misses():
    random, y = np.random.default_rng(0), np.arange(300) % 2
    X = np.column_stack([y + 0.15 * random.normal(size=300), 3 * random.normal(size=300)]) @ [[1, 1], [-1, 1]]
    found = MPCKMeans(random_state=0).fit(X, constraints=Chunklets(np.where(np.arange(300) < 20, y, -1)))
    assert adjusted_rand_score(y, KMeans(2, random_state=0).fit_predict(X)) < 0.1
    assert adjusted_rand_score(y[20:], found.labels_[20:]) > 0.95
    assert adjusted_rand_score(found.labels_, found.predict(X)) > 0.95
