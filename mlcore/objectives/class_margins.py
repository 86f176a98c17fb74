"""LMNN's objective with a metric for each class."""

from itertools import pairwise

import numpy as np

from mlcore.distances.euclidean import squared_norms
from mlcore.objectives.large_margin import Margins
from mlcore.objectives.pair_sums import pair_products


class ClassMargins(Margins):
    """`Margins` where the distance to a row is measured by its own class's factor, of a stack of them."""

    def refresh(self, factors: np.ndarray) -> None:
        points = self.points
        factors = factors.astype(points.dtype)
        # With A the metric of l's class, d(i, l) = xᵢᵀAxᵢ − 2·xᵢᵀAxₗ + xₗᵀAxₗ.
        squares = np.empty((len(points), len(factors)), points.dtype)  # xᵀAx under each class's metric
        own_squares = np.empty(len(points), points.dtype)
        cross = np.empty_like(points)  # −2Ax under the row's own
        to_targets = np.empty(len(self.target_pairs))
        for code, factor in enumerate(factors):
            embedded = points @ factor.T
            members = self.codes == code
            squares[:, code] = squared_norms(embedded)
            own_squares[members] = squares[members, code]
            cross[members] = -2 * embedded[members] @ factor
            in_class = members[self.target_pairs[:, 0]]
            to_targets[in_class] = pair_products(embedded, embedded, self.target_pairs[in_class])

        def tile_of(rows: slice) -> np.ndarray:
            return points[rows] @ cross.T + squares[rows].take(self.codes, axis=1)

        self._gather(to_targets, tile_of, np.zeros_like(own_squares), own_squares)
        classes = self.codes[self._pairs[:, 1]]
        self._order = np.argsort(classes, kind="stable")
        self._gaps = points[self._pairs[self._order, 0]] - points[self._pairs[self._order, 1]]
        edges = np.searchsorted(classes[self._order], np.arange(len(factors) + 1))
        self._runs = [slice(start, stop) for start, stop in pairwise(edges)]

    def of_factor(self, factors: np.ndarray) -> tuple[float, np.ndarray]:
        embedded = [
            self._gaps[run] @ factor.T.astype(self._gaps.dtype) for run, factor in zip(self._runs, factors, strict=True)
        ]
        distances = np.empty(len(self._order))
        distances[self._order] = np.concatenate([squared_norms(part) for part in embedded])
        value, slopes = self._charge(distances)
        slopes = 2 * slopes[self._order].astype(self._gaps.dtype)
        gradients = [(part.T * slopes[run]) @ self._gaps[run] for run, part in zip(self._runs, embedded, strict=True)]
        return value, np.array(gradients, np.float64)
