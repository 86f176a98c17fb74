"""Answering with the gallery's closest items."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mlcore import toolkit
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.features import Features
from pipelines.model.answers import Answer
from pipelines.model.predictor import Predictor, best_first


@toolkit.storable("Searcher")
@dataclass(frozen=True, eq=False, kw_only=True)
class Searcher(Predictor):
    """The score is the cosine, or the negated distance."""

    default_top_k = 10
    columns = ("label",)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        if not self.space.embeds:
            for block in self.blocks(len(queries.items)):
                yield from self.best_answers(self.scores(features.vectors[block]), top_k)
            return
        distances, found = self.gallery.index.nearest(self.space.embed(features.vectors), top_k)
        scores = 1 - distances**2 / 2 if self.space.cosine else 0 - distances
        for entries, entry_scores in zip(found, scores, strict=True):
            yield list(map(self._answer, entries, entry_scores))

    def blocks(self, n_queries: int) -> list[slice]:
        """Cut the queries into blocks whose scores fit in memory."""
        return toolkit.row_blocks(n_queries, 2**21 // len(self.gallery))

    def best_answers(self, scores: np.ndarray, top_k: int) -> Iterator[list[Answer]]:
        for query_scores in scores:
            yield [self._answer(entry, query_scores[entry]) for entry in best_first(query_scores, top_k)]

    def _answer(self, entry: int, score: float) -> Answer:
        return Answer(self.gallery.ids[entry], float(score), (self.gallery.class_name(self.gallery.labels[entry]),))
