"""Images and photos."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from mlcore import toolkit
from pipelines._errors import UnreadableItem
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.dependence import group_numbered_files
from pipelines.datasets.features import Features, Matrix, Recipe
from pipelines.datasets.reading import Reading
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.images.recipes import DEFAULT_BACKBONE, choose_image_recipe, image_encoder
from pipelines.encoders.images.tuned import beside_tuned, frozen_recipe
from pipelines.io.images import encode_for_review, encode_thumbnail, quiet_decoders, read_image, time_taken
from pipelines.io.takeout import find_takeout, read_takeout
from pipelines.media.copies import Likeness
from pipelines.media.images.listing import list_photos, open_images
from pipelines.media.pictures import Pictures
from pipelines.media.store import Decoded
from pipelines.options.settings import Settings

_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True, kw_only=True)
class Images(Pictures):
    items = "images"
    preview_type = "jpg"
    stranger_margin = 1.05
    usual_groups: ClassVar[Sequence[str]] = ("group", "artist", "photographer", "uploader", "object")
    default_backbone: ClassVar[str] = DEFAULT_BACKBONE

    def open(self, path: Path, reading: Reading) -> Catalogue:
        if not reading.labelled:
            return Catalogue(path, list_photos(path, reading.sources))
        return open_images(path, reading)

    def finish(self, catalogue: Catalogue, reading: Reading) -> Dataset:
        dataset = super().finish(catalogue, reading)
        is_arranged = dataset.grouped_by or dataset.time_memory or any(item.split for item in dataset.items)
        if any(item.label for item in dataset.items) and not is_arranged:
            group_numbered_files(dataset)
        return dataset

    def recipe(self, settings: Settings) -> Recipe:
        return choose_image_recipe(settings.features, settings.backbone, self.default_backbone)

    def encoder(self, recipe: Recipe) -> Encoder:
        return beside_tuned(image_encoder(frozen_recipe(recipe)), recipe)

    def decoder(self, recipe: Recipe, encoder: Encoder) -> Callable[[Item], Decoded]:
        return decode_image

    def plain_vectors(self, features: Features, recipe: Recipe) -> Matrix | None:
        return toolkit.unit_rows(features.vectors[:, : features.blocks[0]]) if "backbone" in recipe else None

    def columns_in_files(self, items: Sequence[Item]) -> dict[str, np.ndarray]:
        new = [item for item in items if (item.path, item.digest) not in self._times]
        with quiet_decoders():
            self._times.update({(item.path, item.digest): _time_of(item) for item in new})
        times = [self._times[item.path, item.digest] for item in items]
        years = [np.nan if time is None else (_EPOCH + timedelta(seconds=time)).year for time in times]
        return {"year": np.array(years, float)}

    @cached_property
    def _times(self) -> dict[tuple[str, str | None], float | None]:
        """By path and content. The review refits often, and would open every photo each time."""
        return {}

    def likeness(self) -> Likeness:
        from pipelines.media.images.likeness import PictureLikeness

        return PictureLikeness()


def _time_of(item: Item) -> float | None:
    """A date that the user has corrected in Google Photos is in Takeout's file, and not in the photo."""
    if item.path and (path := find_takeout(Path(item.path))):
        with suppress(UnreadableItem):
            return read_takeout(path).time or time_taken(Path(item.path))
    return time_taken(Path(item.path))


def decode_image(item: Item) -> Decoded:
    picture = read_image(Path(item.path))
    return Decoded(picture, encode_thumbnail(picture), encode_for_review(picture))
