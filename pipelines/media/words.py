"""The vectors of tags' names. Each takes the network a tenth of a second, so they are cached as photos' are."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipelines._progress import Track
from pipelines.datasets.dataset import Item
from pipelines.datasets.features import Features, Recipe
from pipelines.encoders.encoder import Described, KnowsWords, features_of
from pipelines.encoders.images.encoder import ImageEncoder
from pipelines.io.keys import content_key
from pipelines.media.store import Decoded, FeatureStore, stored_features

_BATCH_SIZE = 16


def describe_names(names: Sequence[str], encoder: KnowsWords, recipe: Recipe, cache: Path, track: Track) -> np.ndarray:
    """Return a row for each name: the vector of a caption that shows it."""
    captions = [f"a photo of {name.replace('_', ' ').lower()}." for name in names]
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
