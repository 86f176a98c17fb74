"""The vectors of tags' names. Each takes the network a tenth of a second, so they are cached as photos' are."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mlcore import toolkit
from pipelines._progress import Track
from pipelines.datasets.dataset import Item
from pipelines.datasets.features import Features, Recipe
from pipelines.encoders.encoder import Described, KnowsWords, features_of
from pipelines.encoders.images.encoder import ImageEncoder
from pipelines.io.keys import content_key
from pipelines.io.records import read_record
from pipelines.media.store import Decoded, FeatureStore, stored_features

# The default network's vectors of the built-in words, which would add half a minute to a first run.
BUILT_IN = Path(__file__).with_name("built_in_words.safetensors")
_BATCH_SIZE = 16


def describe_names(names: Sequence[str], encoder: KnowsWords, recipe: Recipe, cache: Path, track: Track) -> np.ndarray:
    """Return a row for each name: the vector of a caption that shows it."""
    captions, (about, arrays) = list(map(caption_of, names)), read_record(BUILT_IN)
    known = {}
    if recipe["revision"] == about["revision"]:
        known = dict(zip(about["captions"], toolkit.unit_rows(arrays["vectors"].astype(np.float32)), strict=True))
    if others := [caption for caption in captions if caption not in known]:
        known |= dict(zip(others, _describe(others, encoder, recipe, cache, track), strict=True))
    return np.array([known[caption] for caption in captions])


def caption_of(name: str) -> str:
    return f"a photo of {name.replace('_', ' ').lower()}."


def _describe(captions: Sequence[str], encoder: KnowsWords, recipe: Recipe, cache: Path, track: Track) -> np.ndarray:
    items = [Item(caption, digest=content_key(caption)) for caption in captions]
    store = FeatureStore(cache, recipe | {"medium": "words"})
    records = store.fill(
        items,
        lambda item: Decoded(item.id),
        _Captions(encoder),
        _BATCH_SIZE,
        lambda new, _: track(new, "Reading words"),
    )
    return stored_features(items, records).vectors


@dataclass
class _Captions(ImageEncoder):
    encoder: KnowsWords

    def encode(self, captions: Sequence[str]) -> Features:
        return features_of([Described([vector]) for vector in self.encoder.encode_words(captions)])
