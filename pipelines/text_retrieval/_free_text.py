"""Short queries made from documents, on which the weight of the lexical score is chosen and judged."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from mlcore.evaluation import ranking_measures
from pipelines.media.counts import frequencies, with_data
from pipelines.study.experiment import Outcome, mean_of
from pipelines.text_retrieval._searcher import Searcher, blend

WEIGHTS = (0.0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0)
N_QUERIES, OTHER_WORDS, TOPIC_WORDS = 150, 2, 5
FOUND_AS_OFTEN = 0.98


def topic_queries(counts: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
    """A few words of each document, the more frequent in it the likelier."""
    return _best_words(counts, random.random(counts.nnz) ** (1 / counts.data), TOPIC_WORDS)


def try_weights(
    searcher: Searcher, queries: Any, relevance: np.ndarray, weights: Sequence[float], seed: int
) -> Outcome:
    """For each weight: the queries' average precision, and how well gallery documents are found by a rare word."""
    n_documents, random = searcher.counts.shape[0], np.random.default_rng(seed)
    sought = random.permutation(n_documents)[:N_QUERIES]
    documents = searcher.counts[sought]
    rarest = _best_words(documents, -frequencies(searcher.counts)[documents.indices], 1)
    rare = rarest.maximum(_best_words(documents, random.random(documents.nnz), OTHER_WORDS))
    outcome = {}
    for name, asked, truth, measure in (
        ("topical", queries, relevance, "average_precision"),
        ("known_item", rare, sought[:, None] == np.arange(n_documents), "reciprocal_rank"),
    ):
        parts = searcher.similarities(asked), searcher.lexical_scores(asked)
        outcome[name] = np.column_stack([ranking_measures(truth, blend(*parts, weight))[measure] for weight in weights])
    return outcome


def best_weight(outcome: Outcome) -> int:
    """The place of the best for topics, among those that find documents nearly as well as the words alone."""
    topical, known = (np.array(mean_of(outcome[name])) for name in ("topical", "known_item"))
    return int(np.where(known >= FOUND_AS_OFTEN * known[-1], topical, -1).argmax())


def _best_words(counts: sparse.csr_array, merits: np.ndarray, count: int) -> sparse.csr_array:
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    chosen = np.zeros(counts.nnz)
    chosen[np.lexsort((-merits, rows))] = np.arange(counts.nnz) - counts.indptr[rows] < count
    queries = with_data(counts, chosen).copy()
    queries.eliminate_zeros()
    return queries
