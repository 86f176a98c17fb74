"""From word counts to unit vectors: TF-IDF, LSA and BM25."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from mlcore import toolkit
from pipelines.datasets.counts import frequencies, inverse_frequencies, unit_length, with_data, with_width
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Matrix

LSA_DIMENSIONS = 200
_MOST_TERMS = 50_000
_K1, _B = 1.2, 0.75


@toolkit.storable("TermWeighting")
@dataclass(frozen=True, eq=False)
class TermWeighting:
    """TF-IDF over some terms, then optionally LSA. In format 1 it may have no terms, and only scale embeddings."""

    terms: np.ndarray | None = None
    idf: np.ndarray | None = None
    directions: np.ndarray | None = None

    def tf_idf(self, counts: Matrix) -> Matrix:
        if self.terms is None or self.idf is None:
            return unit_length(counts)
        return sublinear_tf_idf(with_width(counts, self.terms[-1] + 1)[:, self.terms], self.idf)

    def apply(self, counts: Matrix) -> Matrix:
        if self.directions is None:
            return self.tf_idf(counts)
        return unit_length(self.tf_idf(counts) @ self.directions)


def fit_tf_idf(train: Subset) -> TermWeighting:
    """Fit the weights of the terms that occur in at least two training documents."""
    counts = document_counts(train)
    uses = frequencies(counts)
    terms = np.sort(np.argsort(-uses, kind="stable")[: np.clip((uses > 1).sum(), 2, _MOST_TERMS)])
    return TermWeighting(terms, inverse_frequencies(counts)[terms])


def lsa_directions(train: Subset) -> np.ndarray:
    """Return the leading directions, of shape (terms, directions)."""
    from sklearn.utils.extmath import randomized_svd

    matrix = train.shared(fit_tf_idf).tf_idf(document_counts(train)).astype(np.float32)
    return randomized_svd(matrix, min(LSA_DIMENSIONS, *matrix.shape), n_iter=4, random_state=train.examples.seed)[2].T


def document_counts(train: Subset) -> Matrix:
    """Return the counts of the documents, and not of any judged queries."""
    examples = train.examples
    return examples.vectors[examples.gallery_rows] if examples.dataset.schema.judged else train.vectors


def sublinear_tf_idf(counts: scipy.sparse.csr_array, idf: np.ndarray) -> scipy.sparse.csr_array:
    return unit_length(with_data(counts, (1 + np.log(counts.data)) * idf[counts.indices]))


def bm25_shares(counts: scipy.sparse.csr_array, index: scipy.sparse.csr_array) -> np.ndarray:
    """Return BM25 as a share of each query's best score. `index` is the transposed `bm25_weights`."""
    queries = with_width(counts, index.shape[0])
    scores = (with_data(queries, 1 + np.log(queries.data)) @ index).toarray().astype(np.float64, copy=False)
    return scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-300)


def bm25_weights(counts: scipy.sparse.csr_array, corpus: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """Return what each term adds to each document's score. `corpus` says how rare terms are, and how long documents."""
    uses = frequencies(corpus)
    idf = np.log1p((corpus.shape[0] - uses + 0.5) / (uses + 0.5))
    relative_lengths = counts.sum(axis=1) / corpus.sum(axis=1).mean()
    damping = np.repeat(_K1 * (1 - _B + _B * relative_lengths), np.diff(counts.indptr))
    return with_data(counts, idf[counts.indices] * counts.data * (_K1 + 1) / (counts.data + damping))
