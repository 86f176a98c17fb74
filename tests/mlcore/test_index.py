from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_blobs

from mlcore import ITML, LEGO, OASIS, KernelITML, NeighborIndex
from mlcore.search.hashing import HashTables

X, y = load_digits(return_X_y=True)
GALLERY, QUERIES = X[:1500], X[1500:]
KINDS = ["exact", "lsh", "ball_tree", "hnsw"]


@pytest.fixture(scope="module")
def metric():
    return ITML(random_state=0).fit(GALLERY[:400], y[:400])


def recall(index, metric, gallery=GALLERY):
    best = np.argsort(-metric.pairwise_scores(QUERIES, gallery), axis=1)[:, :10]
    return (index.query(QUERIES, 10)[1][:, :, None] == best[:, None, :]).any(axis=2).mean()


@pytest.mark.parametrize("kind", KINDS)
def test_build_add_query_save_and_load(kind, metric, tmp_path):
    NeighborIndex(metric, kind=kind).build(GALLERY[:900]).save(tmp_path / "index")
    index = NeighborIndex.load(tmp_path / "index").add(GALLERY[900:])
    assert recall(index, metric) >= (1 if kind in ("exact", "ball_tree") else 0.9)
    distances, rows = index.query(QUERIES, 5)
    assert_allclose(distances, np.take_along_axis(metric.pairwise_distances(QUERIES, GALLERY), rows, axis=1), rtol=1e-4)
    assert (np.diff(distances) >= 0).all()
    assert index.searched_share_ < 0.5 or kind in ("exact", "ball_tree")
    index.save(tmp_path / "index")
    assert_array_equal(NeighborIndex.load(tmp_path / "index").query(QUERIES, 5)[1], rows)


def test_hashing_works_in_a_kernels_space_and_more_candidates_find_more():
    metric = KernelITML(kernel="rbf", random_state=0).fit(GALLERY[:300], y[:300])
    index = NeighborIndex(metric, "lsh").build(GALLERY)
    few, many = (recall(index.set_params(n_candidates=count), metric) for count in (30, 300))
    assert few < 0.9 < many
    assert index.searched_share_ == pytest.approx(0.2)


def test_two_points_share_a_bit_as_often_as_their_angle_says():
    points = np.array([[1, 0], [np.cos(1), np.sin(1)], [-1, 0], [-np.cos(1), -np.sin(1)]], np.float32)
    bits = HashTables(points, 20_000, 0)._project(points) > 0
    assert (bits[0] == bits[1]).mean() == pytest.approx(1 - 1 / np.pi, abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_the_index_follows_an_online_metric(kind):
    metric = LEGO(learning_rate=1, scale="uniform", random_state=0).partial_fit(GALLERY[:30], y[:30])
    index = NeighborIndex(metric, kind).build(GALLERY[:1000]).add(GALLERY[1000:])
    before = index.query(QUERIES)[1]
    metric.partial_fit(GALLERY, y[:1500])
    assert (index.query(QUERIES)[1] != before).mean() > 0.5
    assert recall(index, metric) >= 0.9


def test_a_metric_without_an_embedding_is_searched_exactly():
    metric = OASIS(random_state=0).fit(GALLERY[:300], y[:300])
    assert recall(NeighborIndex(metric).build(GALLERY[:700]).add(GALLERY[700:]), metric) == 1
    with pytest.raises(ValueError, match="no embedding"):
        NeighborIndex(metric, "lsh").build(GALLERY)


@pytest.mark.parametrize("kind", KINDS)
def test_tiny_galleries_and_repeated_rows(kind):
    points = make_blobs(12, 3, random_state=0)[0].repeat(2, axis=0)
    assert_array_equal(np.sort(NeighborIndex(kind=kind).build(points).query(points[:2], 24)[1]), [range(24)] * 2)
    assert NeighborIndex(kind=kind).add(points[:1]).query(points, 1)[1].max() == 0


def test_misuse_is_named():
    table = pd.DataFrame(GALLERY[:200]).add_prefix("pixel ")
    metric = ITML().fit(table, y[:200])
    with pytest.raises(ValueError, match="build first"):
        NeighborIndex(metric).query(table)
    index = NeighborIndex(metric).build(table)
    with pytest.raises(ValueError, match="feature names"):
        index.query(table.iloc[:, ::-1])
    with pytest.raises(ValueError, match="k must"):
        index.query(table, 201)
    metric.fit(table[:100], y[:100])
    with pytest.raises(ValueError, match="metric has changed"):
        index.query(table)


def test_a_graph_whose_links_lead_nowhere_is_refused():
    graph = NeighborIndex(kind="hnsw").build(GALLERY[:200])._store
    with pytest.raises(ValueError, match="damaged"):
        replace(graph, neighbors=graph.neighbors + 5).search(graph.points, 1, 8)
