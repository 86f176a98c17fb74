"""A run's events, weighted, and parted into the common ones and the rare ones."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from mlcore import toolkit
from pipelines.datasets.features import Matrix
from pipelines.media.counts import frequencies, inverse_frequencies, unit_length, with_data

MOST_COMMON = 300
_FEWEST_RUNS = 3


@toolkit.storable("EventWeighting")
@dataclass(frozen=True, eq=False)
class EventWeighting:
    idf: np.ndarray | None  # None for plain counts
    common: np.ndarray  # the events that a metric is learned on

    @classmethod
    def fit(cls, events: Matrix, *, tf_idf: bool) -> Self:
        if not scipy.sparse.issparse(events):  # the user's embeddings
            return cls(np.ones(events.shape[1]) if tf_idf else None, np.arange(events.shape[1]))
        uses = frequencies(events)
        n_common = np.clip((uses >= _FEWEST_RUNS).sum(), 1, MOST_COMMON)
        common = np.sort(np.argsort(-uses, kind="stable")[:n_common])
        return cls(inverse_frequencies(events) if tf_idf else None, common)

    def apply(self, events: Matrix) -> np.ndarray:
        """The common events."""
        return self._weighted(events)[:, self.common].toarray()

    def rare(self, events: Matrix) -> scipy.sparse.csr_array:
        """The others, with any that training never saw."""
        weighted = self._weighted(events)
        rare = with_data(weighted, np.where(np.isin(weighted.indices, self.common), 0, weighted.data)).copy()
        rare.eliminate_zeros()
        return rare

    def _weighted(self, events: Matrix) -> scipy.sparse.csr_array:
        events = scipy.sparse.csr_array(events, dtype=np.float64)
        if self.idf is None:
            return events
        n_new = max(events.shape[1] - len(self.idf), 0)
        idf = np.pad(self.idf, (0, n_new), constant_values=self.idf.max())
        return unit_length(with_data(events, events.data * idf[events.indices]))
