"""k-means under any metric."""

import numpy as np

from pipelines.model.space import Space

_N_STARTS = 5
_MOST_ROUNDS = 50


def find_centres(space: Space, X: np.ndarray, n_clusters: int, seed: int) -> np.ndarray:
    """k-means on the points of preprocessed rows; or, without an embedding, its rounds with the metric's scores."""
    from sklearn.cluster import KMeans, kmeans_plusplus

    if space.embeds:
        return KMeans(n_clusters, n_init=_N_STARTS, random_state=seed).fit(space.project(X)).cluster_centers_
    random = np.random.RandomState(seed)
    starts = [_settle(space, X, kmeans_plusplus(X, n_clusters, random_state=random)[0]) for _ in range(_N_STARTS)]
    return max(starts, key=lambda start: start[0])[1]


def _settle(space: Space, X: np.ndarray, centres: np.ndarray) -> tuple[float, np.ndarray]:
    """Lloyd's rounds. Return the rows' summed closeness to their centres, and the centres."""
    clusters = np.full(len(X), -1)
    for _ in range(_MOST_ROUNDS):
        scores = space.compare(X, centres)
        closest = scores.argmax(axis=1)
        if np.array_equal(closest, clusters):
            break
        clusters = closest
        for cluster in np.unique(clusters):
            centres[cluster] = X[clusters == cluster].mean(axis=0)
    return scores.max(axis=1).sum(), centres
