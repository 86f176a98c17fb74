"""Supervision from numbers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import mlcore
from mlcore import toolkit
from pipelines.problems.supervision import ClassLabels

_MOST_BANDS = 8
_N_PARTNERS = 6
_MOST_ANCHORS = 20_000


@dataclass
class Targets:
    """A regressor gets them as they are. Other methods need classes: equally full bands of the first target."""

    X: np.ndarray
    targets: np.ndarray  # (rows, targets)

    def fit(self, estimator: toolkit.MetricLearner) -> toolkit.MetricLearner:
        from sklearn.base import is_regressor

        if isinstance(estimator, mlcore.ModernNCA):  # it would take a few whole numbers for classes
            estimator.set_params(task="regression")
        if is_regressor(estimator):
            return estimator.fit(self.X, self.targets)
        first = self.targets[:, 0]
        n_bands = int(np.clip(len(first) // 10, 2, _MOST_BANDS))
        bands = np.digitize(first, np.quantile(first, np.arange(1, n_bands) / n_bands), right=True)
        return ClassLabels(self.X, bands).fit(estimator)


@dataclass
class NearbyTargets:
    """Pairs each row with those nearest in their targets, and with those nearest in their features."""

    X: np.ndarray
    targets: np.ndarray
    seed: int

    def fit(self, estimator: toolkit.MetricLearner) -> toolkit.MetricLearner:
        constraints = self._constraints(estimator)
        if constraints is None:
            return Targets(self.X, self.targets).fit(estimator)
        return estimator.fit(self.X, constraints=constraints)

    def _constraints(self, estimator: toolkit.MetricLearner) -> mlcore.Pairs | mlcore.Triplets | None:
        n_rows = len(self.X)
        anchors = np.random.default_rng(self.seed).permutation(n_rows)[:_MOST_ANCHORS]
        k = min(_N_PARTNERS, n_rows - 1)
        near, alike = (
            mlcore.search.nearest_neighbors(points, points[anchors], k=k, exclude=(np.arange(n_rows), anchors))[1]
            for points in (self.targets, self.X)
        )
        pairs = np.column_stack([anchors.repeat(2 * k), np.hstack([near, alike]).ravel()])
        distances = np.linalg.norm(self.targets[pairs[:, 0]] - self.targets[pairs[:, 1]], axis=1)
        if "bounds" in estimator.get_params():
            # Images of one pose still differ, and a target of 0 would outweigh all the others.
            return mlcore.Pairs(pairs, distances=np.maximum(distances, 0.3 * distances.mean()), n_samples=n_rows)

        by_anchor = distances.reshape(len(anchors), -1)
        misleading = by_anchor[:, k:] > by_anchor[:, k - 1, None]  # alike, but farther than all that are near
        if not misleading.any():
            return None
        if toolkit.accepts(estimator, mlcore.Triplets):
            triplets = np.stack(np.broadcast_arrays(anchors[:, None], near, alike), axis=-1)
            return mlcore.Triplets(triplets[misleading], n_samples=n_rows)
        # Chunklet methods would chain the similar pairs into one group.
        if toolkit.accepts(estimator, mlcore.Pairs) and not toolkit.learns_from_chunklets(estimator):
            return mlcore.Pairs(pairs, np.hstack([np.ones_like(misleading), ~misleading]).ravel(), n_samples=n_rows)
        return None
