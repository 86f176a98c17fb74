"""Batches from judgements, pairs or triplets, in which queries rank a corpus."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from mlcore._parallel import row_blocks
from mlcore._typing import Matrix
from mlcore.constraints import Pairs, Relevance, Triplets
from mlcore.estimators.adapter.batches import MOST_HELD_OUT, Batch, Batches
from mlcore.estimators.adapter.starts import frozen_start

_LARGEST_WHOLE_CORPUS = 6000
# From a larger corpus a batch takes its queries' judged items, their nearest ones, and some at random.
_N_NEAREST = 12
_N_RANDOM = 2048


@dataclass(frozen=True, eq=False)
class ByQuery(Batches):
    queries: np.ndarray  # those with a positive
    corpus: np.ndarray
    grades: sparse.csr_array  # (rows of X, rows of X)
    rivals: sparse.csr_array  # likewise: the items that a query must always rank

    @classmethod
    def of(cls, supervision: Relevance | Pairs | Triplets, X: Matrix) -> Self:
        judged, shape = _as_relevance(supervision), (X.shape[0], X.shape[0])
        is_positive = (judged.grades > 0) & (judged.queries != judged.items)
        if not is_positive.any():
            raise ValueError("EmbeddingAdapter needs a similar pair, or an item that is relevant to another row.")
        queries = np.unique(judged.queries[is_positive])
        corpus = np.union1d(judged.items, np.setdiff1d(np.arange(X.shape[0]), judged.queries))
        grades = sparse.csr_array(((judged.grades * is_positive), (judged.queries, judged.items)), shape, np.float32)
        rivals = sparse.csr_array((np.ones(len(judged.items), bool), (judged.queries, judged.items)), shape)
        if len(corpus) > _LARGEST_WHOLE_CORPUS:
            nearest = nearest_by_cosine(X, queries, corpus, _N_NEAREST).ravel()
            rivals += sparse.csr_array((np.ones(len(nearest), bool), (queries.repeat(_N_NEAREST), nearest)), shape)
        return cls(queries, corpus, grades, rivals)

    def draw(self, size: int, random: np.random.Generator) -> Iterator[Batch]:
        while True:
            for queries in np.array_split(random.permutation(self.queries), math.ceil(len(self.queries) / size)):
                yield self._batch(queries, random)

    def hold_out(self, share: float, random: np.random.Generator) -> tuple[Self, Batch] | None:
        count = min(round(share * len(self.queries)), MOST_HELD_OUT // 2)
        if count < 2:
            return None
        held_out, kept = np.split(random.permutation(self.queries), [count])
        return replace(self, queries=kept), self._batch(held_out, random)

    def sample(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, None]:
        return random.permutation(np.union1d(self.queries, self.corpus))[:count], None

    def _batch(self, queries: np.ndarray, random: np.random.Generator) -> Batch:
        candidates = self.corpus
        if len(candidates) > _LARGEST_WHOLE_CORPUS:
            rivals = np.unique(self.rivals[queries].indices)
            if len(rivals) > 2 * _LARGEST_WHOLE_CORPUS:  # the queries have very many judgements each
                rivals = random.choice(rivals, 2 * _LARGEST_WHOLE_CORPUS, replace=False)
            candidates = np.union1d(rivals, random.choice(self.corpus, _N_RANDOM))
        return Batch(queries, candidates, self.grades[queries][:, candidates].toarray())


def nearest_by_cosine(X: Matrix, queries: np.ndarray, corpus: np.ndarray, k: int) -> np.ndarray:
    """(queries, k): rows of the corpus, which is read a block at a time and never copied whole."""
    frozen = frozen_start(X.shape[1])
    found = []
    for some in row_blocks(len(queries), 4096):
        points = frozen.inputs(X, queries[some])
        best_rows = np.zeros((len(points), k), int)
        best_cosines = np.full((len(points), k), -np.inf, np.float32)
        for block in row_blocks(len(corpus), 4096):
            cosines = points @ frozen.inputs(X, corpus[block]).T
            # Late in the corpus, few queries find anything better.
            gaining = np.flatnonzero(cosines.max(axis=1) > best_cosines.min(axis=1))
            merged = np.hstack([best_cosines[gaining], cosines[gaining]])
            top = np.argpartition(merged, -k, axis=1)[:, -k:]
            earlier = np.take_along_axis(best_rows[gaining], np.minimum(top, k - 1), axis=1)
            best_rows[gaining] = np.where(top < k, earlier, corpus[block][np.maximum(top - k, 0)])
            best_cosines[gaining] = np.take_along_axis(merged, top, axis=1)
        found.append(best_rows)
    return np.vstack(found)


def _as_relevance(supervision: Relevance | Pairs | Triplets) -> Relevance:
    """The first row of a pair or triplet is the query, and a weight is its positive's grade."""
    if isinstance(supervision, Relevance):
        return supervision
    weights = np.ones(supervision.n_constraints) if supervision.weights is None else supervision.weights
    if isinstance(supervision, Triplets):
        anchors, closer, farther = supervision.indices.T
        queries, items, grades = np.tile(anchors, 2), np.concatenate([closer, farther]), np.append(weights, 0 * weights)
    elif supervision.similar is None:
        raise ValueError("EmbeddingAdapter needs pairs marked similar or dissimilar, not target distances alone.")
    else:
        queries, items = supervision.indices.T
        grades = np.where(supervision.similar, weights, 0)
    return Relevance(queries, items, grades, n_samples=supervision.n_samples)
