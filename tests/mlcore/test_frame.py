import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import pdist

from mlcore.distances import frame
from mlcore.distances.euclidean import pairwise_euclidean


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_a_frame_keeps_the_distances_of_the_scaled_data(container, shape):
    X = np.random.default_rng(0).random(shape) * np.arange(1, shape[1] + 1)
    X[X < 0.7] = 0
    built = frame.build_frame(container(X), "standard")
    varying = X[:, X.std(axis=0) > 0]
    assert built.points.shape[1] <= min(shape)
    assert_allclose(pdist(built.points), pdist(varying / varying.std(axis=0)))
    assert_allclose((X - X.mean(axis=0)) @ built.lift(np.eye(built.points.shape[1])).T, built.points, atol=1e-9)


def test_large_data_keeps_its_leading_directions(monkeypatch):
    monkeypatch.setattr(frame, "_LARGEST_EXACT_RANK", 20)
    monkeypatch.setattr(frame, "_TRUNCATED_RANK", 6)
    random = np.random.default_rng(0)
    X = random.normal(size=(50, 5)) @ random.normal(size=(5, 40)) + 1e-4 * random.normal(size=(50, 40)) + 3
    points = frame.build_frame(sparse.csr_array(X), None).points
    assert points.shape == (50, 6)
    assert_allclose(pdist(points), pdist(X), rtol=1e-5)


def test_close_points_far_apart_from_others_keep_their_distance():
    points = np.array([[1e6, 0], [1e6, 1e-6], [-1e6, 0]])
    assert_allclose(pairwise_euclidean(points, points)[0], [0, 1e-6, 2e6])
