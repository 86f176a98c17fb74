"""Supervision for rows that come in groups of near copies, such as a track's clips or a person's windows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import mlcore
from mlcore import toolkit
from pipelines.problems.supervision import ClassLabels

_N_POSITIVES = 3
_N_NEGATIVES = 10
_MOST_ANCHORS = 6000


@dataclass
class GroupedLabels:
    """A row's nearest neighbours are of its own group, so what learns from neighbours must not see those."""

    X: np.ndarray
    codes: np.ndarray
    groups: np.ndarray

    def fit(self, estimator: toolkit.MetricLearner) -> toolkit.MetricLearner:
        if toolkit.accepts(estimator, mlcore.Triplets) and self._triplets.n_constraints:
            return estimator.fit(self.X, constraints=self._triplets)
        if isinstance(estimator, mlcore.NCA) or not toolkit.accepts(estimator, mlcore.Chunklets):
            return self._group_means().fit(estimator)
        return ClassLabels(self.X, self.codes).fit(estimator)

    def _group_means(self) -> ClassLabels:
        """Average the rows of each class in each group."""
        keys = np.column_stack([self.groups, self.codes])
        _, first, members = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        memberships = mlcore.Chunklets(members).memberships.T
        return ClassLabels(memberships @ self.X / memberships.sum(axis=1)[:, None], self.codes[first])

    @cached_property
    def _triplets(self) -> mlcore.Triplets:
        """Each row's nearest positives in other groups, against its nearest negatives."""
        nearest_neighbors = mlcore.search.nearest_neighbors
        points, codes, n_rows = self.X.astype(np.float32), self.codes, len(self.X)
        positives = np.full((n_rows, _N_POSITIVES), -1)
        for code in np.unique(codes):
            members = np.flatnonzero(codes == code)
            groups, k = self.groups[members], min(_N_POSITIVES, len(members))
            _, found = nearest_neighbors(points[members], points[members], k=k, exclude=(groups, groups))
            positives[members, :k] = np.where(found >= 0, members[found], -1)
        _, negatives = nearest_neighbors(points, points, k=min(_N_NEGATIVES, n_rows), exclude=(codes, codes))
        columns = np.broadcast_arrays(np.arange(n_rows)[:, None, None], positives[:, :, None], negatives[:, None, :])
        indices = np.stack(columns, axis=-1)[:: math.ceil(n_rows / _MOST_ANCHORS)].reshape(-1, 3)
        return mlcore.Triplets(indices[(indices >= 0).all(axis=1)], n_samples=n_rows)
