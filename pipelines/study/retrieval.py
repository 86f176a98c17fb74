"""What the applications that search a gallery share: the truth of each query, and the measures of its ranking."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from mlcore import Relevance
from mlcore._parallel import map_blocks, row_blocks
from mlcore.evaluation import ranking_measures
from pipelines.datasets.dataset import GALLERY
from pipelines.study.answers import Answer
from pipelines.study.experiment import Experiment, Outcome, join_outcomes, mean_of

DEPTH = 10
RECALLS = np.linspace(0, 1, 11)
MEASURES = {
    "MAP": "score",
    f"precision@{DEPTH}": "precision",
    "MRR": "reciprocal_rank",
    f"NDCG@{DEPTH}": "ndcg",
    "AUC": "auc",
}
_HITS_KEPT = 3
_IRRELEVANT_A_RELEVANT = 3


class RetrievalExperiment(Experiment):
    """With classes, held-out items search the training items. With judgements, queries search the documents."""

    @property
    def judged(self) -> bool:
        return not self.classes

    @cached_property
    def documents(self) -> np.ndarray:
        return np.flatnonzero([item.side == GALLERY for item in self.dataset.items])

    @cached_property
    def _grades(self) -> sparse.csr_array:
        row_of = {name: row for row, name in enumerate(self.ids)}
        grades = sparse.dok_array((len(self.ids),) * 2)
        for row, item in enumerate(self.dataset.items):
            for name in (item.label or {}).keys() & row_of.keys():
                grades[row, row_of[name]] = item.label[name]
        return grades.tocsr()

    def gallery_of(self, rows: np.ndarray) -> np.ndarray:
        """What is searched when `rows` are the training items."""
        return self.documents if self.judged else rows

    def relevance(self, queries: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        if self.judged:
            return self._grades[queries][:, gallery].toarray()
        return self.codes[queries, None] == self.codes[gallery]

    def judgements(self, queries: np.ndarray, gallery: np.ndarray, scores: np.ndarray | None) -> Relevance:
        """For the gallery's rows followed by the queries'. Given `scores`, irrelevant items are drawn too.

        Half of those are the ones that `scores` ranks highest, and half are at random.
        """
        grades, random = self.relevance(queries, gallery), np.random.default_rng(self.settings.seed)
        judged = grades > 0
        for own, ranking in zip(judged, () if scores is None else np.argsort(-scores, axis=1), strict=False):
            others, half = ranking[~own[ranking]], _IRRELEVANT_A_RELEVANT * own.sum() // 2
            own[others[:half]] = own[random.permutation(others)[:half]] = True
        asking, items = np.nonzero(judged)
        return Relevance(len(gallery) + asking, items, grades[asking, items], n_samples=len(gallery) + len(queries))

    def search(self, scores: Callable[[slice], np.ndarray], queries: np.ndarray, gallery: np.ndarray) -> Outcome:
        """Measure each query's ranking. `scores` gives those of a slice of the queries against the gallery."""

        def measure(block: slice) -> Outcome:
            found, grades = scores(block), self.relevance(queries[block], gallery)
            found[queries[block, None] == gallery] = np.nan
            figures, order = ranking_measures(grades, found, k=DEPTH), np.argsort(-found, axis=1)
            top = np.resize(np.arange(order.shape[1]), _HITS_KEPT)
            relevant = np.take_along_axis(grades > 0, order, axis=1)
            figures["score"] = figures.pop("average_precision")
            return figures | {"top": gallery[order[:, top]], "hits": relevant[:, top], "curve": _precisions(relevant)}

        return join_outcomes(map_blocks(measure, len(queries), 2**20 // len(gallery)))

    def measures(self, outcome: Outcome, rows: np.ndarray) -> dict[str, float]:
        return {name: mean_of(outcome[key]) for name, key in MEASURES.items()}


def best_answers(
    scores: Callable[[slice], np.ndarray], n_queries: int, ids: Sequence[str], labels: Sequence[str], top_k: int
) -> Iterator[list[Answer]]:
    """Each query's best gallery items, with their labels. An item that scores NaN is no answer."""
    for block in row_blocks(n_queries, 2**21 // len(ids)):
        for row in scores(block):
            best = np.argsort(-row, kind="stable")[:top_k]
            yield [Answer(ids[item], float(row[item]), (labels[item],)) for item in best if not np.isnan(row[item])]


def _precisions(relevant: np.ndarray) -> np.ndarray:
    """The interpolated precision at each of RECALLS, given which ranks are relevant."""
    curves = np.full((len(relevant), len(RECALLS)), np.nan)
    for curve, own in zip(curves, relevant, strict=True):
        if len(ranks := 1 + np.flatnonzero(own)):
            best_from = np.maximum.accumulate((np.arange(1, len(ranks) + 1) / ranks)[::-1])[::-1]
            curve[:] = best_from[np.maximum(np.ceil(RECALLS * len(ranks) - 1e-9).astype(int) - 1, 0)]
    return curves
