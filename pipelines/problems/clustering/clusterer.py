"""Giving rows to the nearest of some centres."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

import mlcore
from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import Features, Matrix
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery
from pipelines.model.predictor import Predictor, best_first


@toolkit.storable("Clusterer")
@dataclass(frozen=True, eq=False, kw_only=True)
class Clusterer(Predictor):
    """Answers with a cluster, numbered from 1, and its commonest label. Added rows leave the centres in place."""

    default_top_k = 1
    columns = ("label",)

    centres: np.ndarray

    def closeness(self, vectors: Matrix) -> np.ndarray:
        """Return how close each row is to each cluster."""
        X = self.space.preprocess(vectors)
        if isinstance(self.space.metric, mlcore.MPCKMeans):
            return -self.space.metric.cluster_costs(X)
        return self.space.compare(self.space.project(X), self.centres)

    def assign(self, vectors: Matrix) -> np.ndarray:
        return self.closeness(vectors).argmax(axis=1)

    def placed(self, entries: Gallery, vectors: Matrix) -> Gallery:
        has_points = self.gallery.points.shape[1] or "clusters" not in self.gallery.extras  # older formats have none
        points = self.space.embed(vectors) if has_points else entries.points
        return replace(entries, points=points, extras={"clusters": self.assign(vectors)})

    def scores_of_entries(self, entries: Gallery) -> np.ndarray:
        if not self.gallery.points.shape[1]:
            raise InputError("This model is from an earlier release, and holds no points to search. Train it again.")
        return super().scores_of_entries(entries)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        labels = [self._commonest_label(cluster) for cluster in range(len(self.centres))]
        for scores in self.closeness(features.vectors):
            yield [Answer(cluster + 1, scores[cluster], (labels[cluster],)) for cluster in best_first(scores, top_k)]

    def _commonest_label(self, cluster: int) -> str:
        codes = self.gallery.labels
        codes = codes[(self.gallery.extras["clusters"] == cluster) & (codes >= 0)]
        return self.gallery.classes[np.bincount(codes).argmax()] if len(codes) else ""
