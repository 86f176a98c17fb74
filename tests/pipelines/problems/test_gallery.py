"""How a predictor's gallery grows, and how a large one is searched."""

import numpy as np
from scipy import sparse
from sklearn.datasets import make_blobs

import mlcore
import pipelines
from mlcore.search import nearest_neighbors
from pipelines.datasets.counts import tag_matrix
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Examples
from pipelines.model import nearest
from pipelines.model.gallery import Gallery
from pipelines.model.space import Space
from pipelines.problems.classification.classifiers import VotingClassifier
from pipelines.problems.tagging.tagger import Tagger
from pipelines.text_retrieval.searchers import DocumentSearcher
from tests.datasets import classified, run_on, split_at


def add(predictor, items, vectors):
    return predictor.add(predictor.new_entries(items, vectors))


def classifier_of(ids):
    """A cat at 0, a dog at 10 and a cat at 20."""
    points, labels = np.array([[0.0], [10], [20]]), ["cat", "dog", "cat"]
    examples = Examples.of_arrays(points, labels, Dataset(list(map(Item, ids, labels))))
    return VotingClassifier(space=Space([]), gallery=Gallery.of(examples.everything, points), n_voters=1)


def test_an_added_item_replaces_the_entry_of_its_id_and_may_bring_a_class():
    before = classifier_of("abc")
    after = add(before, [Item("b", "owl"), Item("d", "dog")], np.array([[30.0], [40]]))
    gallery = after.gallery
    assert gallery.ids.tolist() == ["a", "c", "b", "d"]
    assert gallery.classes == ["cat", "dog", "owl"]
    assert gallery.labels.tolist() == [0, 0, 2, 1]
    assert gallery.points.ravel().tolist() == [0, 20, 30, 40]
    assert gallery.rows.tolist() == [0, 2, -1, -1]
    assert after.class_scores(np.array([[9.0], [31]])).argmax(axis=1).tolist() == [0, 2]
    assert (before.gallery.ids.tolist(), before.gallery.classes) == (["a", "b", "c"], ["cat", "dog"])


def test_row_numbers_are_not_ids_and_replace_nothing():
    grown = add(classifier_of("012"), [Item("0", "dog", numbered=True)], np.array([[30.0]]))
    assert grown.gallery.ids.tolist() == ["0", "1", "2", "3"]


def test_new_words_widen_the_counts():
    counts = sparse.csr_array([[1.0, 0], [0, 2]])
    entries = Gallery.of(Examples.of_arrays(counts, ["a", "b"]).everything)
    searcher = DocumentSearcher(space=Space([]), gallery=entries, similarity="bm25").over(entries, counts)
    grown = add(searcher, [Item("0", "a")], sparse.csr_array([[0.0, 1, 3]]))
    assert grown.gallery.counts.toarray().tolist() == [[0, 2, 0], [0, 1, 3]]
    assert grown.scores(sparse.csr_array([[0.0, 0, 1]])).tolist() == [[0, 1]]


def test_photos_are_replaced_by_their_content_and_new_tags_get_columns():
    photos = [Item("a.jpg", ["sea"], digest="one"), Item("b.jpg", ["sky"], digest="two")]
    entries = Gallery.of_new(photos, ["sea", "sky"], tag_matrix([["sea"], ["sky"]], ["sea", "sky"]))
    tagger = Tagger(space=Space([]), gallery=entries).over(entries, np.eye(2))
    added = [Item("a.jpg", ["sand"], digest="three"), Item("renamed.jpg", ["sky", "sand"], digest="two")]
    gallery = add(tagger, added, np.ones((2, 2))).gallery
    assert gallery.ids.tolist() == ["a.jpg", "a.jpg", "renamed.jpg"]
    assert gallery.classes == ["sea", "sky", "sand"]
    assert gallery.labels.toarray().tolist() == [[1, 0, 0], [0, 0, 1], [0, 1, 1]]


def test_a_large_gallery_is_hashed_only_where_that_finds_the_neighbours(monkeypatch, capsys):
    monkeypatch.setattr(nearest, "LARGE_GALLERY", 5000)
    clustered, shapeless = (
        make_blobs(5200, 16, centers=100, random_state=0)[0],
        np.random.default_rng(0).normal(size=(5200, 200)),
    )
    for points, hashed in ((clustered, True), (shapeless, False)):
        found, exact = (
            nearest.PointIndex(points[:5000]).nearest(points[5000:], 5)[1],
            nearest_neighbors(points[:5000], points[5000:], k=5)[1],
        )
        assert (found[:, :, None] == exact[:, None]).any(axis=2).mean() > 0.93
        assert ("approximate index" in capsys.readouterr().err) == hashed


def test_a_models_hash_tables_are_built_once(monkeypatch, tmp_path):
    model = pipelines.load(run_on("ranking", split_at(classified(60), 44), tmp_path, method="rca", params={}).model)
    built, build = [], mlcore.NeighborIndex.build
    monkeypatch.setattr(nearest, "LARGE_GALLERY", 50)
    monkeypatch.setattr(nearest, "_QUERIES_CHECKED", 8)
    monkeypatch.setattr(mlcore.NeighborIndex, "build", lambda self, X: built.append(len(X)) or build(self, X))
    for seed in (1, 2):
        model.predict(classified(3, seed=seed))
    assert built == [60]
    model.add(classified(3, seed=3)).predict(classified(3, seed=4))
    assert built == [60, 63]
