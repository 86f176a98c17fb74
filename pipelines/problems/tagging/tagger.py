"""From a photo's neighbours to ranked tags."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple, TypeVar

import numpy as np
import scipy

import mlcore
from mlcore import toolkit
from pipelines.datasets.counts import tag_matrix
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.features import Features, Matrix
from pipelines.labels.tag_names import unify_spellings
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery
from pipelines.model.predictor import SAME_POINT, Predictor
from pipelines.problems.tagging.ridge_vote import N_NEIGHBORS, WholeGalleryVote, linear_trend, local_weights

Result = TypeVar("Result")

N_SHOWN = 4  # neighbours
LARGEST_WHOLE_VOTE = 6000  # its time grows with the cube of the photos
_MOST_GROWN = 10_000  # past which a gallery that has grown goes over to its nearest photos
_USUAL_RIDGE = 0.3
_RARITY_POWERS = (0.1, 0.2)
_RARITY_OFFSET = 5  # a tag on one or two photos is as likely a slip as a rare subject
_QUERIES_AT_ONCE = 16
_MOST_COPIES = 8
_DIGEST = re.compile("[0-9a-f]{32,}")


class Suggestions(NamedTuple):
    """A row for each query, best first. Where the gallery knows too few tags, the rest are -1."""

    tags: np.ndarray
    scores: np.ndarray
    neighbors: np.ndarray


@toolkit.storable("Tagger")
@dataclass(frozen=True, eq=False, kw_only=True)
class Tagger(Predictor):
    """Its points are in single precision, as photo libraries are large."""

    answers_with_labels = True

    reach: float | None = None  # of a vote by the whole gallery. With None, a query's nearest photos vote
    ridge: float = _USUAL_RIDGE
    has_trend: bool = False  # whether a linear fit to the whole gallery lies under the vote of the nearest

    def suggest(self, vectors: Matrix, top_k: int, n_shown: int = N_SHOWN) -> Suggestions:
        """Nothing is fitted beforehand, so the gallery can grow."""
        queries = self.placed(self._blanks(vectors.shape[0]), vectors)
        ranked = self._for_each_block(queries, lambda _, scores: best_tags(scores, top_k))
        best, scores = map(np.concatenate, zip(*ranked, strict=True))
        if not (n_shown and self.gallery):
            return Suggestions(best, scores, np.empty((len(queries), 0), np.intp))
        return Suggestions(best, scores, self.gallery.index.nearest(queries.points, n_shown).entries)

    def rank_missing(self, top_k: int) -> Iterator[list[Answer]]:
        """Each entry is judged by the others alone, since its own vote would be against every tag that it lacks."""

        def best_missing(block: slice, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            scores[self.gallery.labels[block].nonzero()] = -np.inf
            return best_tags(scores, top_k)

        for tags, scores in self._for_each_block(self.gallery, best_missing) if self.gallery else ():
            yield from self._answers(tags, scores)

    def label_chances(self, entries: Gallery, codes: Sequence[int]) -> np.ndarray:
        return np.concatenate(self._for_each_block(entries, lambda _, scores: scores[:, codes].max(axis=1))).clip(0, 1)

    def _for_each_block(self, queries: Gallery, use: Callable[[slice, np.ndarray], Result]) -> list[Result]:
        """Call `use` with each block of the queries and its scores. Given the gallery, no entry votes for itself."""
        points, entries, are_own = self.gallery.points, np.arange(len(queries)), queries is self.gallery

        def score(block: slice, weights: Matrix) -> Result:
            return use(block, self._scores(queries.take(entries[block]), weights))

        if len(points) <= are_own:
            blocks = toolkit.row_blocks(len(queries), 1000)
            return [score(block, np.zeros((len(entries[block]), len(points)))) for block in blocks]
        if self._all_vote:
            vote, blocks = self._whole_vote, toolkit.row_blocks(len(queries), min(2**22 // len(points), 2000))
            weigh, asked = (vote.weights_without_self, entries) if are_own else (vote.weights, queries.points)
            return [score(block, weigh(asked[block])) for block in blocks]

        neighbors = self.gallery.index.nearest(queries.points, N_NEIGHBORS + are_own).entries
        if are_own:
            own_last = np.argsort(neighbors == entries[:, None], axis=1, kind="stable")
            neighbors = np.take_along_axis(neighbors, own_last, axis=1)[:, :-1]

        def score_locally(block: slice) -> Result:
            return score(block, local_weights(points, queries.points[block], neighbors[block], self.ridge))

        return toolkit.map_blocks(score_locally, len(queries), _QUERIES_AT_ONCE)

    def _scores(self, queries: Gallery, weights: Matrix) -> np.ndarray:
        """Return (queries, tags), with -inf for a tag that is not to be suggested."""
        tags, counts = self.gallery.labels, self._counts
        votes = weights @ tags
        votes = votes.toarray() if scipy.sparse.issparse(votes) else votes
        # What the voters leave unexplained falls back to how common each tag is.
        estimates = votes + np.outer(1 - weights.sum(axis=1), counts / tags.shape[0])
        if self.has_trend and not self._all_vote:
            mean, slopes = self._trend
            estimates += (
                queries.points - weights @ self.gallery.points - np.outer(1 - weights.sum(axis=1), mean)
            ) @ slopes
        # Rare tags get a lift, or they would never be suggested. A higher ridge leans more on the common ones.
        lift = (counts + _RARITY_OFFSET) ** -np.interp(self.ridge, (_USUAL_RIDGE, 1.5), _RARITY_POWERS)
        if counts.any():
            lift /= np.average(lift, weights=counts)
        return np.where(counts > 0, estimates * lift, -np.inf)

    def _blanks(self, count: int) -> Gallery:
        nothing = np.zeros(count)
        return Gallery(classes=[], ids=nothing, digests=nothing, rows=nothing, labels=nothing, points=nothing)

    @property
    def _all_vote(self) -> bool:
        return bool(self.reach) and 0 < len(self.gallery) <= _MOST_GROWN

    @cached_property
    def _counts(self) -> np.ndarray:
        return self.gallery.labels.sum(axis=0)

    @cached_property
    def _trend(self) -> tuple[np.ndarray, np.ndarray]:
        return linear_trend(self.gallery.points, self.gallery.labels)

    @cached_property
    def _whole_vote(self) -> WholeGalleryVote:
        assert self.reach is not None
        return WholeGalleryVote(self.gallery.points, self.reach, self.ridge)

    def best_labels(self, vectors: Matrix, top_k: int) -> list[list[tuple[int, float]]]:
        suggestions = self.suggest(vectors, top_k, n_shown=0)
        rows = zip(suggestions.tags.tolist(), suggestions.scores.tolist(), strict=True)
        return [[(tag, score) for tag, score in zip(*row, strict=True) if tag >= 0] for row in rows]

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        tags, scores, _ = self.suggest(features.vectors, top_k, n_shown=0)
        return self._answers(tags, scores)

    def _answers(self, tags: np.ndarray, scores: np.ndarray) -> Iterator[list[Answer]]:
        for row in zip(tags.tolist(), scores.tolist(), strict=True):
            yield [self._answer(tag, score) for tag, score in zip(*row, strict=True) if tag >= 0]

    def _answer(self, tag: int, score: float) -> Answer:
        return Answer(self.gallery.classes[tag], score)

    def placed(self, entries: Gallery, vectors: Matrix) -> Gallery:
        return replace(entries, points=self.space.embed(vectors).astype(np.float32))

    def entries(self, items: Sequence[Item]) -> Gallery:
        tag_lists = unify_spellings([item.labels for item in items], established=self.gallery.classes)
        vocabulary = list(dict.fromkeys([*self.gallery.classes, *(tag for tags in tag_lists for tag in tags)]))
        return Gallery.of_new(items, vocabulary, tag_matrix(tag_lists, vocabulary))

    def replaced_by(self, added: Gallery) -> np.ndarray:
        """Photos in different folders often have one name, and editing its keywords changes a file's digest."""
        gallery, digests = self.gallery, set(added.digests)
        replaced = np.array([digest in digests for digest in gallery.digests], bool)
        if not gallery:
            return replaced
        tolerance = SAME_POINT * np.sqrt(gallery.points.var(axis=0).sum())
        found = mlcore.search.nearest_neighbors(gallery.points, added.points, k=min(_MOST_COPIES, len(gallery)))[1]
        for name, point, entries in zip(added.ids, added.points, found, strict=True):
            for entry in entries[np.linalg.norm(gallery.points[entries] - point, axis=1) <= tolerance]:
                is_nameless = _DIGEST.fullmatch(gallery.ids[entry])  # as in format 1
                replaced[entry] |= bool(is_nameless) or PurePath(gallery.ids[entry]).name == PurePath(name).name
        return replaced


def best_tags(scores: np.ndarray, top_k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns of each row's highest finite scores, and those scores."""
    rows, columns = np.arange(len(scores)), np.arange(scores.shape[1])
    k = min(top_k, len(columns))
    highest, order = mlcore.search.highest_scores(lambda i, j: scores[np.ix_(i, j)], columns, rows, k=k)
    return order, highest
