import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mlcore import RCA, Chunklets, Pairs, Relevance, Triplets
from mlcore.constraints.chunklets import as_chunklets

rows = st.integers(0, 9)


@given(st.lists(st.tuples(rows, rows, rows), max_size=30), st.lists(rows, unique=True, min_size=1))
def test_slicing_keeps_the_tuples_within_and_renumbers_them(tuples, kept):
    indices, marks, original = np.array(tuples, int).reshape(-1, 3), np.arange(len(tuples)), np.array(kept)
    inside = np.isin(indices, kept)

    triplets = Triplets(indices, weights=marks, n_samples=10)[kept]
    assert_array_equal(original[triplets.indices], indices[inside.all(axis=1)])
    assert_array_equal(triplets.weights, marks[inside.all(axis=1)])

    whole = inside[:, :2].all(axis=1)
    pairs = Pairs(indices[:, :2], marks % 2 == 0, distances=marks, n_samples=10)[original, ...]
    assert_array_equal(original[pairs.indices], indices[whole, :2])
    assert_array_equal(pairs.similar, marks[whole] % 2 == 0)
    assert_array_equal(pairs.distances, marks[whole])

    relevance = Relevance(indices[:, 0], indices[:, 1], marks, n_samples=10)[kept]
    assert_array_equal(original[relevance.items], indices[whole, 1])
    assert_array_equal(relevance.grades, marks[whole])
    assert triplets.shape == pairs.shape == relevance.shape == (len(kept),)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Pairs([[0, 5]], [True], n_samples=5), "index 5, out of range"),
        (lambda: Pairs([[0, -1]], [True], n_samples=5), "index -1, out of range"),
        (lambda: Pairs([[0, 1.5]], [True], n_samples=5), "whole row numbers"),
        (lambda: Pairs([[0, 1]], [True, False], n_samples=5), "similar must have shape"),
        (lambda: Pairs([[0, 1]], [2], n_samples=5), "True and False"),
        (lambda: Pairs([[0, 1]], distances=[-1], n_samples=5), "not negative"),
        (lambda: Triplets([[0, 1]], n_samples=5), r"\(m, 3\)"),
        (lambda: Relevance([0, 1], [2], n_samples=5), "2 queries but 1 items"),
        (lambda: Chunklets([[0.5, 0.2]]), "row 0 sums to 0.7"),
        (lambda: Chunklets([0, 0, 1], negative_links=[[0, 7]]), "chunklet 7"),
        (lambda: Chunklets.from_tags(["sky sea", "sky"]), "not a list of tags"),
        (lambda: Chunklets.from_tags([["a"], ["b"]]), "No tag is on 2 rows"),
        (lambda: RCA().fit(np.eye(3), constraints=Triplets([[0, 1, 2]], n_samples=3)), "of type Triplets"),
        (lambda: RCA().fit(np.eye(3), constraints=Chunklets([0, 1, 2])), "chunklet of two rows"),
    ],
)
def test_faults_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_minus_one_marks_a_dissimilar_pair():
    assert_array_equal(Pairs([[0, 1], [1, 2]], [1, -1], n_samples=3).similar, [True, False])


@pytest.mark.parametrize("ids", [[7, -1, 3, 7], ["z", None, "a", "z"], [7.0, np.nan, 3.0, 7.0]])
def test_ids_become_certain_memberships(ids):
    assert_array_equal(Chunklets(ids).probabilities, [[0, 1], [0, 0], [1, 0], [0, 1]])
    assert_array_equal(Chunklets(ids)[[3, 1]].probabilities, [[0, 1], [0, 0]])


def test_similar_pairs_join_into_chunklets_and_dissimilar_ones_link_them():
    chunklets = as_chunklets(Pairs([[0, 1], [1, 2], [3, 4], [2, 3]], [True, True, True, False], n_samples=6))
    assert_array_equal(chunklets.probabilities, [[1, 0]] * 3 + [[0, 1]] * 2 + [[0, 0]])
    assert_array_equal(chunklets.negative_links, [[0, 1]])


@pytest.mark.parametrize("model", ["nmf", "lda"])
def test_topics_recover_planted_themes(model):
    themes, random = [["sea", "sand", "wave", "surf"], ["snow", "ski", "peak", "ice"]], np.random.default_rng(0)
    tags = [list(random.choice(themes[row % 2], 3, replace=False)) for row in range(60)]
    chunklets = Chunklets.from_tags([*tags, ["sea", "wave", "ski", "ice"], [], ["unique"]], 2, topic_model=model)

    likeliest = chunklets.probabilities[:60].argmax(axis=1)
    assert set(likeliest[::2]).isdisjoint(likeliest[1::2])
    assert set(chunklets.top_tags[likeliest[0]][:4]) == set(themes[0])
    assert_allclose(chunklets.probabilities[60], 0.5, atol=0.15)
    assert_array_equal(chunklets.assigned, [True] * 61 + [False] * 2)
