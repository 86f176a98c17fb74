"""Grouping under constraints, against scipy's linkage and against merging one pair at a time."""

import copy
from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, pdist

from pipelines.problems.people.album import like_earlier
from pipelines.problems.people.linkage import Ties, group_faces, must_link, regroup


def partition(codes):
    return {frozenset(np.flatnonzero(codes == code).tolist()) for code in set(codes)}


def named(name, **others):
    return Ties(name=name, labels={name}, **others)


@given(st.integers(0, 999), st.integers(2, 120), st.floats(0.3, 4))
def test_without_constraints_it_is_average_linkage_on_squared_distances(seed, count, threshold):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    expected = fcluster(linkage(pdist(points, "sqeuclidean"), "average"), threshold**2, "distance")
    assert partition(group_faces(points, [Ties() for _ in points], threshold)) == partition(expected)


def one_pair_at_a_time(points, ties, threshold):
    groups, squares = [list(faces) for faces in partition(must_link(ties))], cdist(points, points, "sqeuclidean")

    def distance(pair):
        is_forbidden = any(ties[one].forbids(ties[other]) for one in pair[0] for other in pair[1])
        return np.inf if is_forbidden else squares[np.ix_(*pair)].mean()

    while len(groups) > 1 and distance(pair := min(combinations(groups, 2), key=distance)) < threshold**2:
        groups = [group for group in groups if group not in pair] + [pair[0] + pair[1]]
    return set(map(frozenset, groups))


@given(st.integers(0, 999), st.integers(2, 22))
def test_with_constraints_it_merges_the_nearest_pair_that_may_be(seed, count):
    random = np.random.default_rng(seed)
    kinds = [Ties()] * 6 + [
        named("ann"),
        named("bob"),
        Ties(rejected={"ann"}),
        Ties(labels={"#1"}),
        Ties(is_alone=True),
    ]
    points, ties = random.normal(size=(count, 2)), [copy.deepcopy(random.choice(kinds)) for _ in range(count)]
    for own in ties:
        own.photos = {int(random.integers(2 * count))}
    assert partition(group_faces(points, ties, 1.5)) == one_pair_at_a_time(points, ties, 1.5)


def test_equal_faces_end_in_one_group_and_a_name_outranks_a_link():
    assert len(set(group_faces(np.ones((40, 2)), [Ties() for _ in range(40)], 0.1))) == 1
    ties = [Ties(name="ann", labels={"ann", "#1"}), Ties(name="bob", labels={"bob", "#1"}), Ties(labels={"#1"})]
    assert partition(must_link(ties)) == {frozenset({0, 2}), frozenset({1})}


def test_a_face_that_is_taken_out_joins_the_next_group_and_a_link_brings_its_friends():
    points = np.array([[0.0], [0.1], [0.5], [1.2], [1.3], [9.0], [9.1]])
    ties = [Ties() for _ in points]
    earlier = group_faces(points, ties, 0.8)
    assert partition(earlier) == set(map(frozenset, [{0, 1, 2}, {3, 4}, {5, 6}]))
    ties[0], ties[2] = named("ann"), Ties(rejected={"ann"})
    assert partition(regroup(points, ties, 0.8, earlier, [0, 2])) == set(map(frozenset, [{0, 1}, {2, 3, 4}, {5, 6}]))


def test_groups_keep_their_numbers_and_new_ones_get_unused_ones():
    assert like_earlier([1, 1, 1, 2, 2, 0, 3, 3], np.array([7, 7, 4, 7, 0, 4, 0, 0]), 8).tolist() == [
        7,
        7,
        7,
        9,
        9,
        0,
        10,
        10,
    ]
