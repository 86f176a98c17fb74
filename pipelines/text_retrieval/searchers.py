"""Galleries of documents, whose similarity may be blended with BM25."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import scipy

from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.counts import frequencies, inverse_frequencies, with_width
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import Features, Matrix
from pipelines.encoders.text.sentences import EncodedPart
from pipelines.encoders.text.weighting import bm25_shares, bm25_weights, sublinear_tf_idf
from pipelines.media.text import QUERY_ID
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery
from pipelines.text_retrieval.quoting import QuotingSearcher

Similarity: TypeAlias = Literal["points", "tf-idf", "bm25"]  # the last two compare the words themselves
LONGEST_FREE_TEXT = 12  # different terms; an item with more is a document


@toolkit.storable("DocumentSearcher")
@dataclass(frozen=True, eq=False, kw_only=True)
class DocumentSearcher(QuotingSearcher):
    similarity: Similarity = "points"
    lexical_weight: float = 0.0  # of BM25, in the blend
    corpus: Matrix | None = None  # the counts that say how rare each word is, if not the gallery's

    @property
    def has_words(self) -> bool:
        """False for format 1's models of the user's embeddings."""
        return self.gallery.counts is not None

    def placed(self, entries: Gallery, vectors: Matrix) -> Gallery:
        points = self._embed(vectors) if self.similarity == "points" else entries.points
        return replace(entries, points=points, counts=vectors if scipy.sparse.issparse(vectors) else None)

    def scores(self, vectors: Matrix) -> np.ndarray:
        if self.similarity == "points":
            return (self._embed(vectors) @ self.gallery.points.T).astype(np.float64)
        if self.similarity == "bm25":
            return self.lexical_scores(vectors)
        idf, documents = self._tf_idf_index
        return (sublinear_tf_idf(with_width(vectors, len(idf)), idf) @ documents).toarray()

    def embed(self, vectors: Matrix, *, as_queries: bool = False) -> np.ndarray:
        if self.similarity != "points":
            raise InputError(f"This model compares the words themselves, by {self.similarity}, and has no embedding.")
        return self._embed(vectors)

    def lexical_scores(self, counts: scipy.sparse.csr_array) -> np.ndarray:
        return bm25_shares(counts, self._bm25_index)

    def scores_of_entries(self, entries: Gallery) -> np.ndarray:
        return super().scores_of_entries(entries) if self.similarity == "points" else self.scores(entries.counts)

    def scores_of_text(self, vectors: Matrix) -> np.ndarray:
        return np.where(self._share_words(vectors)[:, None], self.free_text_scores(vectors), np.nan)

    def _share_words(self, vectors: Matrix) -> np.ndarray:
        """Return for each query whether any document has one of its words."""
        if self.gallery.counts is None:
            return np.ones(vectors.shape[0], bool)
        return with_width(vectors, len(self._frequencies)) @ self._frequencies > 0

    @cached_property
    def _frequencies(self) -> np.ndarray:
        return frequencies(self.gallery.counts)

    def free_text_scores(self, vectors: Matrix) -> np.ndarray:
        if not self.has_words:
            return self.scores(vectors)
        return blend(self.scores(vectors), self.lexical_scores(vectors), self.lexical_weight)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        vectors, n_queries = features.vectors, len(queries.items)
        free_text, answerable = np.zeros(n_queries, bool), self._share_words(vectors)
        if self.gallery.counts is not None:
            typed = np.array([item.id == QUERY_ID for item in queries.items])
            trained_on_queries = not self.gallery.classes
            free_text = typed | (np.diff(vectors.indptr) <= LONGEST_FREE_TEXT) | trained_on_queries
        for block in self.blocks(n_queries):
            scores = np.full((block.stop - block.start, len(self.gallery)), np.nan)
            for kind, score in ((~free_text, self.scores), (free_text, self.free_text_scores)):
                chosen = np.flatnonzero((kind & answerable)[block])
                if len(chosen):
                    scores[chosen] = score(vectors[block.start + chosen])
            yield from self.best_answers(scores, top_k)

    def _embed(self, vectors: Matrix) -> np.ndarray:
        X = self.space.preprocess(vectors)
        points = self.space.project(X)
        # Centring would give a direction to a text that has none of the terms.
        has_terms = abs(X).sum(axis=1) > 0
        return np.where(has_terms[:, None], points, 0).astype(np.float32)

    @property
    def _corpus(self) -> scipy.sparse.csr_array:
        return self.gallery.counts if self.corpus is None else self.corpus

    @cached_property
    def _tf_idf_index(self) -> tuple[np.ndarray, scipy.sparse.csr_array]:
        idf = inverse_frequencies(self._corpus)
        return idf, sublinear_tf_idf(self.gallery.counts, idf).T.tocsr()

    @cached_property
    def _bm25_index(self) -> scipy.sparse.csr_array:
        return bm25_weights(self.gallery.counts, self._corpus).T.tocsr()


def blend(similarities: np.ndarray, lexical: np.ndarray, weight: float) -> np.ndarray:
    return (1 - weight) * similarities + weight * lexical


@toolkit.storable("EncodedSearcher")
@dataclass(frozen=True, eq=False, kw_only=True)
class EncodedSearcher(QuotingSearcher):
    """Under a pretrained embedding, adapted or not, whose cosines may be fused with BM25."""

    lexical_weight: float = 0.0  # of BM25, in the fusion
    corpus: Matrix | None = None  # the counts that say how rare each word is, if not the gallery's

    def placed(self, entries: Gallery, vectors: Matrix) -> Gallery:
        counts = self.space.step(EncodedPart).counts(vectors) if self.lexical_weight else None
        return replace(entries, points=self._points(vectors), counts=counts)

    def scores(self, vectors: Matrix) -> np.ndarray:
        cosines = (self._points(vectors, as_queries=True) @ self.gallery.points.T).astype(np.float64)
        if not self.lexical_weight:
            return cosines
        lexical = bm25_shares(self.space.step(EncodedPart).counts(vectors), self._bm25_index)
        return self._fused(cosines, lexical)

    def scores_of_entries(self, entries: Gallery) -> np.ndarray:
        cosines = (entries.points @ self.gallery.points.T).astype(np.float64)
        if not self.lexical_weight:
            return cosines
        return self._fused(cosines, bm25_shares(entries.counts, self._bm25_index))

    def _fused(self, cosines: np.ndarray, lexical: np.ndarray) -> np.ndarray:
        return blend(cosines, lexical, self.lexical_weight)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        for block in self.blocks(len(queries.items)):
            yield from self.best_answers(self.scores(features.vectors[block]), top_k)

    def _points(self, vectors: Matrix, *, as_queries: bool = False) -> np.ndarray:
        return self.embed(vectors, as_queries=as_queries).astype(np.float32)

    @cached_property
    def _bm25_index(self) -> scipy.sparse.csr_array:
        corpus = self.gallery.counts if self.corpus is None else self.corpus
        return bm25_weights(self.gallery.counts, corpus).T.tocsr()
