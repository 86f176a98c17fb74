"""Videos and wearable sensors' recordings, each cut into windows."""

from dataclasses import dataclass
from pathlib import Path

from pipelines._progress import Track
from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Recipe
from pipelines.datasets.labels import drop_unlabelled
from pipelines.io.sources import Sources
from pipelines.media.extraction import Extractor, FeatureStore
from pipelines.media.medium import FileMedium, Reading, without_backbone
from pipelines.media.recordings.conforming import in_common_units
from pipelines.media.recordings.reading import RecordingReader, list_recordings
from pipelines.media.recordings.sensors import follows_clocks
from pipelines.media.transformers import Transformer, standardised_or_reduced
from pipelines.options import parsers
from pipelines.options.flags import Command, flag
from pipelines.options.settings import Settings
from pipelines.options.setup import Setup

RECORDINGS: Recipe = {"name": "classic", "version": 1}  # reading tells the medium: video or sensors


@dataclass(frozen=True, kw_only=True)
class Recordings(FileMedium):
    items = "recordings"

    classes: list[str] = flag("Use only these activities, separated by commas.", parsers.names)
    rate: float | None = flag(
        "How many rows a second the sensor recordings have. Default: by their time column, else 50.",
        parsers.number(0.001, 10**6),
        default=None,
    )
    window: float | None = flag(
        "The seconds that one description covers. Default: 2.56 for sensors, 1.2 for video.",
        parsers.number(0.01, 3600),
        default=None,
    )
    orientation: str = flag(
        "fixed if the sensors are worn one way round in training; any for features that do not depend on that.",
        parsers.choice("fixed", "any"),
        default="fixed",
    )
    timeline: str = flag(
        "yes cuts each recording into activities, no labels it whole, and auto goes by its length.",
        parsers.choice("auto", "yes", "no"),
        default="auto",
        commands=(Command.PREDICT, Command.ADD),
    )

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        reader = RecordingReader(
            *settings.columns,
            classes=self.classes,
            rate=self.rate,
            window=self.window,
            orientation=self.orientation,
            needs_files=not settings.embeddings,
        )
        return reader.read(settings.data_path, sources)

    def read_queries(self, path: Path, reading: Reading) -> Dataset:
        dataset = list_recordings(path, reading.sources, medium=reading.recipe.get("medium"))
        dataset.timeline = self.timeline
        return dataset

    def read_additions(self, path: Path, reading: Reading) -> Dataset:
        recipe = reading.recipe
        reader = RecordingReader(*reading.columns, rate=recipe.get("rate", 1.0), timed=follows_clocks(recipe))
        items, _ = reader.labelled(path, reading.sources)
        return drop_unlabelled(Dataset(items))

    def recipe(self, settings: Settings) -> Recipe:
        return without_backbone(RECORDINGS, settings, "recordings")

    def feature_store(self, recipe: Recipe, cache: Path, encoding: str = "") -> FeatureStore | None:
        if recipe.get("medium") == "sensors":
            recipe = recipe | {"encoding": encoding, "reader": 3}
        return super().feature_store(recipe, cache)

    def extract(self, dataset: Dataset, recipe: Recipe, cache: Path, track: Track) -> Features:
        features = super().extract(dataset, recipe, cache, track)
        # Only training data brings a recipe. New recordings are compared with training by the model.
        if dataset.recipe.get("medium") == "sensors" and features.rows:
            features = in_common_units(dataset, features, recipe)
        if dataset.in_stretches:  # items with one digest would stay on one side
            for item in dataset.items:
                item.digest = item.digest and f"{item.digest} {item.content}"
        return features

    def extractor(self, recipe: Recipe) -> Extractor:
        if recipe["medium"] == "video":
            from pipelines.media.recordings.motion import MotionExtractor

            return MotionExtractor(recipe)
        from pipelines.media.recordings.signals import SignalExtractor

        return SignalExtractor(recipe)

    def fit_preprocessor(self, train: Subset, setup: Setup) -> list[Transformer]:
        return [standardised_or_reduced(train)]
