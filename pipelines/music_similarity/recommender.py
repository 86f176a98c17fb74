"""The tracks that sound most like a track."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features
from pipelines.datasets.spelling import label_key
from pipelines.encoders.encoder import Encoder
from pipelines.model.answers import Answer
from pipelines.model.gallery import Gallery, text_array
from pipelines.model.predictor import first_of_each
from pipelines.problems.classification.classifiers import VotingClassifier, fit_vote
from pipelines.problems.classification.grouped import GroupedLabels
from pipelines.training.candidates import Candidate

_COPY = 0.2  # of the usual distance; nearer than this is the same recording in another file


@toolkit.storable("Recommender")
@dataclass(frozen=True, eq=False, kw_only=True)
class Recommender(VotingClassifier):
    """Answers with tracks, each by its nearest file, and never with the query's own. Its vote serves evaluation."""

    default_top_k = 5
    columns = ("label", "path", "artist", "title")
    answers_with_labels = False

    def entries(self, items: Sequence[Item]) -> Gallery:
        return with_tracks(super().entries(items), items)

    def rank(self, queries: Dataset, features: Features, top_k: int) -> Iterator[list[Answer]]:
        gallery = self.gallery
        per_artist = queries.extras.get("per_artist")
        assert gallery.paths is not None
        if per_artist and "artists" not in gallery.extras:
            raise InputError("--per-artist needs the tracks' artists, which this model lacks. Run the pipeline again.")
        tracks, unknown = gallery.extras["tracks"].astype(str), np.full(len(gallery), "", object)
        artists, titles = (gallery.extras.get(name, unknown) for name in ("artists", "titles"))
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
            if per_artist:
                entries = entries[_is_within_cap([item.content.get("artist", ""), *artists[entries]], per_artist)[1:]]
            yield [
                Answer(
                    gallery.ids[entry],
                    scores[entry],
                    (gallery.class_name(gallery.labels[entry]), gallery.paths[entry], artists[entry], titles[entry]),
                )
                for entry in entries[:top_k]
            ]


def _is_within_cap(artists: Sequence[str], most: int) -> np.ndarray:
    """Mark the tracks, in order, that stay within their artist's cap. Those of unknown artists all do."""
    counts: Counter[str] = Counter()
    is_kept = []
    for artist in map(label_key, artists):
        counts[artist] += 1
        is_kept.append(not artist or counts[artist] <= most)
    return np.array(is_kept)


def track_of(item: Item) -> str:
    return item.content["key"]


def with_tracks(entries: Gallery, items: Sequence[Item]) -> Gallery:
    names = {"tracks": "key", "artists": "artist", "titles": "title"}
    extras = {extra: text_array([item.content.get(name, "") for item in items]) for extra, name in names.items()}
    return replace(entries, paths=text_array([item.path for item in items]), extras=extras)


def fit_recommender(candidate: Candidate, train: Subset, encoder: Encoder) -> Recommender:
    vote = fit_vote(candidate, train, encoder, _supervision)
    return Recommender(space=vote.space, gallery=with_tracks(vote.gallery, train.items), n_voters=vote.n_voters)


def track_numbers(everything: Subset) -> np.ndarray:
    return np.unique([track_of(item) for item in everything.items], return_inverse=True)[1]


def _supervision(train: Subset, X: np.ndarray) -> GroupedLabels:
    return GroupedLabels(X, train.codes, train.examples.everything.shared(track_numbers)[train.rows])
