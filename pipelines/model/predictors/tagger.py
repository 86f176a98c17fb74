"""From a photo's neighbours to ranked tags."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

import mlcore
from mlcore import toolkit
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.features import Features, Matrix
from pipelines.media.images.tags import unify_spellings
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery
from pipelines.model.nearest import nearest
from pipelines.model.predictors.predictor import Predictor

N_NEIGHBORS = 80
_RIDGE = 0.3
_RARITY_POWER = 0.1
_RARITY_OFFSET = 5  # a tag on one or two photos is as likely a slip as a rare subject
_QUERIES_AT_ONCE = 16


class Suggestions(NamedTuple):
    """A row for each query, best first. Where the gallery knows too few tags, the rest are -1."""

    tags: np.ndarray
    scores: np.ndarray
    neighbors: np.ndarray


@toolkit.storable("Tagger")
@dataclass(frozen=True, eq=False, kw_only=True)
class Tagger(Predictor):
    """Its points are in single precision, as photo libraries are large."""

    def suggest(self, vectors: Matrix, top_k: int) -> Suggestions:
        queries = self.space.embed(vectors).astype(np.float32)
        return suggest_tags(self.gallery.points, self.gallery.labels, queries, top_k)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        suggestions, names = self.suggest(features.vectors, top_k), self.gallery.classes
        for tags, scores in zip(suggestions.tags.tolist(), suggestions.scores.tolist(), strict=True):
            yield [Answer(names[tag], score) for tag, score in zip(tags, scores, strict=True) if tag >= 0]

    def placed(self, entries: Gallery, vectors: Matrix) -> Gallery:
        return replace(entries, points=self.space.embed(vectors).astype(np.float32))

    def entries(self, items: Sequence[Item]) -> Gallery:
        tag_lists = unify_spellings([item.label for item in items], established=self.gallery.classes)
        vocabulary = list(dict.fromkeys([*self.gallery.classes, *(tag for tags in tag_lists for tag in tags)]))
        return Gallery.of_new(items, vocabulary, tag_matrix(tag_lists, vocabulary))

    def identities(self, entries: Gallery) -> np.ndarray:
        """Photos in different folders often have one name."""
        return entries.digests


def tag_matrix(tag_lists: Sequence[Sequence[str]], vocabulary: Sequence[str]) -> scipy.sparse.csr_array:
    """A row for each photo, with 1 under each of its tags."""
    column_of = {tag: column for column, tag in enumerate(vocabulary)}
    columns = np.array([column_of[tag] for tags in tag_lists for tag in tags], dtype=np.int64)
    starts = np.cumsum([0, *map(len, tag_lists)])
    return scipy.sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(tag_lists), len(vocabulary)))


def suggest_tags(gallery: np.ndarray, tags: scipy.sparse.csr_array, queries: np.ndarray, top_k: int) -> Suggestions:
    """Estimate each tag's presence by kernel ridge regression on the query's nearest photos.

    Unlike a plain vote, this lets a burst of near-identical photos count about once. Nothing is fitted
    beforehand, so the gallery can grow. Rare tags get a slight lift, or they would never be suggested.
    """
    neighbors = nearest(gallery, queries, N_NEIGHBORS).entries
    counts = tags.sum(axis=0)
    shares = counts / len(gallery)
    lift = (counts + _RARITY_OFFSET) ** -_RARITY_POWER
    if counts.any():
        lift /= np.average(lift, weights=counts)

    def rank_block(block: slice) -> tuple[np.ndarray, np.ndarray]:
        near = neighbors[block]
        weights = _ridge_weights(gallery[near] - queries[block, None])
        starts = np.arange(len(near) + 1) * near.shape[1]
        votes = scipy.sparse.csr_array((weights.ravel(), near.ravel(), starts), shape=(len(near), len(gallery)))
        # What the neighbours leave unexplained falls back to how common each tag is.
        estimates = (votes @ tags).toarray() + np.outer(1 - weights.sum(axis=1), shares)
        return best_tags(np.where(counts > 0, estimates * lift, -np.inf), top_k)

    best, scores = zip(*toolkit.map_blocks(rank_block, len(queries), _QUERIES_AT_ONCE), strict=True)
    return Suggestions(np.concatenate(best), np.concatenate(scores), neighbors)


def best_tags(scores: np.ndarray, top_k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns of each row's highest finite scores, and those scores."""
    rows, columns = np.arange(len(scores)), np.arange(scores.shape[1])
    k = min(top_k, len(columns))
    highest, order = mlcore.search.highest_scores(lambda i, j: scores[np.ix_(i, j)], columns, rows, k=k)
    return order, highest


def _ridge_weights(offsets: np.ndarray) -> np.ndarray:
    """`offsets` is (queries, neighbours, dimensions). The bandwidth is their mean squared length."""
    products = offsets @ offsets.transpose(0, 2, 1)
    bandwidth = np.einsum("qkk->q", products) / offsets.shape[1]
    products /= np.where(bandwidth > 0, bandwidth, 1)[:, None, None]
    to_query = np.einsum("qkk->qk", products)
    kernel = np.exp(2 * products - to_query[:, :, None] - to_query[:, None, :])
    kernel += _RIDGE * np.eye(offsets.shape[1], dtype=kernel.dtype)
    return np.linalg.solve(kernel, np.exp(-to_query)[..., None])[..., 0].astype(np.float64)
