"""Two domains, of tables or of images: a source with many labels, and a target with few."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipelines._progress import Track
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Recipe
from pipelines.datasets.labels import drop_unlabelled
from pipelines.datasets.listed import RecordFlags
from pipelines.io.sources import Sources
from pipelines.media.domains.reading import holds_images, read_domains, read_image_folders, source_rows
from pipelines.media.domains.scaling import DomainScaling, fit_source_scaling
from pipelines.media.extraction import FeatureStore
from pipelines.media.images import Images
from pipelines.media.medium import Reading
from pipelines.media.tables import Tables
from pipelines.media.transformers import Transformer
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings
from pipelines.options.setup import Setup


@dataclass(frozen=True, kw_only=True)
class TwoDomains(Tables):
    """`settings.data` is the target. New items are always the target's."""

    items = "target items"

    source: str = flag(
        "The domain with many labels: a table, or a folder of images by class. Default: the bundled sample.",
        parsers.path,
    )

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        return read_domains(Path(self.source), settings.data_path, self.reader(settings), sources)

    def read_queries(self, path: Path, reading: Reading) -> Dataset:
        if reading.schema.label_columns:
            return super().read_queries(path, reading)
        return Images().read_queries(path, reading)

    def read_additions(self, path: Path, reading: Reading) -> Dataset:
        if reading.schema.label_columns:
            return super().read_additions(path, reading)
        return drop_unlabelled(
            read_image_folders(path, RecordFlags(label_pattern=reading.label_pattern), reading.sources)
        )

    def recipe(self, settings: Settings) -> Recipe:
        return Images().recipe(settings) if holds_images(settings.data_path, Sources()) else super().recipe(settings)

    def feature_store(self, recipe: Recipe, cache: Path, encoding: str = "") -> FeatureStore | None:
        return Images().feature_store(recipe, cache) if recipe.get("medium") == "image" else None

    def extract(self, dataset: Dataset, recipe: Recipe, cache: Path, track: Track) -> Features:
        if recipe.get("medium") == "image":
            return Images().extract(dataset, recipe, cache, track)
        return super().extract(dataset, recipe, cache, track)

    def fit_preprocessor(self, train: Subset, setup: Setup) -> list[Transformer]:
        """The target's scaling, from its training items and its unlabelled ones."""
        examples = train.examples
        seen = np.setdiff1d(np.union1d(train.rows, examples.gallery_rows), source_rows(examples))
        if examples.dataset.source_features is None:
            return [train.shared(fit_source_scaling).centred_on(examples.vectors[seen])]
        return [DomainScaling.fit(examples.subset(seen), examples.dataset.schema.features)]
