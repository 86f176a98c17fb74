"""What all predictors share: a space, a gallery, and how the gallery grows."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import ClassVar, Self

import numpy as np

from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Features, Matrix
from pipelines.labels.classes import unify_labels
from pipelines.model.answers import Answer, Answers
from pipelines.model.gallery import Gallery
from pipelines.model.space import Space
from pipelines.model.voting import vote

SAME_POINT = 1e-3  # of the points' spread
_VOTERS = (3, 12)  # the fewest and the most, as the classes are small or large


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictor(ABC):
    default_top_k: ClassVar[int] = 5
    columns: ClassVar[tuple[str, ...]] = ()  # of its answers, after the score
    answers_with_labels: ClassVar[bool] = False  # rather than with items, or numbers
    scores_are_probabilities: ClassVar[bool] = False
    says_unknown: ClassVar[bool] = False  # whether it tells by itself when an item is of none of its classes
    leaves_items_out: ClassVar[bool] = False  # whether its gallery lacks some of the items, such as copies
    may_be_empty: ClassVar[bool] = False  # whether it has an answer without any gallery

    space: Space
    gallery: Gallery

    def scores(self, vectors: Matrix) -> np.ndarray:
        """Return (queries, entries): how close each new item is to each of the gallery's."""
        return self.space.compare(self.space.embed(vectors), self.gallery.points)

    def scores_of_entries(self, entries: Gallery) -> np.ndarray:
        """Return the same for entries that have been `placed`, such as the gallery's own."""
        return self.space.compare(entries.points, self.gallery.points)

    def scores_of_text(self, vectors: Matrix) -> np.ndarray:
        """Return the same for a few words that a user has typed."""
        return self.scores(vectors)

    def class_scores(self, vectors: Matrix) -> np.ndarray:
        """Return (queries, classes), with NaN for a class that the gallery lacks. Here the nearest entries vote."""
        codes = self.gallery.labels
        sizes = np.bincount(codes)
        n_voters = int(np.clip(np.median(sizes[sizes > 0]) // 2, *_VOTERS))

        def vote_on(block: slice) -> np.ndarray:
            return vote(self.scores(vectors[block]), codes, len(self.gallery.classes), n_voters).shares

        return np.vstack(toolkit.map_blocks(vote_on, vectors.shape[0], max(2**21 // len(codes), 16)))

    def best_labels(self, vectors: Matrix, top_k: int) -> list[list[tuple[int, float]]]:
        """Return each query's likeliest classes or tags, as indices with their scores."""
        return [[(code, own[code]) for code in best_first(own, top_k)] for own in self.class_scores(vectors)]

    def rank_missing(self, top_k: int) -> Iterable[list[Answer]]:
        """Yield for each entry the best labels that it lacks, where an item may have several."""
        return ([] for _ in range(len(self.gallery)))

    def label_chances(self, entries: Gallery, codes: Sequence[int]) -> np.ndarray:
        """Return for each of some placed entries how likely it is to deserve any of these labels."""
        return np.zeros(len(entries))

    def about_found(self, entries: np.ndarray, words: str) -> dict[str, object]:
        """Return further columns for the entries that a search has found."""
        return {}

    def with_measurable_labels(self) -> Self:
        """Return this predictor without any labels that it knows only by name."""
        return self

    def with_names_refitted(self, describe: Callable[[list[str]], np.ndarray], unlabelled: np.ndarray) -> Self:
        """Bring up to date what it knows of its labels' names. `unlabelled` holds the meanings of other items."""
        return self

    def knows_name(self, code: int) -> bool:
        """Return False if the network does not seem to know what the user means by this label."""
        return True

    def learns_from(self, item: Item) -> bool:
        """Return True if the item belongs in the gallery although it has no label."""
        return False

    def embed(self, vectors: Matrix, *, as_queries: bool = False) -> np.ndarray:
        """Return points whose Euclidean distances order the items as the metric does."""
        if self.space.adapts_queries:
            X, adapter = self.space.preprocess(vectors), self.space.learned
            return np.asarray(adapter.transform_queries(X) if as_queries else adapter.transform(X))
        if not self.space.embeds:
            raise InputError(f"{type(self.space.metric).__name__} scores pairs of items, and has no embedding.")
        return self.space.embed(vectors)

    def conformed(self, dataset: Dataset, features: Features) -> Features:
        """Return new items' features in the terms of training, where this predictor can tell that they differ."""
        return features

    @abstractmethod
    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterable[list[Answer]]:
        """Yield each query's answers, best first. All of `queries` have features."""

    def predict(self, queries: Dataset, features: Features, top_k: int) -> Answers:
        ranked = self.rank(queries.keeping(features.rows), features, top_k) if features.rows else []
        return Answers(queries.items, dict(zip(features.rows, ranked, strict=True)), features.failures, self.columns)

    def placed(self, entries: Gallery, vectors: Matrix) -> Gallery:
        """Return the entries with their points, and whatever else this predictor keeps of their features."""
        return replace(entries, points=self.space.embed(vectors))

    def left_out(self, examples: Examples) -> Subset:
        """Return the training items that a search should find, although they are not in the gallery."""
        rows = np.setdiff1d(examples.everything.rows, self.gallery.rows)
        return examples.subset(rows if self.leaves_items_out else rows[:0])

    def over(self, entries: Gallery, vectors: Matrix) -> Self:
        """Return the same predictor with another gallery."""
        return replace(self, gallery=self.placed(entries, vectors))

    def new_entries(self, items: Sequence[Item], vectors: Matrix, taken_ids: Iterable[str] = ()) -> Gallery:
        """Place new items, a vector each. Those that have only a row's number for an id follow the last one taken."""
        taken = [*self.gallery.ids, *taken_ids, *(item.id for item in items if not item.numbered)]
        numbers = count(1 + max((int(name) for name in taken if name.isdecimal()), default=-1))
        renamed = {name: str(next(numbers)) for name in dict.fromkeys(item.id for item in items if item.numbered)}
        named = [replace(item, id=renamed[item.id]) if item.numbered else item for item in items]
        return self.placed(self.entries(named), vectors)

    def admitted(self, dataset: Dataset, features: Features) -> tuple[Self, Features]:
        """Prepare for labelled items that are about to be added. Return this predictor, and their features."""
        return self, features

    def add(self, added: Gallery) -> Self:
        """Return this predictor with more entries, in place of any that they are new versions of."""
        kept = np.flatnonzero(~self.replaced_by(added))
        return replace(self, gallery=self.gallery.take(kept).followed_by(added))

    def entries_named(self, name: str, gallery: Gallery) -> np.ndarray:
        """Return for each entry whether `Model.remove` takes it under this name, besides its id."""
        return np.zeros(len(gallery), bool)

    def keeping(self, entries: np.ndarray) -> Self:
        return replace(self, gallery=self.gallery.take(entries))

    def ids_of_others(self, added: Gallery) -> list[str]:
        """Return the ids under which `add` would put an item in place of a different one."""
        known, replaced = self.gallery, defaultdict(list)
        for entry in np.flatnonzero(self.replaced_by(added)):
            replaced[known.ids[entry]].append(entry)
        if not replaced:
            return []
        tolerance = SAME_POINT * np.sqrt(known.points.var(axis=0).sum())
        same = set()
        for name, digest, point in zip(added.ids, added.digests, added.points, strict=True):
            entries = replaced.get(name, [])
            has_its_content = digest != name and digest in known.digests[entries]
            has_its_point = point.size and (np.linalg.norm(known.points[entries] - point, axis=1) <= tolerance).any()
            if has_its_content or has_its_point:
                same.add(name)
        return [name for name in dict.fromkeys(added.ids) if name in replaced and name not in same]

    def entries(self, items: Sequence[Item]) -> Gallery:
        """Make entries of new items, whose classes may be new too."""
        unify_labels(items, self.gallery.classes)
        classes = list(dict.fromkeys([*self.gallery.classes, *(item.label for item in items if item.label)]))
        code_of = {name: code for code, name in enumerate(classes)}
        return Gallery.of_new(items, classes, np.array([code_of.get(item.label, -1) for item in items]))

    def replaced_by(self, added: Gallery) -> np.ndarray:
        """Return for each entry whether it is an earlier version of an added one."""
        ids = set(added.ids)
        return np.array([name in ids for name in self.gallery.ids], bool)


def best_first(scores: np.ndarray, top_k: int) -> list[int]:
    """Return the indices of one query's highest scores. NaN stands for no score."""
    scored = np.flatnonzero(~np.isnan(scores))
    if len(scored) > top_k:  # sorting a whole gallery would take most of a query's time
        scored = scored[scores[scored] >= np.partition(scores[scored], -top_k)[-top_k]]
    return scored[np.argsort(-scores[scored], kind="stable")[:top_k]].tolist()


def first_of_each(order: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return `order` without the indices whose key came before."""
    return order[np.sort(np.unique(keys[order], return_index=True)[1])]
