"""Searching passages, and ranking documents by their best one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.counts import tag_matrix
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.features import Features, Matrix
from pipelines.encoders.text.sentences import EncodedPart
from pipelines.labels.tag_names import unify_spellings
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery
from pipelines.text_retrieval.searchers import EncodedSearcher, blend


@toolkit.storable("PassageSearcher")
@dataclass(frozen=True, eq=False, kw_only=True)
class PassageSearcher(EncodedSearcher):
    """Fuses the z-scores of the cosine and of BM25 among the passages. Without an encoder, BM25 searches alone.

    A document's passages lie together in the gallery, under its id.
    """

    def document_scores(self, vectors: Matrix) -> np.ndarray:
        """Return (queries, entries), with each document's best score at its last passage, and NaN at the others."""
        passages, by_document = self.scores(vectors), np.full((vectors.shape[0], len(self.gallery)), np.nan)
        by_document[:, np.append(self._starts[1:], len(self.gallery)) - 1] = np.fmax.reduceat(
            passages, self._starts, axis=1
        )
        return by_document

    def scores_of_text(self, vectors: Matrix) -> np.ndarray:
        return self._matching(self.scores(vectors))

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        for block in self.blocks(len(queries.items)):
            yield from self.best_answers(self._matching(self.document_scores(features.vectors[block])), top_k)

    def embed(self, vectors: Matrix, *, as_queries: bool = False) -> np.ndarray:
        if not self._has_encoder:
            raise InputError("This model compares the words themselves, by BM25, and has no embedding.")
        return super().embed(vectors, as_queries=as_queries)

    def entries(self, items: Sequence[Item]) -> Gallery:
        """Its labels are tags, which only narrow a search."""
        return with_tags(super().entries([replace(item, label=None) for item in items]), items)

    def _answer(self, entry: int, score: float) -> Answer:
        tags = "; ".join(self.gallery.classes[code] for code in self.gallery.labels[[entry]].indices)
        return Answer(self.gallery.ids[entry], float(score), (tags,))

    def _points(self, vectors: Matrix, *, as_queries: bool = False) -> np.ndarray:
        if not self._has_encoder:
            return np.empty((vectors.shape[0], 0), np.float32)
        return super()._points(vectors, as_queries=as_queries)

    def _fused(self, cosines: np.ndarray, lexical: np.ndarray) -> np.ndarray:
        return blend(_z_scores(cosines), _z_scores(lexical), self.lexical_weight) if self._has_encoder else lexical

    def _matching(self, scores: np.ndarray) -> np.ndarray:
        """BM25 alone has nothing to say for a passage that shares no word with the query."""
        return scores if self._has_encoder else np.where(scores > 0, scores, np.nan)

    @property
    def _has_encoder(self) -> bool:
        return self.space.step(EncodedPart).width > 0

    @cached_property
    def _starts(self) -> np.ndarray:
        ids = self.gallery.ids
        return np.flatnonzero(np.append(True, ids[1:] != ids[:-1]))


def with_tags(entries: Gallery, items: Sequence[Item]) -> Gallery:
    tag_lists = unify_spellings([item.labels for item in items], established=entries.classes)
    classes = list(dict.fromkeys([*entries.classes, *(tag for tags in tag_lists for tag in tags)]))
    return replace(entries, classes=classes, labels=tag_matrix(tag_lists, classes))


def _z_scores(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean(axis=1, keepdims=True)) / (scores.std(axis=1, keepdims=True) + 1e-9)
