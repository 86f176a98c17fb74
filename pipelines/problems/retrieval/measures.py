"""The measures of each query's ranking."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import mlcore
from mlcore import toolkit
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Matrix
from pipelines.evaluation.results import HeldOutResults, Measure, mean_score, optional
from pipelines.model.gallery import Gallery
from pipelines.problems.retrieval.relevance import relevance

MAP = Measure("MAP", "MAP runs from 0 to 1, and is 1 when every relevant item is ranked before every other")
DEPTH = 10
RECALLS = np.linspace(0, 1, 11)
_ANSWERS_KEPT = 3


@dataclass(frozen=True, kw_only=True)
class SearchResults(HeldOutResults):
    """`score` is the average precision."""

    precision: np.ndarray = optional()
    reciprocal_rank: np.ndarray = optional()
    ndcg: np.ndarray = optional()
    auc: np.ndarray = optional()
    curve: np.ndarray = optional()  # the precision at each of RECALLS
    top: np.ndarray = optional()  # the rows of the first answers
    hits: np.ndarray = optional()  # and whether each is relevant


def measure_search(score: Callable[[Matrix], np.ndarray], queries: Subset, gallery: Gallery) -> SearchResults:
    """`score` takes the features of some queries, and gives their closeness to the gallery's entries."""

    def measure(block: slice) -> SearchResults:
        rows = queries.rows[block]
        grades, scores = relevance(queries.examples, rows, gallery.rows), score(queries.vectors[block])
        scores[rows[:, None] == gallery.rows] = np.nan
        figures = mlcore.evaluation.ranking_measures(grades, scores, k=DEPTH)
        order = np.argsort(-scores, axis=1)
        relevant = np.take_along_axis(grades > 0, order, axis=1)
        first = np.resize(np.arange(len(gallery)), _ANSWERS_KEPT)
        return SearchResults(
            rows=rows,
            score=figures["average_precision"],
            precision=figures["precision"],
            reciprocal_rank=figures["reciprocal_rank"],
            ndcg=figures["ndcg"],
            auc=figures["auc"],
            curve=interpolated_precisions(relevant),
            top=gallery.rows[order[:, first]],
            hits=relevant[:, first],
        )

    return SearchResults.join(toolkit.map_blocks(measure, len(queries), 2**20 // len(gallery)))


def search_measures(results: SearchResults) -> dict[str, float]:
    return {
        "MAP": mean_score(results.score),
        f"precision@{DEPTH}": mean_score(results.precision),
        "MRR": mean_score(results.reciprocal_rank),
        f"NDCG@{DEPTH}": mean_score(results.ndcg),
        "AUC": mean_score(results.auc),
    }


def interpolated_precisions(relevant: np.ndarray) -> np.ndarray:
    """The best precision at or beyond each of RECALLS, given which ranks are relevant for each query."""
    curves = np.full((len(relevant), len(RECALLS)), np.nan)
    for curve, is_relevant in zip(curves, relevant, strict=True):
        ranks = 1 + np.flatnonzero(is_relevant)
        if len(ranks):
            precisions = np.arange(1, len(ranks) + 1) / ranks
            best_from = np.maximum.accumulate(precisions[::-1])[::-1]
            n_found = np.ceil(RECALLS * len(ranks) - 1e-9).astype(int)
            curve[:] = best_from[np.maximum(n_found - 1, 0)]
    return curves
