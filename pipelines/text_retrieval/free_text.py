"""Short queries made from documents, on which the weight of BM25 is chosen and judged."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy

import mlcore
from pipelines.datasets.counts import frequencies, with_data
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Matrix
from pipelines.problems.retrieval.relevance import is_itself, relevance
from pipelines.text_retrieval.searchers import DocumentSearcher, blend
from pipelines.training.results import mean_scores

WEIGHTS = (0.0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0)
N_QUERIES = 150
TOPIC_WORDS = 5
OTHER_WORDS = 2
FOUND_AS_OFTEN = 0.98


def try_weights(
    searcher: DocumentSearcher, held_out: Subset, weights: Sequence[float]
) -> tuple[np.ndarray, np.ndarray]:
    """Measure each weight twice: on topical queries, and on finding a document by a rare word."""

    def measure(queries: Matrix, truth: np.ndarray, name: str, left_out: np.ndarray | bool = False) -> np.ndarray:
        similarities = np.where(left_out, np.nan, searcher.scores(queries))
        lexical = searcher.lexical_scores(queries)
        blends = (blend(similarities, lexical, weight) for weight in weights)
        return np.column_stack([mlcore.evaluation.ranking_measures(truth, scores)[name] for scores in blends])

    examples, gallery = held_out.examples, searcher.gallery
    rows, topical = _topical_queries(held_out)
    sought, rare = _known_item_queries(gallery.counts, examples.seed)
    return (
        measure(
            topical,
            relevance(examples, rows, gallery.rows),
            "average_precision",
            is_itself(examples, rows, gallery.rows),
        ),
        measure(rare, sought[:, None] == np.arange(len(gallery)), "reciprocal_rank"),
    )


def best_weight(topical: np.ndarray, known_item: np.ndarray) -> int:
    """Return the index of the best weight for topics, among those that find documents nearly as well as BM25."""
    found = mean_scores(known_item)
    return int(np.where(found >= FOUND_AS_OFTEN * found[-1], mean_scores(topical), -1).argmax())


def _topical_queries(held_out: Subset) -> tuple[np.ndarray, scipy.sparse.csr_array]:
    """Return the judged queries, or else make queries from the frequent words of some documents."""
    if held_out.examples.dataset.schema.judged:
        return held_out.rows, held_out.vectors
    random = np.random.default_rng(held_out.examples.seed)
    rows = random.permutation(held_out.rows)[:N_QUERIES]
    counts = held_out.examples.vectors[rows]
    return rows, _best_words(counts, random.random(counts.nnz) ** (1 / counts.data), TOPIC_WORDS)


def _known_item_queries(gallery: scipy.sparse.csr_array, seed: int) -> tuple[np.ndarray, scipy.sparse.csr_array]:
    """Choose some of the gallery's documents, and make a query of each one's rarest word and a few others."""
    random = np.random.default_rng(seed)
    sought = random.permutation(gallery.shape[0])[:N_QUERIES]
    documents = gallery[sought]
    rarest = _best_words(documents, -frequencies(gallery)[documents.indices], 1)
    return sought, rarest.maximum(_best_words(documents, random.random(documents.nnz), OTHER_WORDS))


def _best_words(counts: scipy.sparse.csr_array, merits: np.ndarray, count: int) -> scipy.sparse.csr_array:
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    chosen = np.zeros(counts.nnz)
    chosen[np.lexsort((-merits, rows))] = np.arange(counts.nnz) - counts.indptr[rows] < count
    queries = with_data(counts, chosen).copy()
    queries.eliminate_zeros()
    return queries
