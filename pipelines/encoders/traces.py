"""A run as counts of named events. The first word of a name is its kind."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import scipy

from mlcore import toolkit
from pipelines.datasets.counts import count_features, frequencies, inverse_frequencies, unit_length, with_data
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Matrix
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import Transformer
from pipelines.options.setup import Choice, Setup

MOST_COMMON = 300
_FEWEST_RUNS = 3
BY_RARITY = Choice("tf_idf", 0, 1)  # 1 weights events by their rarity
_PARTICULARS = re.compile(r"""'[^']*'|"[^"]*"|0x[0-9a-fA-F]+|\S*[/\\]\S*|\d+""")
_COMPILER_MARKS = re.compile(r"^(IA__|__GI_+|\*)|\.(part|isra|constprop|cold)\b.*|@.*")


class EventCounter(Encoder):
    """Takes a run as a dict of its calls, edges, frames and error. A metric sees the commonest events."""

    def encode(self, runs: Sequence[dict[str, Any]]) -> Features:
        return count_features(map(_events, runs), "none of its frames has a symbol")

    def fit_head(self, train: Subset, setup: Setup) -> list[Transformer]:
        return [EventWeighting.fit(train.vectors, tf_idf=bool(setup.get(BY_RARITY)))]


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
        """Return the weighted counts of the common events."""
        return self._weighted(events)[:, self.common].toarray()

    def rare(self, events: Matrix) -> scipy.sparse.csr_array:
        """Return the weighted counts of the other events, including any that training never saw."""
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


def _events(run: dict[str, Any]) -> dict[str, float]:
    """Calls count by their logarithm, and a frame the more the nearer it is to the crash."""
    events = {
        f"{kind} {name}": math.log1p(count)
        for kind in ("call", "edge")
        for name, count in run.get(f"{kind}s", {}).items()
        if count
    }
    frames = list(dict.fromkeys(_COMPILER_MARKS.sub("", name) for name in run.get("frames", ()) if name.strip("? ")))
    events |= {f"frame {name}": 2 / math.sqrt(depth) for depth, name in enumerate(frames, start=1)}
    events |= {
        f"stack {outer} -> {inner}": 1 / math.sqrt(d) for d, (inner, outer) in enumerate(pairwise(frames), start=1)
    }
    error = str(run.get("error", "")).partition("\n")[0]
    if events and error:
        events[f"error {error.partition(':')[0][:100]}"] = 1.0
        events[f"message {_PARTICULARS.sub('_', error[:300])}"] = 1.0
    if events and "exit_status" in run:
        events[f"status {run['exit_status']}"] = 1.0
    return events
