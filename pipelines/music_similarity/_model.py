"""The saved gallery of tracks."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from pipelines.datasets.dataset import Dataset, Item
from pipelines.io.sources import Sources
from pipelines.media.audio.reading import TrackReader
from pipelines.media.extraction import Features
from pipelines.study.answers import Answer
from pipelines.study.stored import StoredModel
from pipelines.study.voters import Voters

_COPY = 0.2  # of the usual distance; nearer than this is the same recording in another file


def track_entry(item: Item) -> list[str]:
    return [item.content["key"], item.digest or item.id, item.path]


class MusicModel(StoredModel[Voters]):
    """Finds the most similar tracks, each by its nearest file, and never the query's own."""

    application = "music_similarity"
    _own_columns = ("label", "path")

    def _find_items(self, place: Path, reading: Mapping[str, str]) -> Dataset:
        return Dataset(TrackReader(self._about["label"]).tracks(place, Sources()))

    def _read_labelled(self, data: Path, reading: Mapping[str, str]) -> Dataset:
        return Dataset(TrackReader(reading.get("label_column") or self._about["label"]).tracks(data, Sources()))

    def _rank(self, items: Sequence[Item], features: Features, top_k: int) -> Iterator[list[Answer]]:
        voters, labels = self._predictor, self._labels(self._predictor.codes)
        keys, digests, paths = map(np.array, zip(*self._about["tracks"], strict=True))
        for item, point in zip(items, voters.embed(features.vectors), strict=True):
            distances, scores = (
                np.linalg.norm(voters.points - point, axis=1),
                voters.space.scores(point[None], voters.points)[0],
            )
            copies = (digests == (item.digest or item.id)) | (
                distances < _COPY * np.median(distances) * bool(item.digest)
            )
            order = np.argsort(-scores, kind="stable")
            order = order[~np.isin(keys[order], [item.content["key"], *keys[copies]])]
            best = order[np.sort(np.unique(keys[order], return_index=True)[1])][:top_k]
            yield [Answer(self._about["ids"][row], scores[row], (labels[row], str(paths[row]))) for row in best]

    def _enrol(self, items: Sequence[Item], features: Features) -> None:
        kept = self._grow(items, self._predictor.embed(features.vectors))
        self._about["tracks"] = [*(self._about["tracks"][row] for row in kept), *map(track_entry, items)]
