"""Reading and describing a saved model's new items, as its training items were."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from pipelines._errors import InputError
from pipelines._progress import Track
from pipelines.datasets.counts import Vocabulary
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.features import GIVEN, Features, Recipe
from pipelines.datasets.reading import Reading
from pipelines.datasets.schema import Schema
from pipelines.encoders.encoder import Encoder, KnowsWords
from pipelines.encoders.given import array_features
from pipelines.encoders.images.tuned import WithTuned
from pipelines.io.sources import Sources
from pipelines.io.text import parse_encoding
from pipelines.labels.labels import Labels
from pipelines.labels.tag_names import leaf_of
from pipelines.media.medium import Medium, extract_features
from pipelines.media.words import describe_names
from pipelines.model.new_items import Items, PathLike, existing, is_numeric_array, read_frame, read_new_items
from pipelines.options import parsers
from pipelines.options.flags import Command, Flag, Options, as_flag_text, spelled

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

Embeddings: TypeAlias = "PathLike | ArrayLike | None"
_SHARED_FLAGS = {
    Command.PREDICT: {"encoding", "exclude"},
    Command.ADD: {"encoding", "exclude", "label_column", "label_pattern", "group_column"},
}


@dataclass(frozen=True, kw_only=True)
class ItemKind(Options):
    medium: Medium
    labels: Labels


@dataclass
class ItemReader:
    """It keeps its encoder, so that a network is loaded once."""

    application: str
    kind: ItemKind
    recipe: Recipe
    n_features: int
    schema: Schema
    vocabulary: Vocabulary
    cache: Path
    track: Track
    tuned_weights: bytes = b""

    def prepare(
        self, given: Mapping[str, object], command: Command, sources: Sources | None = None
    ) -> tuple[ItemKind, Reading]:
        """Parse the flags that say how to read the items."""
        unknown = sorted(given.keys() - _SHARED_FLAGS[command] - self._flags[command].keys())
        if unknown:
            raise useless_flag(unknown[0], self.application)
        texts = {name: as_flag_text(value) for name, value in given.items()}
        encoding = parse_encoding("--encoding", texts.get("encoding", ""))
        sources = sources or Sources(encoding=encoding, exclude=parsers.names("--exclude", texts.get("exclude", "")))
        schema, label_column = self.schema, texts.get("label_column", "")
        sources.trained_encoding = schema.encoding
        is_another = label_column and schema.label_columns not in ([], [label_column])
        reading = Reading(
            sources,
            label_column=label_column,
            label_pattern=texts.get("label_pattern", "" if is_another else schema.label_pattern),
            group_column=texts.get("group_column", ""),
            needs_content=self.recipe != GIVEN,
            trained=schema,
            recipe=self.recipe,
        )
        return self.kind.with_texts(texts, command), reading

    def read_labelled(self, data: "PathLike | pd.DataFrame", kind: ItemKind, reading: Reading) -> Dataset:
        if isinstance(data, str | os.PathLike):
            return kind.labels.read_new(kind.medium, existing(data), reading)
        return read_frame(kind.medium, data, reading, kind.labels.read_new)

    def describe(
        self,
        items: Items,
        embeddings: Embeddings,
        flags: Mapping[str, object],
        sources: Sources | None = None,
        *,
        as_queries: bool,
    ) -> tuple[Dataset, Features]:
        """Return new items that have no labels, and their features."""
        if self.recipe == GIVEN and embeddings is None and is_numeric_array(items):
            items, embeddings = None, np.asarray(items)
        kind, reading = self.prepare(flags, Command.PREDICT, sources)
        if items is None and _is_array(embeddings):
            given = array_features(cast(Any, embeddings))
            dataset = Dataset([Item(str(row), numbered=True) for row in range(len(given.rows) + len(given.failures))])
        else:
            dataset = read_new_items(kind.medium, items, reading)
        dataset.schema = replace(dataset.schema, judged=as_queries and self.takes_queries)
        if not as_queries:
            dataset.recipe = {}  # a photo's main face, rather than each
        return dataset, self.extract(dataset, embeddings, reading)

    def extract(self, dataset: Dataset, embeddings: Embeddings, reading: Reading) -> Features:
        self._check_source(has_embeddings=_is_array(embeddings) or bool(embeddings))
        dataset.encoding = reading.sources.encoding
        if _is_array(embeddings):
            features, source = _features_of_array(dataset, cast(Any, embeddings)), "The array"
        else:
            source = str(embeddings or "")
            vectors = reading.sources.use(existing(source)) if source else Path()
            features = extract_features(
                self.kind.medium,
                dataset,
                self.recipe,
                cache=self.cache,
                track=self.track,
                encoder=self.encoder,
                embeddings=vectors,
            )
        if features.rows and source and features.vectors.shape[1] != self.n_features:
            width = features.vectors.shape[1]
            raise InputError(f"{source} has vectors of {width} numbers; the model's have {self.n_features}.")
        return self.vocabulary.renumber(features)

    @property
    def takes_queries(self) -> bool:
        """Whether the model answers queries, which are another kind of thing than its own items."""
        return self.schema.judged or "passages" in self.recipe

    def describe_names(self, labels: list[str]) -> np.ndarray:
        assert isinstance(self.encoder, KnowsWords)
        return describe_names(list(map(leaf_of, labels)), self.encoder, self.recipe, self.cache, self.track)

    @cached_property
    def encoder(self) -> Encoder:
        encoder = self.kind.medium.encoder(self.recipe)
        if isinstance(encoder, WithTuned):
            encoder.weights = self.tuned_weights
        return encoder

    @cached_property
    def _flags(self) -> dict[Command, dict[str, Flag]]:
        return {command: self.kind.flags(command) for command in _SHARED_FLAGS}

    def _check_source(self, *, has_embeddings: bool) -> None:
        if self.recipe == GIVEN and not has_embeddings:
            raise InputError("This model was built on your own embeddings: give the new items' with --embeddings.")
        if self.recipe != GIVEN and has_embeddings:
            raise InputError(f"This model computes {self.recipe['name']} features, so it takes no --embeddings.")


def useless_flag(name: str, application: str) -> InputError:
    return InputError(f"{spelled(name)} has no use with a {application} model.")


def _is_array(embeddings: Embeddings) -> bool:
    return not (embeddings is None or isinstance(embeddings, str | os.PathLike))


def _features_of_array(dataset: Dataset, embeddings: "ArrayLike") -> Features:
    features = array_features(embeddings)
    n_rows = len(features.rows) + len(features.failures)
    if len(dataset.items) != n_rows:
        raise InputError(f"There are {len(dataset.items):,} items, but the array has {n_rows:,} rows.")
    for row, note in features.notes.items():
        dataset.items[row].note = note
    return features
