from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from pipelines.datasets.dataset import Item
from pipelines.model.gallery import Gallery
from pipelines.model.space import Space
from pipelines.problems.tagging.measures import tagging_measures
from pipelines.problems.tagging.tagger import Tagger
from pipelines.problems.tagging.tags import corrupt_tags


@pytest.mark.parametrize("reach", [None, 0.4])
def test_the_vote_is_kernel_ridge_regression(reach):
    random = np.random.default_rng(0)
    points, query = random.normal(size=(30, 4)).astype(np.float32), random.normal(size=(1, 4))
    tags = np.eye(3)[np.arange(30) % 3]  # equally common, so none is lifted
    bandwidth = (
        reach * cdist(points, points, "sqeuclidean").mean() if reach else cdist(points, query, "sqeuclidean").mean()
    )
    expected = (
        KernelRidge(alpha=0.7, kernel="rbf", gamma=1 / bandwidth).fit(points, tags - 1 / 3).predict(query)[0] + 1 / 3
    )
    gallery = replace(Gallery.of_new([Item("")] * 30, list("abc"), sparse.csr_array(tags)), points=points)
    found = Tagger(space=Space([]), gallery=gallery, reach=reach, ridge=0.7).suggest(query, 3)
    assert_allclose(found.scores[0], expected[found.tags[0]], atol=1e-5)
    assert found.tags[0].tolist() == np.argsort(-expected).tolist()


def test_measures_worked_by_hand():
    truth = sparse.csr_array([[1.0, 1, 0, 0], [0, 1, 0, 1], [1, 1, 1, 0]])  # the last photo trains
    suggested = np.array([[0, 2, *[-1] * 8], [0, 1, *[-1] * 8]])
    hits = np.array([[1, 0, *[0] * 8], [0, 1, *[0] * 8]], bool)
    figures = tagging_measures(suggested, hits, truth, np.array([0, 1]))
    expected = {"precision@1": 0.5, "precision@5": 0.2, "recall@1": 0.25, "recall@2": 0.5}
    expected |= {"word_precision": 0.75, "word_recall": 0.75, "words_recalled": 1}
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


def test_noise_replaces_the_stated_share():
    tags = [[f"t{(row + step) % 20}" for step in range(4)] for row in range(50)]
    noisy = corrupt_tags(tags, 0.3, seed=0)
    assert sum(len(set(after) - set(before)) for before, after in zip(tags, noisy, strict=True)) == 60
    assert all(len(set(after)) == 4 for after in noisy)
