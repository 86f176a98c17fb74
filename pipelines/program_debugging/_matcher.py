"""A gallery of failing runs under one distance."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mlcore._parallel import row_blocks
from mlcore._storable import storable
from mlcore.distances.euclidean import pairwise_euclidean
from pipelines.media.counts import frequencies, inverse_frequencies, with_data, with_width
from pipelines.study.space import Space
from pipelines.study.voting import Votes, vote

MOST_COMMON = 300
_FEWEST_RUNS = 3


@storable("Matcher")
@dataclass
class Matcher:
    """The metric acts on the common events. Rare ones, and any that first appear later, count as if unlearned."""

    idf: np.ndarray | None  # None for plain counts
    common: np.ndarray
    space: Space
    events: Any  # the gallery's, sparse; or its embeddings
    codes: np.ndarray
    gain: float = 1.0  # gives the learned part the spread that it had unlearned
    typical: float = 1.0  # the root mean square distance between training runs
    n_voters: int = 1

    @classmethod
    def unlearned(cls, events: Any, codes: np.ndarray, *, tf_idf: bool) -> Self:
        if not sparse.issparse(events):
            matcher = cls(
                np.ones(events.shape[1]) if tf_idf else None, np.arange(events.shape[1]), Space(), events, codes
            )
        else:
            uses = frequencies(events)
            common = np.sort(np.argsort(-uses, kind="stable")[: np.clip((uses >= _FEWEST_RUNS).sum(), 1, MOST_COMMON)])
            matcher = cls(inverse_frequencies(events) if tf_idf else None, common, Space(), events, codes)
        points, rare = matcher.gallery
        spread = points.var(axis=0).sum() + rare.power(2).sum() / len(codes) - (rare.mean(axis=0) ** 2).sum()
        return replace(matcher, typical=float(np.sqrt(2 * spread) or 1))

    def under(self, space: Space) -> Self:
        points = self.gallery[0]
        return replace(
            self, space=space, gain=float(np.sqrt(points.var(0).sum() / (space.embed(points).var(0).sum() or 1)))
        )

    @cached_property
    def gallery(self) -> tuple[np.ndarray, sparse.csr_array]:
        return self.embed(self.events)

    def weighted(self, events: Any) -> sparse.csr_array:
        events = sparse.csr_array(events, dtype=np.float64)
        if self.idf is None:
            return events
        idf = np.pad(self.idf, (0, max(events.shape[1] - len(self.idf), 0)), constant_values=self.idf.max())
        return normalize(with_data(events, events.data * idf[events.indices]))

    def embed(self, events: Any) -> tuple[np.ndarray, sparse.csr_array]:
        """Return the common events under the metric, and the rest as they are."""
        events = self.weighted(events)
        rare = with_data(events, events.data * ~np.isin(events.indices, self.common)).copy()
        rare.eliminate_zeros()
        return self.gain * self.space.embed(events[:, self.common].toarray()), rare

    def distances(self, events: Any) -> np.ndarray:
        (points, rare), (gallery, gallery_rare) = self.embed(events), self.gallery
        own, theirs = rare.power(2).sum(axis=1)[:, None], gallery_rare.power(2).sum(axis=1)
        rest = own + theirs - 2 * (with_width(rare, gallery_rare.shape[1]) @ gallery_rare.T).toarray()
        squares = pairwise_euclidean(points, gallery) ** 2 + rest
        return np.sqrt(np.where(squares > 1e-12 * self.typical**2, squares, 0))

    def votes(self, events: Any, n_classes: int) -> Votes:
        blocks = row_blocks(events.shape[0], 2**21 // len(self.codes))
        parts = [vote(-self.distances(events[rows]), self.codes, n_classes, self.n_voters) for rows in blocks]
        return Votes(*map(np.concatenate, zip(*parts, strict=True)))

    def remoteness(self, votes: Votes) -> np.ndarray:
        """How far the nearest run is, on a scale that suits logistic regression."""
        return np.sqrt(-np.nanmax(votes.closeness, axis=1) / self.typical)
