"""Kernel regression with a tuned bandwidth and prediction intervals. Every distance gets this same predictor."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from mlcore._storable import storable
from pipelines.study.nearest import nearest
from pipelines.study.space import Space

N_NEIGHBORS = 100
_BANDWIDTHS = np.geomspace(0.01, 10, 31)  # times the typical squared distance to the tenth neighbour
_NEIGHBORS_FOR_WIDTH = 30


@storable("Smoother")
@dataclass
class Smoother:
    encoding: Any  # an Encoding of a table, or a Reduction of extracted features
    space: Space
    points: np.ndarray
    targets: np.ndarray  # (rows, targets)
    errors: np.ndarray  # each row's own, when it is predicted from the others
    bandwidth: float
    stretch: np.ndarray  # from the errors near a query to its interval's half-width, by target

    @classmethod
    def fit(cls, encoding: Any, space: Space, points: np.ndarray, targets: np.ndarray) -> Self:
        """Choose the bandwidth by the leave-one-out error."""
        distances, neighbors = nearest(points, points, N_NEIGHBORS + 1)
        others = np.argsort(neighbors == np.arange(len(points))[:, None], axis=1, kind="stable")[:, :-1]
        distances, neighbors = (np.take_along_axis(found, others, axis=1) for found in (distances, neighbors))
        unit = float(np.mean(distances[:, :10][:, -1] ** 2) or np.mean(distances**2) or 1)
        near, spread = targets[neighbors], targets.std(axis=0) + 1e-300
        tried = [np.abs(_average(distances, near, unit * width) - targets) for width in _BANDWIDTHS]
        best = int(np.argmin([np.mean((errors / spread) ** 2) for errors in tried]))
        return cls(encoding, space, points, targets, tried[best], unit * _BANDWIDTHS[best], np.ones(len(spread)))

    def embed(self, values: np.ndarray) -> np.ndarray:
        return self.space.embed(self.encoding.apply(values))

    def predict(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the estimates, and the half-widths of their intervals."""
        distances, neighbors = nearest(self.points, self.embed(values), N_NEIGHBORS)
        local = self.errors[neighbors[:, :_NEIGHBORS_FOR_WIDTH]].mean(axis=1)
        widths = self.stretch * (local + self.errors.mean(axis=0) / 4 + 1e-9 * self.targets.std(axis=0) + 1e-300)
        return self.estimate(distances, neighbors), widths

    def estimate(self, distances: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
        return _average(distances, self.targets[neighbors], self.bandwidth)

    def calibrated(self, ratios: np.ndarray, coverage: float) -> Self:
        """Split conformal prediction, from held-out errors as multiples of their unstretched widths."""
        rank = min(int(np.ceil((len(ratios) + 1) * coverage)), len(ratios))
        return replace(self, stretch=np.sort(ratios, axis=0)[rank - 1])

    def keep_and_add(self, kept: np.ndarray, values: np.ndarray, targets: np.ndarray) -> None:
        errors = np.abs(self.predict(values)[0] - targets)
        self.points = np.vstack([self.points[kept], self.embed(values)])
        self.targets, self.errors = np.vstack([self.targets[kept], targets]), np.vstack([self.errors[kept], errors])


def _average(distances: np.ndarray, targets: np.ndarray, bandwidth: float) -> np.ndarray:
    return np.einsum("qk,qkt->qt", softmax(-(distances**2) / bandwidth, axis=1), targets)
