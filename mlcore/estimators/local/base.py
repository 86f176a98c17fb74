"""Methods in which each training row owns a way of measuring."""

import numpy as np

from mlcore._typing import Matrix
from mlcore.distances.frame import Chart
from mlcore.estimators.base import DistanceLearner
from mlcore.search import nearest_neighbors


class LocalLearner(DistanceLearner):
    """A row that was not trained on borrows from the training row nearest to it."""

    _chart: Chart

    def _keep_owners(self, X: Matrix) -> np.ndarray:
        """Remember the training rows, and return their points."""
        self._owners = self._chart(X)
        return self._owners

    def _prepare_rows(self, X: Matrix) -> np.ndarray:
        return self._chart(X)

    def _owner_of(self, points: np.ndarray) -> np.ndarray:
        return nearest_neighbors(self._owners.astype(np.float32), points.astype(np.float32))[1][:, 0]
