"""The measures of each query's ranking."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import mlcore
from mlcore import toolkit
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Matrix
from pipelines.problems.retrieval.relevance import is_itself, relevance
from pipelines.training.results import HeldOutResults, Measure, mean_score, optional

MAP = Measure(
    "MAP",
    "MAP runs from 0 to 1, and is 1 when every relevant item is ranked before every other",
    balanced="balanced_MAP",
    is_mutual=True,
)
DEPTH = 10
RECALLS = np.linspace(0, 1, 11)
_ANSWERS_KEPT = 3
_MISMATCHES = 3


@dataclass(frozen=True, kw_only=True)
class SearchResults(HeldOutResults):
    """`score` is the average precision."""

    precision: np.ndarray = optional()
    recall: np.ndarray = optional()
    reciprocal_rank: np.ndarray = optional()
    ndcg: np.ndarray = optional()
    auc: np.ndarray = optional()
    r_precision: np.ndarray = optional()
    map_at_r: np.ndarray = optional()
    recall_at_1: np.ndarray = optional()
    curve: np.ndarray = optional()  # the precision at each of RECALLS
    top: np.ndarray = optional()  # the rows of the first answers
    hits: np.ndarray = optional()  # and whether each is relevant
    # With classes.
    training_gallery: np.ndarray = optional()  # the average precision of ranking the training items
    among_held_out: np.ndarray = optional()  # whether `score` is that of ranking the other held-out items


class Lookup(NamedTuple):
    """Queries, and the items that they rank."""

    queries: Subset
    gallery: np.ndarray  # rows
    score: Callable[[Matrix], np.ndarray]  # from some queries' features to their closeness to the gallery


def measure_search(search: Lookup, *, with_control: bool = False) -> SearchResults:
    """The control scores each ranking by other queries' relevant items.

    Pulling a gallery's relevant items together raises that as much as it raises the average precision of a query
    that lands at random.
    """
    queries, gallery, examples = search.queries, search.gallery, search.queries.examples
    partners = _partners(queries) if with_control else []

    def measure(block: slice) -> SearchResults:
        rows = queries.rows[block]
        grades = relevance(examples, rows, gallery)
        scores = np.where(is_itself(examples, rows, gallery), np.nan, search.score(queries.vectors[block]))
        figures = mlcore.evaluation.ranking_measures(grades, scores, k=DEPTH)
        control = np.zeros(len(rows))
        for others in partners:
            mismatched = mlcore.evaluation.ranking_measures(relevance(examples, others[block], gallery), scores)
            control += np.nan_to_num(mismatched["average_precision"]) / len(partners)
        order = toolkit.falling_order(scores)
        relevant = np.take_along_axis((grades > 0) & ~np.isnan(scores), order, axis=1)
        first = np.resize(np.arange(len(gallery)), _ANSWERS_KEPT)
        is_answer = ~np.isnan(np.take_along_axis(scores, order[:, first], axis=1))
        return SearchResults(
            rows=rows,
            score=figures["average_precision"],
            job=figures["recall_at_1"],
            control=control,
            precision=figures["precision"],
            recall=figures["recall"],
            reciprocal_rank=figures["reciprocal_rank"],
            ndcg=figures["ndcg"],
            auc=figures["auc"],
            r_precision=figures["r_precision"],
            map_at_r=figures["map_at_r"],
            recall_at_1=figures["recall_at_1"],
            curve=interpolated_precisions(relevant),
            top=np.where(is_answer, gallery[order[:, first]], -1),
            hits=relevant[:, first],
        )

    return SearchResults.join(toolkit.map_blocks(measure, len(queries), 2**20 // len(gallery)))


def search_measures(results: SearchResults) -> dict[str, float]:
    figures = {
        "MAP": mean_score(results.score),
        "MAP@R": mean_score(results.map_at_r),
        "R-precision": mean_score(results.r_precision),
        "recall@1": mean_score(results.recall_at_1),
        f"precision@{DEPTH}": mean_score(results.precision),
        f"recall@{DEPTH}": mean_score(results.recall),
        "MRR": mean_score(results.reciprocal_rank),
        f"NDCG@{DEPTH}": mean_score(results.ndcg),
        "AUC": mean_score(results.auc),
    }
    if not np.isnan(results.training_gallery).all():
        figures["training_gallery_MAP"] = mean_score(results.training_gallery)
    return figures


def interpolated_precisions(relevant: np.ndarray) -> np.ndarray:
    """Return the best precision at or beyond each of RECALLS, given which ranks are relevant for each query."""
    curves = np.full((len(relevant), len(RECALLS)), np.nan)
    for curve, is_relevant in zip(curves, relevant, strict=True):
        ranks = 1 + np.flatnonzero(is_relevant)
        if len(ranks):
            precisions = np.arange(1, len(ranks) + 1) / ranks
            best_from = np.maximum.accumulate(precisions[::-1])[::-1]
            n_found = np.ceil(RECALLS * len(ranks) - 1e-9).astype(int)
            curve[:] = best_from[np.maximum(n_found - 1, 0)]
    return curves


def _partners(queries: Subset) -> list[np.ndarray]:
    """Pair each query with another one, several times over."""
    order = np.random.default_rng(queries.examples.seed).permutation(len(queries))
    shifts = range(1, min(_MISMATCHES + 1, len(queries)))
    return [queries.rows[np.roll(order, shift)[np.argsort(order)]] for shift in shifts]
