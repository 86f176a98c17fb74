"""Two domains, of tables or of images. New items are always the target's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pipelines._progress import Track
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Features, Recipe
from pipelines.datasets.files import catalogue_of_folders
from pipelines.datasets.reading import Reading
from pipelines.domain_adaptation.reading import holds_images, source_columns, source_rows
from pipelines.domain_adaptation.scaling import DomainScaling, fit_source_scaling
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import Transformer
from pipelines.encoders.images.tuned import beside_tuned, frozen_recipe
from pipelines.io.images import IMAGE_SUFFIXES
from pipelines.io.sources import Sources
from pipelines.media.images import Images
from pipelines.media.medium import Medium
from pipelines.media.pictures import Tunable
from pipelines.media.store import Decoded, FeatureStore
from pipelines.media.tables import Tables
from pipelines.options.settings import Settings
from pipelines.options.setup import Setup


@dataclass(frozen=True, kw_only=True)
class TwoDomains(Tunable, Tables):
    items = "target items"
    reads_text = False  # each domain is scaled by itself, from plain columns

    def open(self, path: Path, reading: Reading) -> Catalogue:
        are_images = _was_trained_on_images(reading) if reading.trained else holds_images(path, reading.sources)
        if not are_images:
            return super().open(path, reading)
        if not (reading.labelled and path.is_dir()):
            return Images().open(path, reading)
        return catalogue_of_folders(reading.sources.files_in(path, IMAGE_SUFFIXES), path, reading)

    def takes_frames(self, reading: Reading) -> bool:
        return not _was_trained_on_images(reading)

    def finish(self, catalogue: Catalogue, reading: Reading) -> Dataset:
        is_table = catalogue.sheet and not _was_trained_on_images(reading)
        return super().finish(catalogue, reading) if is_table else Medium.finish(self, catalogue, reading)

    def prepare_training(self, dataset: Dataset, data: Path, reading: Reading) -> None:
        """The values are both domains', so their ranges say nothing of the target's new rows."""

    def recipe(self, settings: Settings) -> Recipe:
        return Images().recipe(settings) if holds_images(settings.data_path, Sources()) else super().recipe(settings)

    def encoder(self, recipe: Recipe) -> Encoder:
        of_items = Images().encoder(frozen_recipe(recipe)) if _are_images(recipe) else super().encoder(recipe)
        return beside_tuned(_DomainEncoder(of_items), recipe)

    def picture_decoder(self, recipe: Recipe) -> Callable[[Item], Decoded]:
        return Images().picture_decoder(recipe)

    def always_training(self, examples: Examples) -> np.ndarray:
        return source_rows(examples)

    def feature_store(self, recipe: Recipe, cache: Path, encoding: str = "") -> FeatureStore | None:
        return Images().feature_store(recipe, cache) if _are_images(recipe) else None

    def fill_store(self, dataset: Dataset, recipe: Recipe, cache: Path, track: Track) -> None:
        Images().fill_store(dataset, recipe, cache, track)

    def extract(self, dataset: Dataset, recipe: Recipe, encoder: Encoder, cache: Path, track: Track) -> Features:
        medium = Images() if _are_images(recipe) else Tables()
        return medium.extract(dataset, recipe, encoder, cache, track)


@dataclass(frozen=True)
class _DomainEncoder(Encoder):
    of_items: Encoder

    def encode(self, items: Sequence[Any]) -> Features:
        return self.of_items.encode(items)

    def fit_head(self, train: Subset, setup: Setup) -> list[Transformer]:
        """Fit the target's scaling, on its training items and its unlabelled ones."""
        examples = train.examples
        seen = np.setdiff1d(np.union1d(train.rows, examples.gallery_rows), source_rows(examples))
        if source_columns(examples.dataset) is None:
            return [train.shared(fit_source_scaling).centred_on(examples.vectors[seen])]
        return [DomainScaling.fit(examples.subset(seen), examples.dataset.schema.features)]


def _are_images(recipe: Recipe) -> bool:
    return recipe.get("medium") == "image"


def _was_trained_on_images(reading: Reading) -> bool:
    """Images have folders for their classes, where tables have a column."""
    return reading.trained is not None and not reading.trained.label_columns
