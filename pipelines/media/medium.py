"""What every medium offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from pipelines._errors import InputError
from pipelines._progress import Track
from pipelines.datasets.catalogue import Catalogue, keep_apart, make_ids_distinct
from pipelines.datasets.dataset import Dataset, Item, Judgement
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import GIVEN, Features, Matrix, Recipe, in_rows
from pipelines.datasets.reading import Reading
from pipelines.encoders.encoder import Encoder, unknown_recipe
from pipelines.encoders.given import given_features
from pipelines.io.records import Record
from pipelines.media.copies import Likeness, find_near_copies, mark_copies, unite_copies
from pipelines.media.store import Decoded, FeatureStore, stored_features
from pipelines.options.flags import Options
from pipelines.options.settings import Settings

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Medium(Options, ABC):
    """A kind of item: how to list, decode and show it. Its fields are the flags that say how to read it."""

    items: ClassVar[str] = "items"  # what a user calls them
    pictured: ClassVar[bool] = False  # whether a report shows its items as pictures
    preview_type: ClassVar[str] = ""  # the file extension of their cached pictures or sounds
    takes_texts: ClassVar[bool] = False  # whether a string may be an item itself
    repeats_are_natural: ClassVar[bool] = False  # whether distinct cases often have equal features
    stranger_margin: ClassVar[float] = 3.0  # how much remoter than the remotest known items one of no class lies
    usual_groups: ClassVar[Sequence[str]] = ()  # the columns that are groups without being named

    @abstractmethod
    def open(self, path: Path, reading: Reading) -> Catalogue:
        """List the items."""

    def takes_frames(self, reading: Reading) -> bool:
        """Return True if a DataFrame holds the items themselves, rather than their paths."""
        return False

    def open_frame(self, frame: "pd.DataFrame", reading: Reading) -> Catalogue:
        """List the items of a DataFrame, if this medium `takes_frames`."""
        raise TypeError(f"{type(self).__name__} reads only files.")

    def open_judged(
        self, data: Path, beside: Path, judged: Sequence[Judgement], reading: Reading
    ) -> tuple[Catalogue, list[Item], list[Item]]:
        """Return also the queries and the documents, for judgements in the folder `beside`. Here, any item is both."""
        catalogue = self.open(data, reading)
        return catalogue, catalogue.items, catalogue.items

    def typed_queries(self, reading: Reading) -> Dataset | None:
        """Return any new items that are given in a flag, in place of files."""
        return None

    def finish(self, catalogue: Catalogue, reading: Reading) -> Dataset:
        """Make the dataset, once the items have any labels."""
        dataset = catalogue.dataset
        if reading.labelled:
            make_ids_distinct(dataset.items, catalogue.source)
            keep_apart(catalogue, reading, self.usual_groups)
            dataset.columns = catalogue.own_columns()
        return dataset

    def prepare_training(self, dataset: Dataset, data: Path, reading: Reading) -> None:
        """Note what the items that will be trained on show, now that it is settled which those are."""

    @abstractmethod
    def recipe(self, settings: Settings) -> Recipe:
        """Settle `--features` and `--backbone`."""

    def recipe_for_data(self, recipe: Recipe, found: Recipe, settings: Settings) -> Recipe:
        """Return the recipe with what reading has found."""
        return recipe | found

    def divided(self, dataset: Dataset, recipe: Recipe) -> Dataset:
        """Return the dataset with an item for each part of a long item, if the recipe describes parts."""
        return dataset

    def plain_vectors(self, features: Features, recipe: Recipe) -> Matrix | None:
        """Return rows whose distances tell what is out of place, if the features need no fitted head for that."""
        return None

    @abstractmethod
    def encoder(self, recipe: Recipe) -> Encoder:
        """Return the recipe's encoder. For the user's own embeddings, only its head is used."""

    def extract(self, dataset: Dataset, recipe: Recipe, encoder: Encoder, cache: Path, track: Track) -> Features:
        return encoder.encode([item.content for item in dataset.items])

    def feature_store(self, recipe: Recipe, cache: Path, encoding: str = "") -> FeatureStore | None:
        """Return the cache of the items' previews and features, if they are files that are costly to decode."""
        return None

    def fill_store(self, dataset: Dataset, recipe: Recipe, cache: Path, track: Track) -> None:
        """Describe these items for a later `extract`, if there is a cache for that."""

    def columns_in_files(self, items: Sequence[Item]) -> dict[str, np.ndarray]:
        """Return what the items' files say of themselves, by which a search can be narrowed."""
        return {}

    def show(self, examples: Examples, row: int) -> str:
        """Return a line of text about an item, or the word to put with its picture."""
        return ", ".join(map(str, examples.items[row].labels))

    def summary(self, examples: Examples, row: int) -> str:
        """Return what a reviewer needs to read to judge an item's label, besides its id and its picture or sound."""
        return ""

    def cells(self, examples: Examples, row: int) -> dict[str, str]:
        """Return the same by column, if the items are rows."""
        return {}


@dataclass(frozen=True, kw_only=True)
class FileMedium(Medium):
    """A medium whose items are files, each decoded once and cached by its content."""

    batch_size: ClassVar[int] = 16  # how many are held in memory at once

    @abstractmethod
    def decoder(self, recipe: Recipe, encoder: Encoder) -> Callable[[Item], Decoded]:
        """Return a function that any thread may call. `recipe` is the store's."""

    def store_recipe(self, recipe: Recipe, dataset_encoding: str) -> Recipe:
        """Return the recipe with all else that decides what is cached."""
        return recipe

    def feature_store(self, recipe: Recipe, cache: Path, encoding: str = "") -> FeatureStore:
        return FeatureStore(cache, self.store_recipe(recipe, encoding))

    def fill_store(self, dataset: Dataset, recipe: Recipe, cache: Path, track: Track) -> None:
        self._records(dataset, recipe, self.encoder(recipe), cache, track)

    def extract(self, dataset: Dataset, recipe: Recipe, encoder: Encoder, cache: Path, track: Track) -> Features:
        features = stored_features(dataset.items, self._records(dataset, recipe, encoder, cache, track))
        # Items that a model only answers for are never split, so their near-copies do not matter.
        is_split = dataset.links or any(item.label for item in dataset.items)
        likeness = self.likeness() if is_split and len(features.rows) > 1 else None
        if likeness is None:
            return unite_copies(dataset.items, features)
        usable = [dataset.items[row] for row in features.rows]
        previews = self.compared_previews(self.feature_store(recipe, cache, dataset.encoding), usable, track)
        sets = find_near_copies(usable, likeness, previews.preview, track)
        unite_copies(dataset.items, features)
        mark_copies(usable, sets)
        return features

    def likeness(self) -> Likeness | None:
        """Return what recognises near-copies, if this medium can."""
        return None

    def compared_previews(self, store: FeatureStore, items: Sequence[Item], track: Track) -> FeatureStore:
        """Return the store whose previews of these items `likeness` compares."""
        return store

    def _records(
        self, dataset: Dataset, recipe: Recipe, encoder: Encoder, cache: Path, track: Track
    ) -> dict[str, Record]:
        if recipe.get("version") not in (1, 2):
            raise unknown_recipe(recipe)
        store = self.feature_store(recipe, cache, dataset.encoding)
        return store.fill(dataset.items, self.decoder(store.recipe, encoder), encoder, self.batch_size, track)


def extract_features(
    medium: Medium,
    dataset: Dataset,
    recipe: Recipe,
    *,
    cache: Path,
    track: Track,
    encoder: Encoder | None = None,
    embeddings: Path = Path(),
    may_lack_vectors: bool = False,
) -> Features:
    """Return the features of each item that has no fault. An item gets any note that arises."""
    faults = {row: item.fault for row, item in enumerate(dataset.items) if item.fault}
    rows = [row for row in range(len(dataset.items)) if row not in faults]
    if not rows:
        return Features([], None, [], faults)
    sound = dataset.keeping(rows)
    if recipe == GIVEN:
        found = given_features(embeddings, sound.items, dataset.encoding, may_lack_all=may_lack_vectors)
    else:
        found = medium.extract(sound, recipe, encoder or medium.encoder(recipe), cache, track)
    for index, note in found.notes.items():
        sound.items[index].note = note
    found = in_rows(found, rows)
    return replace(found, failures=faults | found.failures)


def without_backbone(recipe: Recipe, settings: Settings, items: str) -> Recipe:
    """Return the recipe of a medium that has only one."""
    if settings.features == "pretrained" or settings.backbone:
        raise InputError(f"There are no pretrained features for {items}. Give a model's vectors with --embeddings.")
    return recipe
