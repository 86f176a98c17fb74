"""The saved gallery of images."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mlcore._storable import storable
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.labels import drop_unlabelled
from pipelines.datasets.listed import RecordFlags
from pipelines.io.sources import Sources
from pipelines.media.extraction import Features
from pipelines.media.images.classed import read_classed_images
from pipelines.media.images.photos import list_photos
from pipelines.study.answers import Answer
from pipelines.study.nearest import nearest_answers
from pipelines.study.reduction import Reduction
from pipelines.study.space import Space
from pipelines.study.stored import StoredModel


@storable("ImageGallery")
@dataclass
class ImageGallery:
    reduction: Reduction
    space: Space
    points: np.ndarray
    codes: np.ndarray

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        return self.space.embed(self.reduction.apply(vectors))


class ImageModel(StoredModel[ImageGallery]):
    """Finds the nearest images of its gallery, and gives their labels."""

    application = "image_retrieval"
    _default_top_k, _own_columns = 10, ("label",)

    def _find_items(self, place: Path, reading: Mapping[str, str]) -> Dataset:
        return list_photos(place, Sources())

    def _read_labelled(self, data: Path, reading: Mapping[str, str]) -> Dataset:
        return drop_unlabelled(read_classed_images(data, RecordFlags(reading.get("label_column", "")), Sources()))

    def _rank(self, items: Sequence[Item], features: Features, top_k: int) -> Iterator[list[Answer]]:
        own = self._predictor
        return nearest_answers(
            own.space, own.points, own.embed(features.vectors), self._about["ids"], self._labels(own.codes), top_k
        )

    def _enrol(self, items: Sequence[Item], features: Features) -> None:
        self._grow(items, self._predictor.embed(features.vectors))
