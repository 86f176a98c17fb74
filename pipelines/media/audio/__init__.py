"""Music and other sound files."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import Recipe
from pipelines.datasets.reading import Reading
from pipelines.encoders.encoder import Encoder
from pipelines.io.listings import column_key
from pipelines.io.sounds import RATE, encode_mp3, read_excerpts
from pipelines.media.audio.reading import group_tracks, open_tracks
from pipelines.media.copies import Likeness
from pipelines.media.medium import FileMedium, without_backbone
from pipelines.media.store import Decoded
from pipelines.options.settings import Settings

MUSIC: Recipe = {"medium": "music", "name": "classic", "version": 1}
_PREVIEW_SECONDS = 5


@dataclass(frozen=True, kw_only=True)
class Tracks(FileMedium):
    items = "tracks"
    preview_type = "mp3"

    def open(self, path: Path, reading: Reading) -> Catalogue:
        return open_tracks(path, reading)

    def finish(self, catalogue: Catalogue, reading: Reading) -> Dataset:
        for item in catalogue.items:
            item.group = item.content.get(column_key(reading.group_column or "key"), "") if reading.trained else ""
        return replace(catalogue.dataset, columns=catalogue.own_columns())

    def prepare_training(self, dataset: Dataset, data: Path, reading: Reading) -> None:
        group_tracks(dataset, data, reading)

    def recipe(self, settings: Settings) -> Recipe:
        return without_backbone(MUSIC, settings, "music")

    def encoder(self, recipe: Recipe) -> Encoder:
        from pipelines.encoders.music import MusicEncoder

        return MusicEncoder()

    def decoder(self, recipe: Recipe, encoder: Encoder) -> Callable[[Item], Decoded]:
        return decode_track

    def store_recipe(self, recipe: Recipe, dataset_encoding: str) -> Recipe:
        return recipe | {"reader": 2}

    def likeness(self) -> Likeness:
        from pipelines.media.audio.likeness import SoundLikeness

        return SoundLikeness()

    def show(self, examples: Examples, row: int) -> str:
        item = examples.items[row]
        return f"{super().show(examples, row)}: {item.content.get('title', item.id)}"

    def summary(self, examples: Examples, row: int) -> str:
        fields = examples.items[row].content
        return " · ".join(fields[name] for name in ("title", "artist", "album", "genre") if name in fields)


def decode_track(item: Item) -> Decoded:
    excerpts = read_excerpts(Path(item.path))
    return Decoded(excerpts, encode_mp3(excerpts[len(excerpts) // 2][: _PREVIEW_SECONDS * RATE]))
