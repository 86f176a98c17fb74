"""The tracks that sound most like a track."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.features import Features
from pipelines.datasets.spelling import label_key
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
    columns = ("label", "path", "artist", "title")
    answers_with_labels = False

    def entries(self, items: Sequence[Item]) -> Gallery:
        return with_tracks(super().entries(items), items)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        gallery = self.gallery
        assert gallery.tracks is not None and gallery.paths is not None
        if queries.per_artist and gallery.artists is None:
            raise InputError("--per-artist needs the tracks' artists, which this model lacks. Run the pipeline again.")
        tracks, unknown = gallery.tracks.astype(str), np.full(len(gallery), "", object)
        artists, titles = (unknown if column is None else column for column in (gallery.artists, gallery.titles))
        for item, point in zip(queries.items, self.space.embed(features.vectors), strict=True):
            copies = gallery.digests == (item.digest or item.id)
            for entry in np.flatnonzero(copies)[:1]:  # a lone file lacks what its folder or a list told of it
                item.content = {"artist": artists[entry], "title": titles[entry]} | item.content
            if item.digest:
                distances = np.linalg.norm(gallery.points - point, axis=1)
                copies |= distances < _COPY * np.median(distances)
            scores = self.space.compare(point[None], gallery.points)[0]
            order = np.argsort(-scores, kind="stable")
            others = order[~np.isin(tracks[order], [track_of(item), *tracks[copies]])]
            entries = first_of_each(others, tracks)
            if queries.per_artist:
                entries = entries[
                    _is_within_cap([item.content.get("artist", ""), *artists[entries]], queries.per_artist)[1:]
                ]
            yield [
                Answer(
                    gallery.ids[entry],
                    scores[entry],
                    (gallery.class_name(gallery.labels[entry]), gallery.paths[entry], artists[entry], titles[entry]),
                )
                for entry in entries[:top_k]
            ]


def _is_within_cap(artists: Sequence[str], most: int) -> np.ndarray:
    """For tracks in order. Those of unknown artists are not counted."""
    counts: Counter[str] = Counter()
    is_kept = []
    for artist in map(label_key, artists):
        counts[artist] += 1
        is_kept.append(not artist or counts[artist] <= most)
    return np.array(is_kept)


def track_of(item: Item) -> str:
    return item.content["key"]


def with_tracks(entries: Gallery, items: Sequence[Item]) -> Gallery:
    return replace(
        entries,
        tracks=text_array([track_of(item) for item in items]),
        paths=text_array([item.path for item in items]),
        artists=text_array([item.content.get("artist", "") for item in items]),
        titles=text_array([item.content.get("title", "") for item in items]),
    )
