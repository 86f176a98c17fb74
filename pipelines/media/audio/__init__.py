"""Music: sound files with their artist, album or genre."""

from dataclasses import dataclass, replace
from pathlib import Path

from pipelines.datasets.dataset import Dataset
from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Recipe
from pipelines.io.listings import column_key
from pipelines.io.sources import Sources
from pipelines.media.audio.reading import TrackReader
from pipelines.media.copies import Likeness
from pipelines.media.extraction import Extractor, FeatureStore
from pipelines.media.medium import FileMedium, Reading, without_backbone
from pipelines.media.transformers import Transformer, standardised_or_reduced
from pipelines.options import parsers
from pipelines.options.flags import Command, flag
from pipelines.options.settings import Settings
from pipelines.options.setup import Setup

MUSIC: Recipe = {"medium": "music", "name": "classic", "version": 1}


@dataclass(frozen=True, kw_only=True)
class Tracks(FileMedium):
    items = "tracks"
    preview_type = "mp3"

    per_artist: int | None = flag(
        "The most tracks by one artist among a query and its answers. Default: no limit.",
        parsers.whole(1),
        default=None,
        commands=(Command.PREDICT,),
    )

    library: str = flag(
        "Where the model's tracks are now, if they have moved.", parsers.path, commands=(Command.PREDICT,)
    )

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        return TrackReader(*settings.columns, corrections=settings.corrections).read(settings.data_path, sources)

    def read_queries(self, path: Path, reading: Reading) -> Dataset:
        return replace(self.read_additions(path, reading), per_artist=self.per_artist, library=self.library)

    def read_additions(self, path: Path, reading: Reading) -> Dataset:
        field = reading.label_column or reading.schema.label_columns[0]
        items = TrackReader(field, label_pattern=reading.label_pattern).tracks(path, reading.sources)
        for item in items:
            item.group = item.content.get(column_key(reading.group_column or "key"), "")
        return Dataset(items)

    def recipe(self, settings: Settings) -> Recipe:
        return without_backbone(MUSIC, settings, "music")

    def feature_store(self, recipe: Recipe, cache: Path, encoding: str = "") -> FeatureStore | None:
        return super().feature_store(recipe | {"reader": 2}, cache)

    def extractor(self, recipe: Recipe) -> Extractor:
        from pipelines.media.audio.descriptors import MusicExtractor

        return MusicExtractor(recipe)

    def likeness(self) -> Likeness:
        from pipelines.media.audio.likeness import SoundLikeness

        return SoundLikeness()

    def fit_preprocessor(self, train: Subset, setup: Setup) -> list[Transformer]:
        return [standardised_or_reduced(train)]

    def show(self, examples: Examples, row: int) -> str:
        item = examples.items[row]
        return f"{item.label}: {item.content.get('title', item.id)}"

    def summary(self, examples: Examples, row: int) -> str:
        fields = examples.items[row].content
        return " · ".join(fields[name] for name in ("title", "artist", "album", "genre") if name in fields)
