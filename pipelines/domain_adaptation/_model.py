"""The saved model of the target domain."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.labels import drop_unlabelled
from pipelines.datasets.listed import RecordFlags
from pipelines.domain_adaptation._adapter import Adapter
from pipelines.domain_adaptation._domains import read_image_folders
from pipelines.io.sources import Sources
from pipelines.media.extraction import Features
from pipelines.media.images.photos import list_photos
from pipelines.study.answers import Answer
from pipelines.study.stored import TableModel
from pipelines.study.voting import ranked_classes


class AdaptationModel(TableModel[Adapter]):
    """Labels items of the target domain. The score is the class's similarity. `add` takes labelled target items."""

    application = "domain_adaptation"
    _default_top_k = 1

    def _find_items(self, place: Path, reading: Mapping[str, str]) -> Dataset:
        return super()._find_items(place, reading) if self._about["labels"] else list_photos(place, Sources())

    def _read_labelled(self, data: Path, reading: Mapping[str, str]) -> Dataset:
        if self._about["labels"]:
            return super()._read_labelled(data, reading)
        return drop_unlabelled(read_image_folders(data, RecordFlags(), Sources()))

    def _rank(self, items: Sequence[Item], features: Features, top_k: int) -> Iterator[list[Answer]]:
        classes = self._about["classes"]
        for scores in self._predictor.class_scores(features.vectors, len(classes)):
            yield [Answer(classes[code], scores[code]) for code in ranked_classes(scores, top_k)]

    def _enrol(self, items: Sequence[Item], features: Features) -> None:
        own, kept = self._predictor, self._admit(items)
        own.target = np.vstack([own.target[kept], own.footing.apply(features.vectors)])
        own.target_codes = np.concatenate([own.target_codes[kept], self._class_codes(items)])
