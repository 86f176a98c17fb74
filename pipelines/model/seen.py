"""Recognising the items that a model was trained on, which say nothing of how good it is."""

import hashlib
from collections.abc import Iterable

import numpy as np

from mlcore import toolkit
from pipelines.datasets.dataset import GALLERY, Dataset, Item
from pipelines.datasets.features import Features
from pipelines.model.predictor import Predictor

_SAME_POINT = 1e-5  # of the points' spread


def fingerprints(dataset: Dataset, features: Features) -> np.ndarray:
    """Hashes of the items' content and of their features. All of the dataset's items have features.

    Where equal features are natural, as in crash traces, an item with an id is known by the two together.
    """
    marks: list[str] = []
    for item, hashed in zip(dataset.items, _feature_hashes(features), strict=True):
        if dataset.schema.judged and item.split == GALLERY:
            continue  # a document is searched, and may yet come as a query
        needs_id = dataset.natural_repeats and not item.numbered
        marks += [f"{hashed} {item.id}"] if needs_id else _marks(item, hashed)
    return np.unique(_hashed(marks))


def were_seen(seen: np.ndarray, items: list[Item], features: Features) -> np.ndarray:
    """Return for each item whether it has one of those fingerprints."""
    known = set(seen.tolist())
    return np.array(
        [
            not known.isdisjoint(_hashed([f"{hashed} {item.id}", *_marks(item, hashed)]).tolist())
            for item, hashed in zip(items, _feature_hashes(features), strict=True)
        ]
    )


def are_in_gallery(predictor: Predictor, items: list[Item], features: Features) -> np.ndarray:
    """Stand in for `were_seen` with a model of format 1, which has no fingerprints."""
    gallery = predictor.gallery
    digests, ids = set(gallery.digests), set(gallery.ids)
    found = np.array([item.digest in digests for item in items])
    if not predictor.space.embeds or gallery.points.shape[1] < 2:
        return found | [item.id in ids for item in items]
    vectors = features.vectors
    points = predictor.placed(gallery.take(np.zeros(vectors.shape[0], int)), vectors).points
    closest = gallery.points[gallery.index.nearest(points, 1).entries[:, 0]]
    is_same = np.linalg.norm(points - closest, axis=1) <= _SAME_POINT * np.sqrt(gallery.points.var(axis=0).sum())
    found[features.owners[is_same]] = True
    return found


def _marks(item: Item, hashed: int) -> list[str]:
    file_digest = (item.digest or "").partition(" ")[0]  # that of a recording's stretch ends in its times
    return [str(hashed), file_digest] if file_digest else [str(hashed)]


def _feature_hashes(features: Features) -> list[int]:
    """Hash each item's first vector."""
    vectors = features.vectors[np.unique(features.owners, return_index=True)[1]]
    if isinstance(vectors, np.ndarray):
        vectors = np.where(np.isnan(vectors), np.inf, vectors)  # NaN has many bit patterns
    return toolkit.row_hashes(vectors).tolist()


def _hashed(marks: Iterable[str]) -> np.ndarray:
    digests = (hashlib.blake2b(mark.encode(errors="replace"), digest_size=8).digest() for mark in marks)
    return np.frombuffer(b"".join(digests), "<i8")
