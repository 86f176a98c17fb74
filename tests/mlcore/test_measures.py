from itertools import permutations

import ir_measures
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.datasets import load_wine
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from mlcore import RCA, RegularizedMetric, evaluation, toolkit
from mlcore.evaluation import equal_error_rate, knn_accuracy, ranking_measures, retrieval_measures, scoring

WINE, CULTIVAR = load_wine(return_X_y=True)


def judgements(seed):
    random = np.random.default_rng(seed)
    grades = random.integers(4, size=(6, 25)) * (random.random((6, 25)) < 0.4)
    grades[:, :2] = 1, 0
    return grades, random.normal(size=grades.shape)


@given(st.integers(0, 1000), st.integers(1, 30))
def test_measures_agree_with_ir_measures(seed, k):
    grades, scores = judgements(seed)
    qrels, run = (
        {str(q): dict(zip(map(str, range(25)), row, strict=True)) for q, row in enumerate(table.tolist())}
        for table in (grades, scores)
    )
    ours = {
        ir_measures.P @ k: evaluation.precision_at_k(grades, scores, k),
        ir_measures.R @ k: evaluation.recall_at_k(grades, scores, k),
        ir_measures.AP: evaluation.mean_average_precision(grades, scores),
        ir_measures.Rprec: evaluation.r_precision(grades, scores),
        ir_measures.Success @ 1: evaluation.recall_at_1(grades, scores),
        ir_measures.RR: evaluation.mean_reciprocal_rank(grades, scores),
        ir_measures.nDCG @ k: evaluation.ndcg(grades, scores, k),
    }
    assert ours == pytest.approx(ir_measures.calc_aggregate(list(ours), qrels, run))


@given(st.integers(0, 1000))
def test_measures_agree_with_scikit_learn(seed):
    grades, scores = judgements(seed)
    precisions = [metrics.average_precision_score(row > 0, own) for row, own in zip(grades, scores, strict=True)]
    assert_allclose(ranking_measures(grades, scores)["average_precision"], precisions)
    tied = scores.round()
    assert evaluation.ndcg(grades, tied, 7) == pytest.approx(metrics.ndcg_score(grades, tied, k=7))
    assert_allclose(ranking_measures(grades, tied)["auc"], list(map(metrics.roc_auc_score, grades > 0, tied)))


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=6), st.integers(1, 7))
def test_ties_give_the_mean_over_their_orders(items, k):
    grades, scores = np.array(items).T
    nudges = np.array(list(permutations(range(len(items))))) / 10
    every_order = ranking_measures(np.broadcast_to(grades, nudges.shape), scores + nudges, k=k)
    for name, value in ranking_measures(grades, scores, k=k).items():
        assert_allclose(value, every_order[name].mean(), atol=1e-12)


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 1, 2, np.nan])), max_size=5), st.integers(0, 2))
def test_measures_at_r_agree_with_counting_in_every_order(others, score):
    items = [(True, score), *others]
    scored = [item for item in items if not np.isnan(item[1])]
    r = sum(relevant for relevant, _ in scored)
    counted = []
    for order in permutations(scored):
        top = [relevant for relevant, _ in sorted(order, key=lambda item: -item[1])][:r]
        precisions = [sum(top[:rank]) / rank for rank in range(1, r + 1) if top[rank - 1]]
        counted.append([sum(top) / r, sum(precisions) / r, top[0]])
    found = ranking_measures(*np.array(items).T)
    assert_allclose([found[name][0] for name in ("r_precision", "map_at_r", "recall_at_1")], np.mean(counted, axis=0))


def test_measures_at_r_worked_by_hand():
    grades, scores = [1, 0, 1, 0, 1, 1], [5, 4, 3, 2, 1, np.nan]  # R is 3
    assert evaluation.r_precision(grades, scores) == pytest.approx(2 / 3)
    assert evaluation.map_at_r(grades, scores) == pytest.approx((1 / 1 + 2 / 3) / 3)
    assert evaluation.recall_at_1(grades, scores) == 1
    assert evaluation.recall_at_1([0, 1, 0, 0, 1], [2, 2, 2, 2, 1]) == 0.25


def test_retrieval_in_blocks_leaves_the_query_out(monkeypatch):
    monkeypatch.setattr(scoring, "_BLOCK_ENTRIES", 2000)
    metric, others = RCA(random_state=0).fit(WINE, CULTIVAR), ~np.eye(178, dtype=bool)
    whole = (table[others].reshape(178, 177) for table in (CULTIVAR[:, None] == CULTIVAR, metric.pairwise_scores(WINE)))
    found = retrieval_measures(WINE, CULTIVAR, metric=metric)
    for name, expected in ranking_measures(*whole).items():
        assert_allclose(found[name], expected)


def test_retrieval_under_a_metric_without_an_embedding():
    metric = RegularizedMetric(regularizer="frobenius", domain="unconstrained", random_state=0).fit(WINE, CULTIVAR)
    expected = ranking_measures(CULTIVAR[:9, None] == CULTIVAR, metric.pairwise_scores(WINE[:9], WINE))
    assert_allclose(retrieval_measures(WINE, CULTIVAR, WINE[:9], CULTIVAR[:9], metric=metric)["auc"], expected["auc"])


def test_knn_accuracy_agrees_with_scikit_learn():
    y, classifier = CULTIVAR == 1, KNeighborsClassifier(3)
    assert knn_accuracy(WINE, y) == pytest.approx(cross_val_score(classifier, WINE, y, cv=LeaveOneOut()).mean())
    expected = classifier.fit(WINE[::2], y[::2]).score(WINE[1::2], y[1::2])
    assert knn_accuracy(WINE[::2], y[::2], WINE[1::2], y[1::2]) == pytest.approx(expected)


def test_knn_accuracy_ignores_the_order_of_tied_rows():
    assert knn_accuracy([[-1], [1]], ["a", "b"], [[0], [0]], ["a", "unseen"], k=1) == 0.25
    random = np.random.default_rng(0)
    X, y, order = random.integers(2, size=(80, 20)) * 0.1, random.integers(3, size=80), random.permutation(80)
    assert len(np.unique(cdist(X, X).round(9))) < 20
    assert knn_accuracy(X, y) == pytest.approx(knn_accuracy(X[order] + 5, y[order]))


def test_verification_worked_by_hand():
    assert equal_error_rate([1, 1, 0, 0], [4, 3, 2, 1]) == 0
    assert equal_error_rate([1, 1, 1, 0, 1, 0, 0, 0], [8, 7, 6, 5, 4, 3, 2, 1]) == 0.25
    assert equal_error_rate([1, 0, 0], [1, 1, 1]) == evaluation.roc_auc([1, 0, 0], [1, 1, 1]) == 0.5
    with pytest.raises(ValueError, match="both"):
        equal_error_rate([1, 1], [0, 1])


@pytest.mark.parametrize("levels", [2, 4, 1000])
@pytest.mark.parametrize("held_out", [False, True])
def test_a_shortlist_changes_no_vote_however_many_rows_tie(levels, held_out, monkeypatch):
    random = np.random.default_rng(levels)
    X, y = random.integers(levels, size=(400, 4)) / 7, random.integers(3, size=400)
    parts = (X[:300], y[:300], X[300:], y[300:]) if held_out else (X, y)
    expected = knn_accuracy(*parts, k=4)
    monkeypatch.setattr("mlcore.evaluation.scoring._FEWEST_TO_SHORTLIST", 20)
    assert knn_accuracy(*parts, k=4) == pytest.approx(expected)


@pytest.mark.parametrize("width", [0, 1, 7, 300])
def test_the_falling_order_sorts_ties_infinities_and_nan_as_numpy_does(width):
    scores = np.random.default_rng(0).choice([0, 0, 0.5, 1, -2, np.nan, np.inf, -np.inf], (40, width))
    scores[0], scores[1], scores[2] = np.nan, np.inf, 0
    order = toolkit.falling_order(scores)
    np.testing.assert_array_equal(np.take_along_axis(scores, order, axis=1), -np.sort(-scores, axis=1))
    assert (np.sort(order, axis=1) == np.arange(width)).all()


def test_one_query_gets_the_same_distances_to_a_large_gallery_as_several_do():
    gallery = 1e6 + np.random.default_rng(0).normal(size=(3000, 40))
    alone, together = (toolkit.pairwise_euclidean(gallery[5:stop], gallery)[0] for stop in (6, 8))
    np.testing.assert_allclose(alone, together, rtol=1e-9)
    assert alone[5] == 0
