"""Faces: crops, or ordinary photos in which they are found."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pipelines._errors import InputError
from pipelines._progress import Track
from pipelines.datasets.catalogue import Catalogue
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.features import Features, Recipe
from pipelines.datasets.files import catalogue_of_folders, find_file_list
from pipelines.datasets.reading import Reading
from pipelines.datasets.spelling import clean_label
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.faces.finding import find_faces
from pipelines.encoders.faces.recipes import choose_face_recipe
from pipelines.encoders.images.tuned import WithTuned, beside_tuned, frozen_recipe
from pipelines.io.images import IMAGE_SUFFIXES, encode_thumbnail, quiet_decoders
from pipelines.media.copies import Likeness
from pipelines.media.faces.pairs import list_faces
from pipelines.media.faces.strips import strip_of
from pipelines.media.images import Images
from pipelines.media.images.listing import IMAGE_COLUMNS, list_photos, open_images
from pipelines.media.pictures import Pictures
from pipelines.media.store import Decoded, FeatureStore
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings

_CROPS_MEASURED = 40


@dataclass(frozen=True, kw_only=True)
class Faces(Pictures):
    items = "faces"

    faces: str = flag(
        "crops takes each picture as it is, and photos finds the face in it; auto goes by the size.",
        parsers.choice("auto", "crops", "photos"),
        default="auto",
    )
    pixels: str = flag(
        "What an ONNX or general backbone expects: signed (-1 to 1), unit (0 to 1) or bytes. auto is signed for ONNX.",
        parsers.choice("auto", "signed", "unit", "bytes"),
        default="auto",
    )

    def open(self, path: Path, reading: Reading) -> Catalogue:
        """A labelled face goes by the folder that it lies in. Of a photo to answer for, every face counts."""
        if not reading.labelled:
            pairs = list_faces(path, reading.sources)
            return Catalogue(path, pairs or replace(list_photos(path, reading.sources), recipe={"every_face": True}))
        if reading.trained and not path.is_dir() and find_file_list(path, IMAGE_COLUMNS, reading):
            return open_images(path, reading)
        images = reading.sources.files_in(path, IMAGE_SUFFIXES) if path.is_dir() else []
        if not images:
            raise InputError(f"{path} has no images. Give a folder for each person, with their photos in it.")
        catalogue = catalogue_of_folders(images, path, reading)
        catalogue.folders = {name: clean_label(name.split("/")[-2]) for name in catalogue.folders if "/" in name}
        return catalogue

    def prepare_training(self, dataset: Dataset, data: Path, reading: Reading) -> None:
        from pipelines.encoders.faces.cascades import usual_framing

        if reading.needs_content:
            path_of = {item.digest: Path(item.path) for item in dataset.items if item.digest}
            some_files = [path_of[digest] for digest in sorted(path_of)[:_CROPS_MEASURED]]
            with quiet_decoders():
                dataset.recipe = {"framing": usual_framing(some_files, self.faces)}

    def recipe(self, settings: Settings) -> Recipe:
        return choose_face_recipe(settings.features, settings.backbone, self.pixels) | {"faces": self.faces}

    def encoder(self, recipe: Recipe) -> Encoder:
        from pipelines.encoders.faces.encoder import FaceEncoder

        return beside_tuned(FaceEncoder(frozen_recipe(recipe)), recipe)

    def decoder(self, recipe: Recipe, encoder: Any) -> Callable[[Item], Decoded]:
        encoder = encoder.frozen if isinstance(encoder, WithTuned) else encoder
        every, loading = recipe.get("every_face", False), threading.Lock()

        def decode(item: Item) -> Decoded:
            with loading:
                finder = encoder.finder
            faces = find_faces(Path(item.path), finder, recipe["faces"], every=every)
            preview = encode_thumbnail(faces[0].picture, side=96)
            if every:
                return Decoded(faces, preview, strip_of([face.picture for face in faces]))
            return Decoded(
                faces[0], preview, note=f"the most prominent of {len(faces)} faces was used" if faces[1:] else ""
            )

        return decode

    def extract(self, dataset: Dataset, recipe: Recipe, encoder: Encoder, cache: Path, track: Track) -> Features:
        return super().extract(dataset, recipe | dataset.recipe, encoder, cache, track)

    def likeness(self) -> Likeness:
        return Images().likeness()

    def compared_previews(self, store: FeatureStore, items: Sequence[Item], track: Track) -> FeatureStore:
        """Compare whole pictures, since the detector cuts a face a little differently from each copy of a photo."""
        from pipelines.media.images.likeness import store_thumbnails

        return store_thumbnails(items, store.cache, track)
