from itertools import permutations

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification

from mlcore import MLR, Relevance
from mlcore.evaluation import ranking_measures, retrieval_measures
from mlcore.objectives.ranking import MEASURES, most_violated_ranking
from tests.mlcore.problems import assert_optimal, labelled, squared, variable

NAMES = {"auc": "auc", "precision": "precision", "map": "average_precision", "mrr": "reciprocal_rank", "ndcg": "ndcg"}


def all_rankings(relevant, measure, k):
    """Return each ranking's shortfall, and its coefficients on the items' scores."""
    ranks = np.array(list(permutations(range(len(relevant)))))
    values = ranking_measures(np.broadcast_to(relevant, ranks.shape), -ranks, k=k)[NAMES[measure]]
    inverted = (ranks[:, :, None] > ranks[:, None, :]) & (relevant[:, None] & ~relevant)
    return values.max() - values, 2 * (inverted.sum(axis=1) - inverted.sum(axis=2)) / (
        relevant.sum() * (~relevant).sum()
    )


scores = st.lists(st.integers(-8, 8), min_size=1, max_size=4).map(lambda values: np.sort(values)[::-1] * 1.0)


@pytest.mark.parametrize("measure", MEASURES)
@given(scores, scores, st.integers(1, 9), st.sampled_from([0.02, 0.2, 1]))
def test_each_oracle_equals_brute_force(measure, good, bad, k, size):
    both = size * np.concatenate([good, bad])
    shortfalls, coefficients = all_rankings(np.arange(len(both)) < len(good), measure, k)
    value, ahead = most_violated_ranking(size * good, size * bad, MEASURES.index(measure), k)
    assert value == pytest.approx((shortfalls + coefficients @ both).max(), abs=1e-12)
    assert (np.diff(ahead) >= 0).all()


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("regularizer", ["trace", "frobenius"])
def test_cutting_planes_reach_the_optimum(measure, regularizer):
    X, y = labelled(3, 6, 3)[0], np.arange(6) // 3
    X[:, 0] += 2 * y

    def objective(A):
        losses = []
        for query in range(6):
            items = np.delete(np.arange(6), query)
            shortfalls, coefficients = all_rankings(y[items] == y[query], measure, 2)
            losses.append(
                cp.max(shortfalls - coefficients @ squared(X, np.column_stack([items * 0 + query, items]), A))
            )
        return (cp.trace(A) if regularizer == "trace" else cp.sum_squares(A) / 2) + 8 * cp.sum(cp.hstack(losses)) / 6

    metric = MLR(loss=measure, k=2, loss_weight=8, regularizer=regularizer, shrinkage=0, scale=None, tol=1e-6).fit(X, y)
    assert_optimal(objective, metric.get_mahalanobis_matrix(), variable(d=3))
    assert metric.gap_history_[-1] <= 1e-6 * metric.objective_history_[-1]
    assert len(metric.working_set_history_) == metric.n_iter_


@pytest.mark.parametrize("with_zeros", [False, True])
def test_judgements_that_spell_out_the_classes_give_the_labels_metric(with_zeros):
    X, y = labelled()
    queries, items = np.nonzero(~np.eye(len(y), dtype=bool) & ((y[:, None] == y) | with_zeros))
    relevance = Relevance(queries, items, 2 * (y[queries] == y[items]), n_samples=len(y))
    metric = MLR(shrinkage=0, scale=None, tol=1e-6, regularizer="frobenius", max_iter=2000)
    expected = metric.fit(X, y).get_mahalanobis_matrix()
    assert_allclose(metric.fit(X, constraints=relevance).get_mahalanobis_matrix(), expected, atol=0.02 * expected.max())


def test_defaults_learn_to_rank_from_a_few_judgements():
    X, y = labelled(0, 300, 3)
    X = np.column_stack([X, 2 * np.random.default_rng(0).normal(size=(300, 10))])
    queries, items = np.random.default_rng(1).integers([[40], [200]], size=(2, 1200))
    metric = MLR(random_state=0).fit(
        X[:200], constraints=Relevance(queries, items, y[queries] == y[items], n_samples=200)
    )
    before, after = (
        retrieval_measures(X[200:], y[200:], metric=one)["average_precision"].mean() for one in (None, metric)
    )
    assert after > before + 0.1


@pytest.mark.slow
def test_defaults_improve_the_ranking_of_classes_of_several_clusters():
    """The objective is nearly flat here, so rough steps reach as low a value with half the gain."""
    gains = []
    for seed in range(3):
        X, y = make_classification(3000, 50, n_informative=10, n_redundant=0, n_classes=5, random_state=seed)
        metric = MLR(random_state=0).fit(X[:2000], y[:2000])
        before, after = (
            retrieval_measures(X[2000:], y[2000:], metric=one)["average_precision"].mean() for one in (None, metric)
        )
        gains.append(after - before)
    assert np.mean(gains) > 0.027
