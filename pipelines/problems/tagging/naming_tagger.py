"""A tagger that starts from the tags' names, and lets the tagged items correct what those say."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mlcore import toolkit
from pipelines.datasets.counts import tag_matrix
from pipelines.datasets.dataset import REVIEWED, Item
from pipelines.datasets.features import Matrix
from pipelines.datasets.words import Words
from pipelines.labels.tag_names import keys_of, leaf_of, tag_key
from pipelines.model.answers import Answer
from pipelines.model.findable import MEANINGS
from pipelines.model.gallery import Gallery
from pipelines.problems.tagging.names import Names, Tagged
from pipelines.problems.tagging.ridge_vote import WholeGalleryVote
from pipelines.problems.tagging.tagger import Tagger

_IS_PARTIAL, _REJECTED = "is_partial", "rejected"  # among the gallery's extras
_LIFT_OF_UNKNOWN = 1.0  # or a few examples of a name that the network cannot know would never outrank a known one
_FEW = 5  # items
_SAME_MEANING = 0.76  # the cosine from which two names count as one, once what all names share is taken away


@toolkit.storable("NamingTagger")
@dataclass(frozen=True, eq=False, kw_only=True)
class NamingTagger(Tagger):
    """Its scores are S + k(K + λI)⁻¹(Y − S), where S holds the names' chances and Y the gallery's tags.

    A tag is in use once an item that was tagged by hand has it. Only then does its absence from such items count
    against it. All else that the gallery teaches was accepted or rejected in a review.
    """

    names: Names
    spread: float  # the mean squared distance between the library's points
    is_offered: np.ndarray  # for each tag: whether to suggest it although no item has it

    @classmethod
    def fit_names(cls, words: Words, gallery: Gallery) -> Names:
        tagged = Tagged(gallery.extras[MEANINGS], gallery.labels, gallery.extras[_IS_PARTIAL])
        return Names.fit(words.vectors_of(gallery.classes), words, tagged)

    def placed(self, entries: Gallery, vectors: Matrix) -> Gallery:
        return with_meanings(super().placed(entries, vectors), vectors[:, : self.names.everyday.shape[1]])

    def entries(self, items: Sequence[Item]) -> Gallery:
        return with_decisions(super().entries(items), items)

    def learns_from(self, item: Item) -> bool:
        return bool(item.rejected)

    def with_names_refitted(self, describe: Callable[[list[str]], np.ndarray], unlabelled: np.ndarray) -> Self:
        tags, known = self.gallery.classes, self.names.vectors
        vectors = np.vstack([known, describe(tags[len(known) :])]) if len(tags) > len(known) else known
        names = self.fit_names(Words(tags, vectors, self.names.everyday, unlabelled), self.gallery)
        return replace(self, names=names, is_offered=np.pad(self.is_offered, (0, len(tags) - len(known))))

    def with_measurable_labels(self) -> Self:
        return replace(self, is_offered=np.zeros_like(self.is_offered))

    def knows_name(self, code: int) -> bool:
        return bool(self.names.trusts[code] >= 0.5)

    def _scores(self, queries: Gallery, weights: Matrix) -> np.ndarray:
        votes = weights.astype(np.float32) @ self._residuals - self._drift
        lifts = 1 + _LIFT_OF_UNKNOWN * (1 - self.names.trusts) * _FEW / (_FEW + self._counts)
        scores = self.names.chances(queries.extras[MEANINGS]) + lifts * votes
        return np.where(self.is_offered | (self._counts > 0), scores, -np.inf)

    def _answer(self, tag: int, score: float) -> Answer:
        return Answer(self.gallery.classes[tag], score, is_measured=bool(self._is_in_use[tag]))

    @cached_property
    def _is_in_use(self) -> np.ndarray:
        return self.gallery.labels[~self.gallery.extras[_IS_PARTIAL]].sum(axis=0) > 0

    @cached_property
    def _residuals(self) -> np.ndarray:
        """Y − S, with 0 where it is not known whether an item should have a tag."""
        gallery = self.gallery
        residuals = np.empty(gallery.labels.shape, np.float32)
        for block in toolkit.row_blocks(len(gallery), 2000):
            tags = gallery.labels[block].toarray()
            is_decided = (tags > 0) | (gallery.extras[_REJECTED][block].toarray() > 0)
            is_known = is_decided | (self._is_in_use & ~gallery.extras[_IS_PARTIAL][block, None])
            residuals[block] = np.where(is_known, tags - self.names.chances(gallery.extras[MEANINGS][block]), 0)
        return residuals

    @cached_property
    def _drift(self) -> np.ndarray:
        """What the vote would add to an unrelated item, as far as no counterexamples hold a tag in check."""
        if not self._all_vote:
            return np.zeros(len(self.is_offered), np.float32)
        n_counterexamples = self._is_in_use * np.sum(~self.gallery.extras[_IS_PARTIAL])
        unchecked = _FEW / (_FEW + n_counterexamples)
        return unchecked * (self._whole_vote.weights_for_stranger() @ self._residuals)

    @cached_property
    def _whole_vote(self) -> WholeGalleryVote:
        assert self.reach is not None
        return WholeGalleryVote(self.gallery.points, self.reach, self.ridge, self.spread)


def with_meanings(entries: Gallery, vectors: Matrix) -> Gallery:
    return replace(entries, extras=entries.extras | {MEANINGS: np.asarray(vectors, np.float32)})


def with_decisions(entries: Gallery, items: Sequence[Item]) -> Gallery:
    """Note what a review has said of the entries."""
    spelling = {tag_key(tag): tag for tag in entries.classes}
    rejected = [[spelling[key] for key in sorted(keys_of(item.rejected)) if key in spelling] for item in items]
    is_partial = np.array([item.split == REVIEWED or not item.label for item in items], bool)
    decided = {_IS_PARTIAL: is_partial, _REJECTED: tag_matrix(rejected, entries.classes)}
    return replace(entries, extras=entries.extras | decided)


def offered_words(gallery: Gallery, names: Names, vocabulary: Sequence[str], *, is_built_in: bool) -> np.ndarray:
    """Return for each tag whether it is in the vocabulary, and the user has no word of their own for it."""
    tags, is_own, listed = gallery.classes, gallery.labels.sum(axis=0) > 0, keys_of(vocabulary)
    own_names = keys_of(leaf_of(tag) for tag, has in zip(tags, is_own, strict=True) if has)
    is_offered = np.array([tag_key(tag) in listed and tag_key(tag) not in own_names for tag in tags], bool)
    if is_built_in:
        directions = toolkit.unit_rows(names.vectors - names.everyday.mean(axis=0))
        known = directions[is_own & (names.trusts >= 0.5)]
        is_offered &= (directions @ known.T).max(axis=1, initial=-1) < _SAME_MEANING
    return is_offered
