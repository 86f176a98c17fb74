"""The saved tagging model."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

import mlcore
from pipelines.datasets.dataset import Dataset, Item
from pipelines.io.records import pack, read_record
from pipelines.io.sources import Sources
from pipelines.media.extraction import Features, Recipe
from pipelines.media.given import GIVEN
from pipelines.media.images.photos import PhotoReader, list_photos
from pipelines.media.images.tags import unify_spellings
from pipelines.photo_tagging._tagger import Tagger, tag_matrix
from pipelines.study.answers import Answer
from pipelines.study.model import Model, metric_bytes
from pipelines.study.reduction import Reduction


class TaggingModel(Model):
    """Suggests tags for photos. `tags` lists the ones it knows."""

    application = "photo_tagging"
    _label_flags = ("label_column", "tag_separator")

    def __init__(self, features: Recipe, tagger: Tagger, tags: list[str], photo_keys: list[str]) -> None:
        super().__init__(tagger.method, features, len(tagger.reduction.mean))
        self.tags, self._tagger, self._photo_keys = tags, tagger, photo_keys

    @classmethod
    def _restore(cls, manifest: dict[str, Any], parts: dict[str, Path]) -> Self:
        data, arrays = read_record(parts["gallery"])
        tagger = Tagger(
            manifest["method"],
            Reduction(arrays["mean"], arrays["projection"]),
            mlcore.load(parts["metric"]) if "metric" in parts else None,
            arrays["points"],
            tag_matrix(data["photo_tags"], data["tags"]),
        )
        return cls(manifest["features"], tagger, data["tags"], data["photo_keys"])

    def _parts(self) -> dict[str, bytes]:
        tagger = self._tagger
        photo_tags = [[self.tags[column] for column in columns] for columns in tagger.tags.tolil().rows]
        gallery = pack(
            {"tags": self.tags, "photo_tags": photo_tags, "photo_keys": self._photo_keys},
            {
                "mean": tagger.reduction.mean,
                "projection": tagger.reduction.projection,
                "points": tagger.gallery,
            },
        )
        return {"gallery": gallery} | ({} if tagger.metric is None else {"metric": metric_bytes(tagger.metric)})

    def _find_items(self, place: Path, reading: Mapping[str, str]) -> Dataset:
        return list_photos(place, Sources())

    def _read_labelled(self, data: Path, reading: Mapping[str, str]) -> Dataset:
        column, separator = (reading.get(flag, "") for flag in self._label_flags)
        return PhotoReader(Sources(), column, separator=separator, needs_files=self.features != GIVEN).read(data)

    def _rank(self, items: Sequence[Item], features: Features, top_k: int) -> Iterator[list[Answer]]:
        suggestions = self._tagger.suggest(features.vectors, top_k)
        for tags, scores in zip(suggestions.tags.tolist(), suggestions.scores.tolist(), strict=True):
            yield [Answer(self.tags[tag], score) for tag, score in zip(tags, scores, strict=True) if tag >= 0]

    def _enrol(self, items: Sequence[Item], features: Features) -> None:
        tagger, keys = self._tagger, [item.digest or item.id for item in items]
        tag_lists = unify_spellings([item.label for item in items], established=self.tags)
        vocabulary = list(dict.fromkeys([*self.tags, *(tag for tags in tag_lists for tag in tags)]))
        kept = np.flatnonzero(~np.isin(self._photo_keys, keys))
        earlier = tagger.tags[kept]
        earlier.resize(len(kept), len(vocabulary))
        tagger.gallery = np.vstack([tagger.gallery[kept], tagger.embed(tagger.reduction.apply(features.vectors))])
        tagger.tags = sparse.vstack([earlier, tag_matrix(tag_lists, vocabulary)], format="csr")
        self.tags, self._photo_keys = vocabulary, [*(self._photo_keys[row] for row in kept), *keys]
