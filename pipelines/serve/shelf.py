"""The items that may be served, and how each is shown."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets.dataset import Item
from pipelines.datasets.examples import Examples
from pipelines.io.images import encode_thumbnail, read_image
from pipelines.io.sheets.sheet import as_text
from pipelines.io.sources import Sources
from pipelines.media.medium import Medium
from pipelines.media.store import FeatureStore
from pipelines.model.searching import Searchable

_SIDES = {False: 360, True: 1600}  # of a small and of a large picture
_PLAYABLE = frozenset({".mp3", ".m4a", ".flac", ".ogg", ".oga", ".opus", ".wav"})


class UnknownItem(InputError):
    """The name is not one of the run's items."""


class Shelf:
    """The model's items. Without the run's `examples`, only what the model holds of them can be shown."""

    def __init__(
        self, searchable: Searchable, medium: Medium, examples: Examples | None, store: FeatureStore | None
    ) -> None:
        self.ids, self.medium = list(searchable.entries), medium
        self._searchable, self._examples, self._store = searchable, examples, store
        self._rows = defaultdict(list)
        for row, item in enumerate(examples.items if examples else ()):
            self._rows[item.id].append(row)

    def __contains__(self, name: str) -> bool:
        return name in self._searchable.entries

    def require(self, name: str) -> str:
        if name not in self:
            raise UnknownItem(f"There is no item {name!r:.200}.")
        return name

    def labels(self, name: str) -> list[str]:
        """Return those that the model has for it."""
        gallery, entries = self._searchable.predictor.gallery, self._searchable.entries[name]
        if not gallery.has_named_labels:
            return []
        codes = gallery.labels[entries] if gallery.labels.ndim == 1 else gallery.labels[entries[:1]].indices
        return [gallery.classes[code] for code in dict.fromkeys(codes) if code >= 0]

    @cached_property
    def label_counts(self) -> dict[str, int]:
        gallery = self._searchable.predictor.gallery
        return {
            name: int(gallery.has_any([code]).sum())
            for code, name in enumerate(gallery.classes)
            if gallery.has_named_labels
        }

    def text(self, name: str) -> str:
        """Return all of its text. A long document is put together from its passages."""
        if not self._examples or name not in self._rows:
            return ""
        if not self.medium.takes_texts:
            return self.medium.summary(self._examples, self._rows[name][0])
        parts, end = [], 0
        for item in (self._examples.items[row] for row in self._rows[name]):
            start, stop = item.span[:2] or (0, 0)
            parts += ["\n" if start > end else "", (item.content or "")[max(end - start, 0) :]]
            end = stop
        return "".join(parts).lstrip("\n")

    def cells(self, name: str) -> list[tuple[str, str]]:
        """Return a row's values, or the other columns of the list that names an item."""
        gallery, entry = self._searchable.predictor.gallery, self._searchable.entries[name][0]
        cells = {column: as_text(values[entry]) for column, values in gallery.columns.items()}
        if self._examples and name in self._rows:
            schema, row = self._examples.dataset.schema, self._rows[name][0]
            cells = self.medium.cells(self._examples, row) | {
                column: cell for column, cell in cells.items() if column not in schema.features.names
            }
            if gallery.has_named_labels or self._examples.dataset.decides:  # a review may have changed these
                cells = {column: cell for column, cell in cells.items() if column not in schema.label_columns}
        return [(column, cell) for column, cell in cells.items() if cell != name]

    def holding(self, words: str) -> list[str]:
        """Return the items whose name, text or cells hold all of the words."""
        wanted = words.casefold().split()
        return [name for name, text in zip(self.ids, self._all_texts, strict=True) if all(w in text for w in wanted)]

    def media_kind(self, name: str) -> str:
        if not self._file_of(name):
            return ""
        return "sound" if self.medium.preview_type == "mp3" else "picture" if self.medium.pictured else ""

    def picture(self, name: str, *, is_large: bool) -> bytes:
        item = self._file_of(name)
        stored = self.stored(name)
        if item and (is_large or not stored or not self.medium.preview_type):  # of a photo of faces it has only those
            try:
                side = _SIDES[is_large]
                return encode_thumbnail(read_image(Path(item.path), longest_side=side), side=side)
            except UnreadableItem:
                pass
        return stored

    def stored(self, name: str) -> bytes:
        """Return the small picture or the excerpt that the cache has."""
        item = self._file_of(name)
        return self._store.picture(item) if self._store and item else b""

    def playable(self, name: str) -> Path | None:
        """Return the track's own file, if a browser can play it and it is still the file that the run read."""
        item = self._file_of(name)
        if not item or Path(item.path).suffix.lower() not in _PLAYABLE:
            return None
        return Path(item.path) if Sources().digest(Path(item.path)) == (item.fingerprint or item.digest) else None

    def _file_of(self, name: str) -> Item | None:
        item = self._examples.items[self._rows[name][0]] if self._examples and name in self._rows else None
        return item if item and item.path else None

    @cached_property
    def _all_texts(self) -> list[str]:
        columns = self._searchable.predictor.gallery.columns.values()
        return [
            " ".join([name, self.text(name), *(as_text(column[entries[0]]) for column in columns)]).casefold()
            for name, entries in self._searchable.entries.items()
        ]
