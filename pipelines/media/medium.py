"""What every medium offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pipelines._errors import InputError
from pipelines._progress import Track
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import GIVEN, Features, Recipe
from pipelines.datasets.schema import Schema
from pipelines.io.sources import Sources
from pipelines.media.copies import Likeness, find_near_copies, mark_copies, unite_copies
from pipelines.media.extraction import Extractor, FeatureStore
from pipelines.media.given import given_features
from pipelines.media.transformers import Transformer
from pipelines.options.flags import Options
from pipelines.options.settings import Settings
from pipelines.options.setup import Setup

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Reading:
    """How a saved model's training data was read, for reading new items alike."""

    schema: Schema
    recipe: Recipe
    sources: Sources
    label_column: str = ""  # where the user names another
    label_pattern: str = ""
    group_column: str = ""

    @property
    def columns(self) -> tuple[str, str, str, str, str]:
        """As those of `Settings`. New items are not split."""
        return self.label_column, self.group_column, "", "folds", self.label_pattern

    @property
    def has_embeddings(self) -> bool:
        """Whether the user brings the vectors, so that the items' own content is not needed."""
        return self.recipe == GIVEN


@dataclass(frozen=True, kw_only=True)
class Medium(Options, ABC):
    """A kind of item, and a way of labelling it. Its fields are the flags that say how to read it."""

    items: ClassVar[str] = "items"  # what a user calls them
    pictured: ClassVar[bool] = False  # whether a report shows its items as pictures
    preview_type: ClassVar[str] = ""  # the file extension of their cached pictures or sounds
    has_classes: ClassVar[bool] = True  # rather than tags or numbers
    takes_texts: ClassVar[bool] = False  # whether a string may be an item itself
    repeats_are_natural: ClassVar[bool] = False  # whether distinct cases often have equal features

    @abstractmethod
    def read(self, settings: Settings, sources: Sources) -> Dataset:
        """The labelled items of `settings.data`, checked to be enough to learn from."""

    @abstractmethod
    def read_queries(self, path: Path, reading: Reading) -> Dataset:
        """New items for a model to answer for."""

    @abstractmethod
    def read_additions(self, path: Path, reading: Reading) -> Dataset:
        """New labelled items for a model's gallery."""

    def read_frame(self, frame: "pd.DataFrame", reading: Reading) -> Dataset:
        raise InputError("This model reads files, not a DataFrame. Give the path of the new items.")

    def typed_queries(self, reading: Reading) -> Dataset | None:
        """New items that are given in a flag, in place of files."""
        return None

    @abstractmethod
    def recipe(self, settings: Settings) -> Recipe:
        """Settle `--features` and `--backbone`."""

    @abstractmethod
    def extract(self, dataset: Dataset, recipe: Recipe, cache: Path, track: Track) -> Features:
        """Features of each item by itself. Nothing is learned here, so they serve every split."""

    def feature_store(self, recipe: Recipe, cache: Path, encoding: str = "") -> FeatureStore | None:
        """The cache of single files, if the medium is costly to decode."""
        return None

    @abstractmethod
    def fit_preprocessor(self, train: Subset, setup: Setup) -> list[Transformer]:
        """The steps from features to what a metric is fitted on, learned from training items alone."""

    def show(self, examples: Examples, row: int) -> str:
        """A line of text about an item, or the word to put with its picture."""
        return str(examples.items[row].label)

    def summary(self, examples: Examples, row: int) -> str:
        """What a reviewer needs to read to judge an item's label, besides its id and its picture or sound."""
        return ""


@dataclass(frozen=True, kw_only=True)
class FileMedium(Medium):
    """A medium whose items are files, each decoded once and cached by its content."""

    @abstractmethod
    def extractor(self, recipe: Recipe) -> Extractor:
        """Import the decoders here, as they are slow to load."""

    def feature_store(self, recipe: Recipe, cache: Path, encoding: str = "") -> FeatureStore | None:
        return FeatureStore(cache, recipe, self.extractor) if recipe.get("version") in (1, 2) else None

    def extract(self, dataset: Dataset, recipe: Recipe, cache: Path, track: Track) -> Features:
        store = self.feature_store(recipe, cache, dataset.encoding)
        if store is None:
            raise unknown_recipe(recipe)
        features = store.features(dataset.items, track)
        # Items that a model only answers for are never split.
        is_labelled = dataset.links or any(item.label for item in dataset.items)
        likeness = self.likeness() if is_labelled and len(features.rows) > 1 else None
        if likeness is None:
            return unite_copies(dataset.items, features)
        usable = [dataset.items[row] for row in features.rows]
        sets = find_near_copies(usable, likeness, self.compared_previews(store, usable, track).preview, track)
        unite_copies(dataset.items, features)
        mark_copies(usable, sets)
        return features

    def likeness(self) -> Likeness | None:
        """How to recognise near-copies, if this medium can. Import the decoders here too."""
        return None

    def compared_previews(self, store: FeatureStore, items: Sequence[Item], track: Track) -> FeatureStore:
        """The store whose previews of these items `likeness` compares."""
        return store


def extract_features(
    medium: Medium,
    dataset: Dataset,
    recipe: Recipe,
    *,
    cache: Path,
    embeddings: Path,
    track: Track,
    may_lack_vectors: bool = False,
) -> Features:
    """The features of each item that has no fault. An item gets any note that arises."""
    faults = {row: item.fault for row, item in enumerate(dataset.items) if item.fault}
    rows = [row for row in range(len(dataset.items)) if row not in faults]
    if not rows:
        return Features([], None, [], faults)
    sound = dataset.keeping(rows)
    if recipe == GIVEN:
        found = given_features(embeddings, sound.items, dataset.encoding, may_lack_all=may_lack_vectors)
    else:
        found = medium.extract(sound, recipe, cache, track)
    for index, note in found.notes.items():
        sound.items[index].note = note
    failures = faults | {rows[index]: reason for index, reason in found.failures.items()}
    return replace(found, rows=[rows[index] for index in found.rows], failures=failures)


def without_backbone(recipe: Recipe, settings: Settings, items: str) -> Recipe:
    """The recipe of a medium that has only one."""
    if settings.features == "pretrained" or settings.backbone:
        raise InputError(f"There are no pretrained features for {items}. Give a model's vectors with --embeddings.")
    return recipe


def unknown_recipe(recipe: Recipe) -> InputError:
    return InputError(f"This release does not know the features {recipe}. Upgrade mlcore-pipelines.")
