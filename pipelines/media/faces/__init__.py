"""Faces: crops or ordinary photos, in a folder a person or in listed pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pipelines._progress import Track
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Recipe
from pipelines.datasets.labels import drop_unlabelled
from pipelines.io.sources import Sources
from pipelines.media.copies import Likeness
from pipelines.media.extraction import Extractor, FeatureStore
from pipelines.media.faces.reading import FaceReader, list_faces
from pipelines.media.faces.recipes import choose_face_recipe
from pipelines.media.images.decoding import quiet_decoders
from pipelines.media.images.photos import list_photos
from pipelines.media.medium import FileMedium, Reading
from pipelines.media.transformers import Projection, Transformer, UnitLength, few_principal_directions
from pipelines.options import parsers
from pipelines.options.flags import flag
from pipelines.options.settings import Settings
from pipelines.options.setup import Setup

_CROPS_MEASURED = 40
_FEWEST_DIRECTIONS = 250
_FACES_A_DIMENSION = 3
_SHRINKAGE = 0.5


@dataclass(frozen=True, kw_only=True)
class Faces(FileMedium):
    items = "faces"
    pictured = True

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

    def read(self, settings: Settings, sources: Sources) -> Dataset:
        dataset = FaceReader(*settings.columns).read(settings.data_path, sources)
        if not settings.embeddings:
            from pipelines.media.faces.cascades import usual_framing

            path_of = {item.digest: Path(item.path) for item in dataset.items if item.digest}
            some_files = [path_of[digest] for digest in sorted(path_of)[:_CROPS_MEASURED]]
            with quiet_decoders():
                dataset.recipe = {"framing": usual_framing(some_files, self.faces)}
        return dataset

    def read_queries(self, path: Path, reading: Reading) -> Dataset:
        pairs = list_faces(path, reading.sources)
        return pairs or replace(list_photos(path, reading.sources), recipe={"every_face": True})

    def read_additions(self, path: Path, reading: Reading) -> Dataset:
        items = FaceReader(*reading.columns).people(path, reading.sources)
        if not any(item.label for item in items):  # one person's own folder
            for item in items:
                item.id = f"{path.name}/{item.id}"
                item.label = path.name
        return drop_unlabelled(Dataset(items))

    def recipe(self, settings: Settings) -> Recipe:
        return choose_face_recipe(settings.features, settings.backbone, self.pixels) | {"faces": self.faces}

    def extract(self, dataset: Dataset, recipe: Recipe, cache: Path, track: Track) -> Features:
        return super().extract(dataset, recipe | dataset.recipe, cache, track)

    def extractor(self, recipe: Recipe) -> Extractor:
        from pipelines.media.faces.extractor import FaceExtractor

        return FaceExtractor(recipe)

    def likeness(self) -> Likeness:
        from pipelines.media.images.likeness import PictureLikeness

        return PictureLikeness()

    def compared_previews(self, store: FeatureStore, items: Sequence[Item], track: Track) -> FeatureStore:
        """Whole pictures, since the detector cuts a face a little differently from each copy of a photo."""
        from pipelines.media.images.likeness import THUMBNAILS, ThumbnailExtractor

        thumbnails = FeatureStore(store.cache, THUMBNAILS, ThumbnailExtractor)
        thumbnails.fill(items, track)
        return thumbnails

    def fit_preprocessor(self, train: Subset, setup: Setup) -> list[Transformer]:
        if "network" in train.examples.recipe or "aligner" in train.examples.recipe:
            return _steps_after_network(train, setup)
        count = setup.n_directions or _FEWEST_DIRECTIONS
        principal, spreads = train.shared(few_principal_directions, max(count, _FEWEST_DIRECTIONS))
        if not setup.whiten:
            return [principal.leading(count)]
        # Whitening magnifies the faintest directions, which few faces leave as noise.
        count = min(count, max(len(train) // _FACES_A_DIMENSION, 2))
        return [Projection(principal.mean, (principal.matrix / spreads)[:, :count].astype(np.float32)), UnitLength()]


def _steps_after_network(train: Subset, setup: Setup) -> list[Transformer]:
    """A face network's distance is good as it is, and needs the directions that a few people do not vary in too."""
    from sklearn.covariance import shrunk_covariance

    if not setup.whiten:
        return [] if "network" in train.examples.recipe else [UnitLength()]  # ONNX face models compare by cosine
    variances, directions = np.linalg.eigh(shrunk_covariance(np.cov(train.vectors.T), _SHRINKAGE))
    return [Projection(train.vectors.mean(axis=0), (directions / np.sqrt(variances)).astype(np.float32)), UnitLength()]
