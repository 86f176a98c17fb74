"""The saved clusters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans, kmeans_plusplus

from mlcore import MPCKMeans
from mlcore._storable import storable
from pipelines.datasets.dataset import Item
from pipelines.media.extraction import Features
from pipelines.study.answers import Answer
from pipelines.study.encoding import Encoding
from pipelines.study.space import Space
from pipelines.study.stored import TableModel
from pipelines.study.voting import ranked_classes

_N_STARTS = 5
_MOST_ROUNDS = 50


@storable("Clusterer")
@dataclass
class Clusterer:
    """`points` holds each known row's cluster, in one column, and `codes` its label or -1."""

    encoding: Encoding
    space: Space
    centres: np.ndarray
    points: np.ndarray
    codes: np.ndarray

    def closeness(self, values: np.ndarray) -> np.ndarray:
        """Of each row to each cluster."""
        X = self.encoding.apply(values)
        if isinstance(self.space.metric, MPCKMeans):
            return -self.space.metric.cluster_costs(X)
        return self.space.scores(self.space.embed(X), self.centres)

    def assign(self, values: np.ndarray) -> np.ndarray:
        return self.closeness(values).argmax(axis=1)


def find_centres(space: Space, X: np.ndarray, count: int, seed: int) -> np.ndarray:
    """k-means in the embedding; or, without one, its rounds with the method's own scores."""
    if space.embeds:
        return KMeans(count, n_init=_N_STARTS, random_state=seed).fit(space.embed(X)).cluster_centers_
    random, found = np.random.RandomState(seed), []
    for _ in range(_N_STARTS):
        centres, clusters = kmeans_plusplus(X, count, random_state=random)[0], np.full(len(X), -1)
        for _ in range(_MOST_ROUNDS):
            if np.array_equal(clusters, clusters := (scores := space.scores(X, centres)).argmax(axis=1)):
                break
            for cluster in np.unique(clusters):
                centres[cluster] = X[clusters == cluster].mean(axis=0)
        found.append((scores.max(axis=1).sum(), centres))
    return max(found, key=lambda one: one[0])[1]


class ClusterModel(TableModel[Clusterer]):
    """Gives each row's cluster, numbered from 1, with that cluster's commonest label.

    `add` leaves the clusters in place.
    """

    application = "clustering"
    _default_top_k, _own_columns = 1, ("label",)

    def _rank(self, items: Sequence[Item], features: Features, top_k: int) -> Iterator[list[Answer]]:
        own = self._predictor
        members = (own.codes[(own.points[:, 0] == cluster) & (own.codes >= 0)] for cluster in range(len(own.centres)))
        labels = self._labels(np.array([np.bincount(codes).argmax() if len(codes) else -1 for codes in members]))
        for scores in own.closeness(features.vectors):
            yield [
                Answer(cluster + 1, scores[cluster], (labels[cluster],)) for cluster in ranked_classes(scores, top_k)
            ]

    def _enrol(self, items: Sequence[Item], features: Features) -> None:
        self._grow(items, self._predictor.assign(features.vectors)[:, None])
