"""A gallery of documents under a pretrained embedding, adapted or not, whose cosines may be fused with BM25."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from mlcore import toolkit
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import Features, Matrix
from pipelines.media.text.encoded import EncodedPart
from pipelines.media.text.weighting import bm25_shares, bm25_weights
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery
from pipelines.model.predictors.document_searcher import blend
from pipelines.model.predictors.searcher import Searcher


@toolkit.storable("EncodedSearcher")
@dataclass(frozen=True, eq=False, kw_only=True)
class EncodedSearcher(Searcher):
    lexical_weight: float = 0.0  # of BM25, in the fusion
    corpus: Matrix | None = None  # the counts that say how rare each word is, if not the gallery's

    def placed(self, entries: Gallery, vectors: Matrix) -> Gallery:
        counts = self.space.step(EncodedPart).counts(vectors) if self.lexical_weight else None
        return replace(entries, points=self.embed(vectors).astype(np.float32), counts=counts)

    def scores(self, vectors: Matrix) -> np.ndarray:
        cosines = (self.embed(vectors, as_queries=True).astype(np.float32) @ self.gallery.points.T).astype(np.float64)
        if not self.lexical_weight:
            return cosines
        lexical = bm25_shares(self.space.step(EncodedPart).counts(vectors), self._bm25_index)
        return blend(cosines, lexical, self.lexical_weight)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        for block in self.blocks(len(queries.items)):
            yield from self.best_answers(self.scores(features.vectors[block]), top_k)

    @cached_property
    def _bm25_index(self) -> scipy.sparse.csr_array:
        corpus = self.gallery.counts if self.corpus is None else self.corpus
        return bm25_weights(self.gallery.counts, corpus).T.tocsr()
