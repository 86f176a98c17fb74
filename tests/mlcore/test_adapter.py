"""EmbeddingAdapter: its loss and gradient against torch, each kind of supervision, and when it leaves well alone."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score

import mlcore
from mlcore import Chunklets, EmbeddingAdapter, NothingLearnedWarning, Pairs, Relevance, Triplets
from mlcore.distances.euclidean import unit_rows
from mlcore.estimators.adapter.batches import Batch
from mlcore.estimators.adapter.by_class import ByClass
from mlcore.estimators.adapter.by_query import nearest_by_cosine
from mlcore.estimators.adapter.network import Network
from mlcore.estimators.adapter.training import Objective, query_scores
from mlcore.evaluation import knn_accuracy, retrieval_measures
from mlcore.solvers.adam import Adam


def embedded_classes(count=400, width=24, n_classes=8):
    """Unit vectors in which a style outweighs the class. The second half is for testing."""
    random, y = np.random.default_rng(0), np.arange(count) % n_classes
    style = random.normal(size=(count, 4)) @ random.normal(size=(4, width))
    X = unit_rows(0.5 * random.normal(size=(n_classes, width))[y] + style + 0.3 * random.normal(size=(count, width)))
    return X[: count // 2], y[: count // 2], X[count // 2 :], y[count // 2 :]


def asked_in_other_words(n_documents=300, n_queries=400, width=16):
    """Documents, queries that are a fixed distortion of one each, and which."""
    random = np.random.default_rng(0)
    documents = unit_rows(random.normal(size=(n_documents, width))).astype(np.float32)
    answers = random.integers(n_documents, size=n_queries)
    distortion = np.eye(width) + 1.2 * random.normal(size=(width, width)) / np.sqrt(width)
    return documents, unit_rows(documents[answers] @ distortion).astype(np.float32), answers


def judged(documents, queries, answers):
    X = np.vstack([documents, queries])
    return X, Relevance(len(documents) + np.arange(len(queries)), answers, n_samples=len(X))


def held_out_map(X, y, metric):
    return retrieval_measures(X, y, metric=metric)["average_precision"].mean()


@pytest.mark.parametrize("ranked", ["each other", "adapted", "frozen"])
def test_the_objective_and_its_gradient_are_those_of_autograd(ranked):
    import torch

    random = np.random.default_rng(0)
    points, queries = unit_rows(random.normal(size=(12, 5))), np.arange(6)
    candidates = queries if ranked == "each other" else np.arange(3, 12)
    grades = random.integers(3, size=(6, len(candidates))) * (np.arange(6) > 0)[:, None].astype(float)
    network = Network(*(random.normal(size=shape) for shape in [(5, 5), (5, 7), (7,), (7, 5)]))
    objective = Objective(ranked != "frozen", 0.2, 0.03, 0.0, np.eye(5))
    value, gradients = objective.of_batch(network, points.__getitem__, Batch(queries, candidates, grades), random)

    W, U, b, V = weights = [torch.tensor(one, requires_grad=True) for one in network.weights]
    z = torch.tensor(points)
    adapted = torch.nn.functional.normalize(z @ W + torch.relu(z @ U + b) @ V)
    losses = []
    for query in queries:
        others = candidates != query
        targets = torch.tensor(grades[query, others])
        if targets.any():
            cosines = (z if ranked == "frozen" else adapted)[candidates[others]] @ adapted[query]
            losses.append(torch.nn.functional.cross_entropy(cosines / 0.2, targets / targets.sum()))
    expected = torch.stack(losses).mean() + 0.03 * (((W - torch.eye(5)) ** 2).sum() + (V**2).sum())
    expected.backward()
    assert value == pytest.approx(expected.item())
    for gradient, weight in zip(gradients, weights, strict=True):
        assert_allclose(gradient, weight.grad, atol=1e-10)


def test_the_gradient_under_dropout_by_finite_differences():
    random = np.random.default_rng(0)
    points, slopes = random.normal(size=(2, 6, 4))
    network = Network(*(random.normal(size=shape) for shape in [(4, 4), (4, 3), (3,), (3, 4)]))
    before, backward = network.forward(points, 0.3, np.random.default_rng(1))
    gradients, directions = backward(slopes), [1e-7 * random.normal(size=one.shape) for one in network.weights]
    after = Network(*map(np.add, network.weights, directions)).forward(points, 0.3, np.random.default_rng(1))[0]
    assert np.vdot(slopes, after - before) == pytest.approx(sum(map(np.vdot, gradients, directions)), rel=1e-4)


def test_adam_steps_as_torchs_does():
    import torch

    random = np.random.default_rng(0)
    ours = random.normal(size=5)
    theirs = torch.tensor(ours.copy(), requires_grad=True)
    optimiser, reference = Adam([ours]), torch.optim.Adam([theirs], lr=0.1)
    for gradient in random.normal(size=(9, 5)):
        optimiser.step([gradient], 0.1)
        theirs.grad = torch.tensor(gradient)
        reference.step()
    assert_allclose(ours, theirs.detach(), rtol=1e-9)


def test_the_score_of_a_query_in_a_corpus_by_hand():
    candidates = np.column_stack([np.cos([0.1, 0.2, 0.3, 0.4, 0.5]), np.sin([0.1, 0.2, 0.3, 0.4, 0.5])])
    batch = Batch(np.array([9]), np.arange(5), np.array([[1, 0, 0, 2, 0]]))  # none, and two negatives come before
    assert_allclose(query_scores(batch, np.array([[1.0, 0]]), candidates), [1 - np.log(3) / 2 / np.log(6)])


def test_held_out_precision_is_scikit_learns():
    random, rows = np.random.default_rng(0), np.arange(20)
    points, same = unit_rows(random.normal(size=(20, 3))), rows[:, None] % 3 == rows % 3
    expected = [average_precision_score(same[row, rows != row], (points @ points[row])[rows != row]) for row in rows]
    assert_allclose(query_scores(Batch(rows, rows, same), points, points), expected)


@given(st.lists(st.integers(1, 30), min_size=2, max_size=12), st.sampled_from(["auto", "rows", "classes"]))
def test_nothing_held_out_is_trained_on(sizes, held_out):
    codes, random = np.repeat(np.arange(len(sizes)), sizes), np.random.default_rng(0)
    parts = ByClass(np.arange(len(codes)), codes, None, held_out).hold_out(0.2, random)
    if parts is None:
        assert sum(size >= 4 for size in sizes) < 4
        return
    batches, validation = parts
    trained = next(batches.draw(1000, random)).queries
    assert sorted(trained) == sorted(batches.rows)
    assert not set(trained) & set(validation.queries)
    assert (validation.grades.sum(axis=1) > 1).all()  # each has another of its class to find
    if held_out == "classes":
        assert not set(codes[trained]) & set(codes[validation.queries])


def test_the_nearest_rows_of_a_corpus_read_in_blocks_are_exact():
    X = np.random.default_rng(0).normal(size=(9000, 6))
    queries, corpus = np.arange(30), np.arange(30, 9000)
    expected = corpus[np.argsort(-unit_rows(X[queries]) @ unit_rows(X[corpus]).T, axis=1)[:, :5]]
    assert_array_equal(np.sort(nearest_by_cosine(X, queries, corpus, 5)), np.sort(expected))


def supervision_of(kind, y):
    indices = np.random.default_rng(0).integers(len(y), size=(6000, 3))
    first, second, third = y[indices].T
    return {
        "chunklets": lambda: Chunklets(np.where(np.arange(len(y)) % 5, y, -1)),
        "tags": lambda: Chunklets.from_tags([[f"a{code}", f"b{code}"] for code in y], 8),
        "pairs": lambda: Pairs(indices[:, :2], first == second, n_samples=len(y)),
        "triplets": lambda: Triplets(indices[(first == second) & (first != third)], n_samples=len(y)),
        "relevance": lambda: Relevance(*indices[first == second, :2].T, n_samples=len(y)),
        "labels": lambda: None,
    }[kind]()


@pytest.mark.parametrize("kind", ["labels", "chunklets", "tags", "pairs", "triplets", "relevance"])
def test_every_kind_of_supervision_lifts_held_out_retrieval(kind):
    X, y, X_test, y_test = embedded_classes()
    adapter = EmbeddingAdapter(n_hidden=16, random_state=0).fit(X, y, constraints=supervision_of(kind, y))
    assert held_out_map(X_test, y_test, None) < 0.3
    assert held_out_map(X_test, y_test, adapter) > 0.75
    assert_allclose(np.linalg.norm(adapter.transform(X_test), axis=1), 1)


def test_it_reduces_the_width_and_keeps_float32():
    X, y, X_test, y_test = embedded_classes()
    adapter = EmbeddingAdapter(8, n_hidden=16, random_state=0).fit(X, y)
    points = adapter.transform(X_test.astype(np.float32))
    assert (points.shape, points.dtype) == ((200, 8), np.float32)
    assert held_out_map(points, y_test, None) > 0.75


@pytest.mark.filterwarnings("ignore::mlcore.NothingLearnedWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_hidden_layer_joins_what_no_linear_map_can():
    X = np.random.default_rng(0).normal(size=(800, 4))
    y = X[:, 0] * X[:, 1] > 0
    linear, hidden = (EmbeddingAdapter(n_hidden=width, patience=10, random_state=0) for width in (0, 128))
    assert held_out_map(X[400:], y[400:], hidden.fit(X[:400], y[:400])) > 0.8
    assert held_out_map(X[400:], y[400:], linear.fit(X[:400], y[:400])) < 0.7


def test_adapting_queries_leaves_the_documents_and_every_search_agrees():
    documents, queries, answers = asked_in_other_words()
    X, relevance = judged(documents, queries[:300], answers[:300])
    adapter = EmbeddingAdapter(side="query", random_state=0).fit(X, constraints=relevance)
    queries, answers = queries[300:], answers[300:]
    assert_allclose(adapter.transform(3 * documents), documents, atol=1e-6)
    found = (adapter.transform_queries(queries) @ documents.T).argmax(axis=1)
    assert (found == answers).mean() > ((queries @ documents.T).argmax(axis=1) == answers).mean() + 0.25
    assert_array_equal(adapter.pairwise_scores(queries, documents).argmax(axis=1), found)
    assert_array_equal(mlcore.NeighborIndex(adapter, "exact").build(documents).query(queries, 1)[1][:, 0], found)
    accuracy = knn_accuracy(documents, np.arange(300), queries, answers, metric=adapter, k=1)
    assert accuracy == pytest.approx((found == answers).mean())


def test_a_corpus_too_large_for_one_softmax_is_learned_without_a_copy(monkeypatch):
    monkeypatch.setattr("mlcore.estimators.adapter.starts._MOST_ENTRIES_KEPT", 0)
    monkeypatch.setattr("mlcore.estimators.adapter.by_query._LARGEST_WHOLE_CORPUS", 1000)
    monkeypatch.setattr("mlcore.estimators.adapter.by_query._N_RANDOM", 200)
    documents, queries, answers = asked_in_other_words(n_documents=5000, n_queries=300)
    X, relevance = judged(documents, queries[:200], answers[:200])
    adapter = EmbeddingAdapter(side="query", batch_size=32, random_state=0).fit(X, constraints=relevance)
    frozen, adapted = (
        ((points @ documents.T).argmax(axis=1) == answers[200:]).mean()
        for points in (queries[200:], adapter.transform_queries(queries[200:]))
    )
    assert adapted > frozen + 0.25


@pytest.mark.slow
def test_no_array_is_as_large_as_the_corpus():
    documents, queries, answers = asked_in_other_words(n_documents=400_000, n_queries=200, width=256)
    X, relevance = judged(documents, queries, answers)
    tracemalloc.start()
    try:
        EmbeddingAdapter(side="query", patience=1, tol=1, random_state=0).fit(X, constraints=relevance)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes / 2
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("ignore::mlcore.NothingLearnedWarning")
def test_shuffled_labels_give_no_gain():
    X, y, X_test, y_test = embedded_classes()
    for seed in range(3):
        shuffled = np.random.default_rng(seed).permutation(np.append(y, y_test))
        adapter = EmbeddingAdapter(n_hidden=16, random_state=seed).fit(X, shuffled[:200])
        assert held_out_map(X_test, shuffled[200:], adapter) < held_out_map(X_test, shuffled[200:], None) + 0.01


@pytest.mark.parametrize(("n_rows", "cause"), [(60, "no better"), (4, "too little supervision")])
def test_an_embedding_that_cannot_be_bettered_stays_frozen_and_says_so(n_rows, cause):
    y = np.arange(n_rows) % 3
    X = np.eye(5)[y] + 0.01 * np.random.default_rng(0).normal(size=(n_rows, 5))
    with pytest.warns(NothingLearnedWarning, match=cause):
        adapter = EmbeddingAdapter(random_state=0).fit(X, y)
    assert (adapter.start_, adapter.best_iter_) == ("frozen", 0)
    assert_allclose(adapter.transform(X), unit_rows(X))


def test_zero_vectors_give_finite_answers():
    documents, queries, answers = asked_in_other_words(n_queries=100)
    documents[0] = queries[0] = 0
    X, relevance = judged(documents, queries, answers)
    adapter = EmbeddingAdapter(side="query", patience=1, random_state=0).fit(X, constraints=relevance)
    assert np.isfinite(adapter.transform_queries(X)).all()
    assert not adapter.transform(documents)[0].any()


@pytest.mark.parametrize(
    ("parameters", "constraints", "message"),
    [
        ({"side": "left"}, None, "side must be one of"),
        ({"side": "query", "n_components": 2}, None, "documents keep their width"),
        ({"n_components": 25}, None, "exceeds the number of columns"),
        ({}, Relevance([0], [1], [0], n_samples=200), "needs a similar pair"),
        ({}, Pairs([(0, 1)], distances=[1], n_samples=200), "not target distances"),
        ({}, Chunklets(np.zeros(200)), "at least two chunklets"),
    ],
)
def test_bad_input_is_named(parameters, constraints, message):
    X, y, _, _ = embedded_classes()
    with pytest.raises(ValueError, match=message):
        EmbeddingAdapter(**parameters).fit(X, y, constraints=constraints)


def test_values_that_overflow_are_refused():
    X, y, _, _ = embedded_classes()
    with pytest.raises(ValueError, match="too large"):
        EmbeddingAdapter().fit(X * 1e300, y)


def test_neither_fit_nor_transform_needs_torch():
    code = (
        "import sys, numpy as np, mlcore; X = np.random.default_rng(0).normal(size=(40, 4));"
        "mlcore.EmbeddingAdapter(n_hidden=4).fit(X, X[:, 0] > 0).transform(X); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.filterwarnings("ignore::mlcore.NothingLearnedWarning")
def test_auto_metric_tries_it_on_embeddings_only(tmp_path):
    X, y, X_test, y_test = embedded_classes(240, width=64, n_classes=4)
    auto = mlcore.AutoMetric(max_candidates=1, normalize=True, random_state=0).fit(X, y)
    assert auto.scores_["EmbeddingAdapter(n_hidden=0)"] > auto.scores_["Euclidean"] + 0.1
    mlcore.save(auto, tmp_path / "auto")
    assert held_out_map(X_test, y_test, mlcore.load(tmp_path / "auto")) > held_out_map(X_test, y_test, None) + 0.1
    lengths = np.linspace(1, 2, len(X))[:, None]
    assert list(auto.fit(X * lengths, y).scores_) == ["Euclidean", "Standardised", "LMNN"]
