"""Finding a model's items by their likeness to a query."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.features import Features
from pipelines.datasets.spelling import label_key
from pipelines.encoders.encoder import KnowsWords
from pipelines.io.listings import column_key
from pipelines.io.sheets.sheet import as_text
from pipelines.io.text import composed, some
from pipelines.labels.tag_names import LEVELS
from pipelines.model.findable import MEANINGS
from pipelines.model.new_items import MissingPath
from pipelines.model.predictor import best_first
from pipelines.model.stored import Contents

if TYPE_CHECKING:
    import pandas as pd

_WORTH_OF_A_TAG = 2.0  # in standard deviations of the items' cosines with the phrase
_MOST_JUDGED = 2000


class Searchable:
    """All the items that a model knows, whether or not they take part in its answers."""

    def __init__(self, contents: Contents) -> None:
        predictor, others = contents.predictor, contents.others
        if others:
            gallery = predictor.gallery
            predictor = replace(predictor, gallery=others.followed_by(gallery))
        if not predictor.gallery:
            raise InputError("This model is from an earlier release, and holds no items to search. Train it again.")
        self.predictor = predictor
        self._taught = contents.predictor  # whose gallery is the labelled items alone
        self._chances: dict[tuple[int, ...], np.ndarray] = {}
        self._label_columns = contents.schema.label_columns
        self._keys: dict[str, tuple[list[str], np.ndarray]] = {}  # by column: its distinct values, and each entry's

    def scores_of_text(self, features: Features) -> np.ndarray:
        if not features.rows:  # it has none but the commonest words
            return np.full((1, len(self.predictor.gallery)), np.nan)
        return self.predictor.scores_of_text(features.vectors)

    def scores_of_phrase(self, phrase: str, encoder: KnowsWords) -> np.ndarray:
        """Return each entry's cosine with the phrase, raised for each of the user's tags that the phrase names.

        The network cannot know a word such as a pet's name, so it is asked about the rest of the phrase.
        """
        gallery, words = self._taught.gallery, _spaced_words(phrase)
        named = defaultdict(list)
        for code, label in enumerate(gallery.classes if gallery.has_named_labels else ()):
            name = _spaced_words(label.rpartition(LEVELS)[2])
            if name.strip() and name in words and gallery.has_any([code]).any():
                named[name].append(code)
        unknown = [name for name, codes in named.items() if not any(map(self._taught.knows_name, codes))]
        for name in sorted(unknown, key=len, reverse=True):
            phrase = words = words.replace(name, " ")
        chances = sum(self._chances_of(tuple(codes)) for codes in named.values())
        if not phrase.strip():
            return np.array(chances)[None]
        meaning = encoder.encode_words([phrase.strip()])[0]
        cosines = np.einsum("ij,j->i", self.predictor.gallery.extras[MEANINGS], meaning).astype(float)
        return (cosines + _WORTH_OF_A_TAG * cosines.std() * chances)[None]

    def _chances_of(self, codes: tuple[int, ...]) -> np.ndarray:
        """Return 1 for the entries that have any of the labels, and for the others how likely they are to deserve one.

        Only the entries that are most like the labelled ones are judged, as the vote is costly.
        """
        if codes not in self._chances:
            gallery = self.predictor.gallery
            has_it, meanings = gallery.has_any(codes), gallery.extras[MEANINGS]
            likeness = meanings @ (meanings[has_it].mean(axis=0) - meanings.mean(axis=0))
            judged = np.argsort(-np.where(has_it, -np.inf, likeness))[:_MOST_JUDGED]
            chances = np.zeros(len(gallery))
            chances[judged] = self._taught.label_chances(gallery.take(judged), list(codes))
            self._chances[codes] = np.where(has_it, 1, chances)
        return self._chances[codes]

    def scores_like(self, like: Any, describe: Callable[[Any], tuple[Dataset, Features]]) -> tuple[np.ndarray, str]:
        """Return each entry's likeness to a known item or a new one, and the id of the known one."""
        predictor, gallery = self.predictor, self.predictor.gallery
        name = like.as_posix() if isinstance(like, Path) else as_text(like) if np.isscalar(like) else ""
        if name in self.entries:
            return predictor.scores_of_entries(gallery.take(np.array(self.entries[name]))), name
        try:
            dataset, features = describe(like)
        except MissingPath:
            raise InputError(f"{name!r:.200} is neither the id of one of the model's items, nor a file.") from None
        if len(dataset.items) != 1:
            raise InputError(f"like must be one item, and this holds {len(dataset.items):,}. `predict` takes several.")
        features = predictor.conformed(dataset, features)
        if features.failures:
            raise InputError(f"{dataset.items[0].id} cannot be searched by: {features.failures[0]}.")
        blanks = gallery.take(np.zeros(features.vectors.shape[0], int))
        with toolkit.own_threads():  # BLAS's threads would go on spinning, and slow the next query's encoding
            scores = predictor.scores_of_entries(predictor.placed(blanks, features.vectors))
        return scores, self._id_of(dataset.items[0])

    def _id_of(self, item: Item) -> str:
        """Return the id under which the model knows this very file, if it does."""
        gallery = self.predictor.gallery
        same = gallery.ids[gallery.digests == item.digest] if item.path and item.digest else []
        return next((name for name in same if Path(name).name == Path(item.path).name), "")

    def best(
        self,
        scores: np.ndarray,
        top_k: int,
        where: Mapping[str, object],
        among: Iterable[str] | None = None,
        but: str = "",
        words: str = "",
    ) -> "pd.DataFrame":
        """Rank the items by `scores`, which has a row for each of the query's windows and a column for each entry.

        A search by `words` finds passages, of which one item may have several.
        """
        import pandas as pd

        scores = np.array(scores, float)
        scores[:, self.entries.get(but, [])] = np.nan
        if among is not None:
            is_among = np.zeros(scores.shape[1], bool)
            is_among[[entry for name in among for entry in self.entries[name]]] = True
            scores[:, ~is_among] = np.nan
        for name, wanted in where.items():
            scores[:, ~self._matches(name, wanted)] = np.nan
        entries, own = (np.arange(scores.shape[1]), scores[0]) if words else self._by_item(scores)
        best = best_first(own, top_k)
        found = {
            "rank": np.arange(1, len(best) + 1),
            "item": self.predictor.gallery.ids[entries[best]],
            "score": own[best],
        }
        return pd.DataFrame(found | self.predictor.about_found(entries[best], words))

    def _by_item(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each item's best entry and its score: that of its nearest window to each of the query's, averaged."""
        if len(self.entries) == scores.shape[1]:
            return np.arange(scores.shape[1]), scores.mean(axis=0)
        peaks = np.nan_to_num(scores, nan=-np.inf).max(axis=0)
        entries = np.array([own[peaks[own].argmax()] for own in self.entries.values()])
        nearest = np.column_stack([np.fmax.reduce(scores[:, own], axis=1) for own in self.entries.values()])
        return entries, nearest.mean(axis=0)

    def _matches(self, name: str, wanted: object) -> np.ndarray:
        """Return for each entry whether its column holds the value, or any of a list of values."""
        gallery = self.predictor.gallery
        values = wanted if isinstance(wanted, list | tuple | set | frozenset | range) else [wanted]
        keys = {label_key(as_text(value)) for value in values}
        column = (
            name if name in gallery.columns else {column_key(one): one for one in gallery.columns}.get(column_key(name))
        )
        label_names = self._label_columns if column else [*self._label_columns, "label", "tags", "tag"]
        is_label = column_key(name) in map(column_key, label_names)
        if is_label and gallery.has_named_labels:  # a review may have changed what the column said
            return gallery.has_any([code for code, label in enumerate(gallery.classes) if keys & _keys_of(label)])
        if column is None and column_key(name) == "folder":
            return _lie_in(gallery.ids, values)
        if column is None:
            known = f"They have {some(list(gallery.columns), 20)}." if gallery.columns else "The model holds none."
            raise InputError(f"where: the model's items have no column {name!r}. {known}")
        if column not in self._keys:
            distinct, codes = np.unique(gallery.columns[column], return_inverse=True)
            self._keys[column] = [label_key(as_text(value)) for value in distinct.tolist()], codes
        distinct_keys, codes = self._keys[column]
        return np.array([key in keys for key in distinct_keys])[codes]

    @cached_property
    def entries(self) -> dict[str, list[int]]:
        """By id."""
        entries = defaultdict(list)
        for entry, name in enumerate(self.predictor.gallery.ids):
            entries[name].append(entry)
        return dict(entries)


def _spaced_words(text: str) -> str:
    """Return the words in lower case, with a space on both sides of each, so that only whole words match."""
    return " ".join(["", *re.findall(r"\w+", composed(text).casefold()), ""])


def _keys_of(label: str) -> set[str]:
    """A nested tag is matched by its whole path, and by the name of any of its levels."""
    return {label_key(name) for name in (label, *label.split(LEVELS))}


def _lie_in(ids: np.ndarray, folders: Iterable[object]) -> np.ndarray:
    """Return for each id whether it is a path below one of the folders, at any depth."""
    names = (composed(as_text(folder)).replace("\\", "/").rstrip("/").casefold() for folder in folders)
    starts = tuple(f"{name}/" for name in names)
    return np.array([name.casefold().startswith(starts) for name in ids], bool)
