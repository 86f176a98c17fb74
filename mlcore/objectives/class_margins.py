"""LMNN's objective with a metric for each class."""

from itertools import pairwise

import numpy as np

from mlcore.distances.euclidean import squared_norms
from mlcore.objectives.large_margin import Margins
from mlcore.objectives.pair_sums import pair_products


class ClassMargins(Margins):
    """`Margins` where the distance to a row is measured by its own class's factor, of a stack of them."""

    def refresh(self, factors: np.ndarray) -> None:
        factors, points = factors.astype(self.points.dtype), self.points
        own, turned = np.empty(len(points), points.dtype), np.empty_like(points)
        lengths, to_targets = np.empty((len(points), len(factors)), points.dtype), np.empty(len(self.target_pairs))
        for code, factor in enumerate(factors):
            embedded, members = points @ factor.T, self.codes == code
            lengths[:, code], turned[members] = squared_norms(embedded), -2 * embedded[members] @ factor
            own[members], theirs = lengths[members, code], members[self.target_pairs[:, 0]]
            to_targets[theirs] = pair_products(embedded, embedded, self.target_pairs[theirs])
        self._gather(
            to_targets, lambda rows: points[rows] @ turned.T + lengths[rows].take(self.codes, axis=1), 0 * own, own
        )
        classes = self.codes[self._pairs[:, 1]]
        self._order = np.argsort(classes, kind="stable")
        self._gaps = points[self._pairs[self._order, 0]] - points[self._pairs[self._order, 1]]
        self._runs = [
            slice(*ends) for ends in pairwise(np.searchsorted(classes[self._order], np.arange(len(factors) + 1)))
        ]

    def of_factor(self, factors: np.ndarray) -> tuple[float, np.ndarray]:
        embedded = [
            self._gaps[run] @ factor.T.astype(self._gaps.dtype) for run, factor in zip(self._runs, factors, strict=True)
        ]
        distances = np.empty(len(self._order))
        distances[self._order] = np.concatenate([squared_norms(part) for part in embedded])
        value, slopes = self._charge(distances)
        slopes = 2 * slopes[self._order].astype(self._gaps.dtype)
        return value, np.array(
            [(part.T * slopes[run]) @ self._gaps[run] for run, part in zip(self._runs, embedded, strict=True)],
            np.float64,
        )
