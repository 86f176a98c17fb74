"""A gallery of documents under one similarity, blended with BM25 for free text."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mlcore._storable import storable
from pipelines.media.counts import frequencies, inverse_frequencies, with_data, with_width
from pipelines.study.space import Space

_K1, _B = 1.2, 0.75
_MOST_TERMS = 50_000


@storable("Weighting")
@dataclass
class Weighting:
    """TF-IDF over the terms of two training documents or more, then optionally LSA. Embeddings pass through."""

    terms: np.ndarray | None = None
    idf: np.ndarray | None = None
    directions: np.ndarray | None = None

    @classmethod
    def fit(cls, counts: Any) -> Self:
        if not sparse.issparse(counts):
            return cls()
        uses = frequencies(counts)
        terms = np.sort(np.argsort(-uses, kind="stable")[: np.clip((uses > 1).sum(), 2, _MOST_TERMS)])
        return cls(terms, inverse_frequencies(counts)[terms])

    def tf_idf(self, counts: Any) -> Any:
        if self.terms is None or self.idf is None:
            return normalize(counts)
        return _tf_idf(with_width(counts, self.terms[-1] + 1)[:, self.terms], self.idf)

    def apply(self, counts: Any) -> Any:
        return self.tf_idf(counts) if self.directions is None else normalize(self.tf_idf(counts) @ self.directions)


@storable("Searcher")
@dataclass
class Searcher:
    method: str
    weighting: Weighting | None  # None for the methods that compare the words themselves
    space: Space
    counts: Any = None  # the gallery's; None where the user brings embeddings
    points: np.ndarray | None = None
    codes: np.ndarray = field(default_factory=lambda: np.arange(0))
    lexical_weight: float = 0.0

    def over(self, counts: Any, codes: np.ndarray) -> Self:
        """The same similarity over another gallery."""
        return replace(self, counts=counts if sparse.issparse(counts) else None, points=self.embed(counts), codes=codes)

    def embed(self, counts: Any) -> np.ndarray | None:
        if self.weighting is None:
            return None
        vectors = self.weighting.apply(counts)
        # Centring would give a direction to a text that has none of the terms.
        return (self.space.embed(vectors) * (abs(vectors).sum(axis=1) > 0)[:, None]).astype(np.float32)

    def similarities(self, counts: Any) -> np.ndarray:
        if self.points is not None:
            return (self.embed(counts) @ self.points.T).astype(np.float64)
        if self.method == "BM25":
            return self.lexical_scores(counts)
        idf, gallery = self._tf_idf_index
        return (_tf_idf(with_width(counts, len(idf)), idf) @ gallery).toarray()

    def lexical_scores(self, counts: Any) -> np.ndarray:
        """BM25, as a share of each query's best."""
        queries = with_width(counts, self.counts.shape[1])
        scores = (with_data(queries, 1 + np.log(queries.data)) @ self._bm25_index).toarray()
        return scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-300)

    def scores(self, counts: Any, *, free_text: bool) -> np.ndarray:
        if not free_text or self.counts is None:
            return self.similarities(counts)
        return blend(self.similarities(counts), self.lexical_scores(counts), self.lexical_weight)

    @cached_property
    def _tf_idf_index(self) -> tuple[np.ndarray, sparse.csr_array]:
        idf = inverse_frequencies(self.counts)
        return idf, _tf_idf(self.counts, idf).T.tocsr()

    @cached_property
    def _bm25_index(self) -> sparse.csr_array:
        counts, uses, lengths = self.counts, frequencies(self.counts), self.counts.sum(axis=1)
        idf = np.log1p((len(lengths) - uses + 0.5) / (uses + 0.5))
        damping = np.repeat(_K1 * (1 - _B + _B * lengths / lengths.mean()), np.diff(counts.indptr))
        return with_data(counts, idf[counts.indices] * counts.data * (_K1 + 1) / (counts.data + damping)).T.tocsr()


def blend(similarities: np.ndarray, lexical: np.ndarray, weight: float) -> np.ndarray:
    return (1 - weight) * similarities + weight * lexical


def _tf_idf(counts: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    return normalize(with_data(counts, (1 + np.log(counts.data)) * idf[counts.indices]))
