"""The tracks that sound most like a track."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlcore import toolkit
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.features import Features
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery, text_array
from pipelines.model.predictors.classifier import Classifier
from pipelines.model.predictors.predictor import first_of_each

_COPY = 0.2  # of the usual distance; nearer than this is the same recording in another file


@toolkit.storable("Recommender")
@dataclass(frozen=True, eq=False, kw_only=True)
class Recommender(Classifier):
    """Answers with tracks, each by its nearest file, and never with the query's own. Its vote serves evaluation."""

    default_top_k = 5
    columns = ("label", "path")
    answers_with_labels = False

    def entries(self, items: Sequence[Item]) -> Gallery:
        return with_tracks(super().entries(items), items)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        gallery = self.gallery
        assert gallery.tracks is not None and gallery.paths is not None
        tracks = gallery.tracks.astype(str)
        for item, point in zip(queries.items, self.space.embed(features.vectors), strict=True):
            copies = gallery.digests == (item.digest or item.id)
            if item.digest:
                distances = np.linalg.norm(gallery.points - point, axis=1)
                copies |= distances < _COPY * np.median(distances)
            scores = self.space.compare(point[None], gallery.points)[0]
            order = np.argsort(-scores, kind="stable")
            others = order[~np.isin(tracks[order], [track_of(item), *tracks[copies]])]
            yield [
                Answer(
                    gallery.ids[entry], scores[entry], (gallery.class_name(gallery.labels[entry]), gallery.paths[entry])
                )
                for entry in first_of_each(others, tracks)[:top_k]
            ]


def track_of(item: Item) -> str:
    return item.content["key"]


def with_tracks(entries: Gallery, items: Sequence[Item]) -> Gallery:
    tracks, paths = [track_of(item) for item in items], [item.path for item in items]
    return replace(entries, tracks=text_array(tracks), paths=text_array(paths))
