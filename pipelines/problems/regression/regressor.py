"""Kernel regression with a tuned bandwidth and prediction intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.features import Features, Matrix
from pipelines.labels.angles import Angles
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery
from pipelines.model.nearest import Neighbors, PointIndex
from pipelines.model.predictor import Predictor
from pipelines.model.remoteness import FAR_NOTE, reach_of
from pipelines.model.space import Space

N_NEIGHBORS = 100
_BANDWIDTHS = np.geomspace(0.01, 10, 31)  # times the typical squared distance to the tenth neighbour
_NEIGHBORS_FOR_WIDTH = 30


@toolkit.storable("Regressor")
@dataclass(frozen=True, eq=False, kw_only=True)
class Regressor(Predictor):
    """Answers with each target and its interval."""

    columns = ("target", "lower", "upper")
    leaves_items_out = True

    bandwidth: float
    stretch: np.ndarray  # from the errors near a query to its interval's half-width, by target
    angles: Angles = field(default_factory=Angles)

    @classmethod
    def fit(cls, space: Space, gallery: Gallery, angles: Angles) -> Self:
        """Choose the bandwidth by the leave-one-out error."""
        targets = gallery.labels
        distances, neighbors = _nearest_others(gallery.points)
        tenth = distances[:, :10][:, -1]
        unit = float(np.mean(tenth**2) or np.mean(distances**2) or 1)
        near = angles.as_points(targets)[neighbors]
        estimates = (angles.from_points(_weighted_mean(distances, near, unit * width)) for width in _BANDWIDTHS)
        errors = [np.abs(angles.difference(estimate, targets)) for estimate in estimates]
        spread = angles.deviations(targets) + 1e-300
        best = int(np.argmin([np.mean((tried / spread) ** 2) for tried in errors]))
        return cls(
            space=space,
            gallery=replace(gallery, errors=errors[best]),
            bandwidth=unit * _BANDWIDTHS[best],
            stretch=np.ones(len(spread)),
            angles=angles,
        )

    def estimate(self, vectors: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Return the estimates, and the half-widths of their intervals: (queries, targets) each."""
        return self._estimate_from(self.gallery.index.nearest(self.space.embed(vectors), N_NEIGHBORS))

    def _estimate_from(self, neighbors: Neighbors) -> tuple[np.ndarray, np.ndarray]:
        errors, targets = self.gallery.errors, self.gallery.labels
        assert errors is not None
        local = errors[neighbors.entries[:, :_NEIGHBORS_FOR_WIDTH]].mean(axis=1)
        widths = self.stretch * (local + errors.mean(axis=0) / 4 + 1e-9 * targets.std(axis=0) + 1e-300)
        return self.average(neighbors), widths

    def average(self, neighbors: Neighbors) -> np.ndarray:
        near = self.angles.as_points(self.gallery.labels[neighbors.entries])
        return self.angles.from_points(_weighted_mean(neighbors.distances, near, self.bandwidth))

    def calibrated(self, ratios: np.ndarray, coverage: float) -> Self:
        """Split conformal prediction, from held-out errors as multiples of their unstretched widths."""
        rank = min(int(np.ceil((len(ratios) + 1) * coverage)), len(ratios))
        return replace(self, stretch=np.sort(ratios, axis=0)[rank - 1])

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        neighbors = self.gallery.index.nearest(self.space.embed(features.vectors), N_NEIGHBORS)
        for distance, estimates, widths in zip(neighbors.distances[:, 0], *self._estimate_from(neighbors), strict=True):
            note = FAR_NOTE if distance > self._reach else ""
            yield [
                Answer(estimate, None, (name, estimate - width, estimate + width), note, rank=1)
                for name, estimate, width in zip(self.gallery.classes, estimates, widths, strict=True)
            ]

    @cached_property
    def _reach(self) -> float:
        return reach_of(self.gallery.points)

    def entries(self, items: Sequence[Item]) -> Gallery:
        targets, names = np.array([item.label for item in items]), self.gallery.classes
        if targets.shape[1] != len(names):
            raise InputError(f"The new items need a value for each of {', '.join(names)}.")
        return Gallery.of_new(items, names, targets)

    def placed(self, entries: Gallery, vectors: Matrix) -> Gallery:
        estimates, _ = self.estimate(vectors)
        return replace(
            super().placed(entries, vectors), errors=np.abs(self.angles.difference(estimates, entries.labels))
        )


def _nearest_others(points: np.ndarray) -> Neighbors:
    found = PointIndex(points).nearest(points, N_NEIGHBORS + 1)
    is_self = found.entries == np.arange(len(points))[:, None]
    others = np.argsort(is_self, axis=1, kind="stable")[:, :-1]
    return Neighbors(*(np.take_along_axis(part, others, axis=1) for part in found))


def _weighted_mean(distances: np.ndarray, targets: np.ndarray, bandwidth: float) -> np.ndarray:
    return np.einsum("qk,qkt->qt", scipy.special.softmax(-(distances**2) / bandwidth, axis=1), targets)
