"""Videos and wearable sensors' recordings, each cut into windows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
from PIL import Image

from pipelines._progress import Track
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.features import Features, Recipe
from pipelines.datasets.reading import Reading
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.sensors.statistics import SignalEncoder
from pipelines.io.images import encode_thumbnail
from pipelines.io.videos import read_frames
from pipelines.media.medium import FileMedium, without_backbone
from pipelines.media.recordings.conforming import in_common_units
from pipelines.media.recordings.reading import RecordingReader, list_recordings
from pipelines.media.recordings.sensors import follows_clocks, recipe_signals
from pipelines.media.store import Decoded
from pipelines.options import parsers
from pipelines.options.flags import Command, flag
from pipelines.options.settings import Settings

RECORDINGS: Recipe = {"name": "classic", "version": 1}  # reading tells the medium: video or sensors
_FRAMES_SHOWN, _FRAMES_LOOKED_AT = 5, 60


@dataclass(frozen=True, kw_only=True)
class Recordings(FileMedium):
    items = "recordings"
    batch_size = 4  # a day of readings takes 200 MB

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

    def recipe(self, settings: Settings) -> Recipe:
        return without_backbone(RECORDINGS, settings, "recordings")

    def open(self, path: Path, reading: Reading) -> Catalogue:
        if reading.labelled:
            return self._reader(reading).open(path)
        dataset = list_recordings(path, reading.sources, medium=reading.recipe.get("medium"))
        return Catalogue(path, replace(dataset, extras={"timeline": self.timeline}))

    def finish(self, catalogue: Catalogue, reading: Reading) -> Dataset:
        return self._reader(reading).finish(catalogue) if reading.labelled else catalogue.dataset

    def encoder(self, recipe: Recipe) -> Encoder:
        from pipelines.encoders.motion import MotionEncoder

        if recipe.get("medium") == "sensors":
            return SignalEncoder(recipe)
        return MotionEncoder({"window": 0} | recipe)  # the user's embeddings have no window, and need only its head

    def decoder(self, recipe: Recipe, encoder: Encoder) -> Callable[[Item], Decoded]:
        return decode_video if recipe["medium"] == "video" else partial(decode_readings, recipe)

    def store_recipe(self, recipe: Recipe, dataset_encoding: str) -> Recipe:
        return recipe | {"encoding": dataset_encoding, "reader": 3} if recipe.get("medium") == "sensors" else recipe

    def extract(self, dataset: Dataset, recipe: Recipe, encoder: Encoder, cache: Path, track: Track) -> Features:
        features = super().extract(dataset, recipe, encoder, cache, track)
        # Only training data brings a recipe. New recordings are compared with training by the model.
        if dataset.recipe.get("medium") == "sensors" and features.rows:
            features = in_common_units(dataset, features, recipe)
        if dataset.extras.get("in_stretches"):  # items with one digest would stay on one side
            for item in dataset.items:
                item.digest = item.digest and f"{item.digest} {item.content}"
        return replace(features, windows_are_cases=recipe["medium"] == "sensors")

    def _reader(self, reading: Reading) -> RecordingReader:
        if reading.trained:
            return RecordingReader(reading, reading.recipe.get("rate", 1.0), timed=follows_clocks(reading.recipe))
        return RecordingReader(reading, self.rate, self.window, self.orientation)


def decode_readings(recipe: Recipe, item: Item) -> Decoded:
    signals, note = recipe_signals(Path(item.path), recipe, recipe.get("encoding", ""))
    return Decoded(signals, note=note)


def decode_video(item: Item) -> Decoded:
    """Only the first frames are read here, for the preview. The encoder reads the others as it goes."""
    frames = read_frames(Path(item.path))
    first = list(islice(frames, _FRAMES_LOOKED_AT))
    if not first:
        return Decoded([])
    strip = np.hstack([first[index] for index in np.linspace(0, len(first) - 1, _FRAMES_SHOWN).astype(int)])
    return Decoded(chain(first, frames), encode_thumbnail(Image.fromarray(strip), side=480))
