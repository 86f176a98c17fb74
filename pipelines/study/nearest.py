"""Searching a gallery: exactly while it is small, and through hash tables when it is large."""

import sys
from collections.abc import Iterator, Sequence

import numpy as np

from mlcore import NeighborIndex
from mlcore.search import nearest_neighbors
from pipelines.study.answers import Answer
from pipelines.study.retrieval import best_answers
from pipelines.study.space import Space

LARGE_GALLERY = 50_000
SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)  # of the gallery, for the curves of hashing
_WANTED_RECALL = 0.95
_QUERIES_CHECKED = 64
_LARGEST_SHARE = 0.1  # past this, matrix products over the whole gallery are faster


def nearest(gallery: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return distances and rows, nearest first. The effort of hashing is set by checking some queries exactly."""
    k = min(k, len(gallery))
    if len(gallery) < LARGE_GALLERY:
        return nearest_neighbors(gallery, queries, k=k)
    index, checked = NeighborIndex(kind="lsh").build(gallery), queries[:: -(-len(queries) // _QUERIES_CHECKED)]
    farthest, index.n_candidates = nearest_neighbors(gallery, checked, k=k)[0][:, -1:], max(4 * k, len(gallery) // 320)
    while index.n_candidates <= _LARGEST_SHARE * len(gallery):
        if (recall := np.mean(index.query(checked, k)[0] <= farthest * (1 + 1e-4))) >= _WANTED_RECALL:
            print(
                f"The gallery holds {len(gallery):,} items, so an approximate index searches it: it compares "
                f"{index.searched_share_:.1%} of them, and finds {recall:.0%} of the true neighbours.",
                file=sys.stderr,
            )
            return index.query(queries, k)
        index.n_candidates *= 2
    return nearest_neighbors(gallery, queries, k=k)


def nearest_answers(
    space: Space, gallery: np.ndarray, queries: np.ndarray, ids: Sequence[str], labels: Sequence[str], top_k: int
) -> Iterator[list[Answer]]:
    """Each embedded query's best gallery items, with their labels."""
    if not space.embeds:
        return best_answers(lambda some: space.scores(queries[some], gallery), len(queries), ids, labels, top_k)
    distances, found = nearest(gallery, queries, top_k)
    scores = 1 - distances**2 / 2 if space.cosine else 0 - distances
    return (
        [Answer(ids[row], float(score), (labels[row],)) for row, score in zip(*own, strict=True)]
        for own in zip(found, scores, strict=True)
    )


def hashed_neighbors(
    gallery: np.ndarray, queries: np.ndarray, k: int, shares: Sequence[float], seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """For each share of the gallery that may be searched, yield distances, rows and the share that was."""
    index, k = NeighborIndex(kind="lsh", random_state=seed).build(gallery), min(k, len(gallery))
    for share in shares:
        index.n_candidates = max(round(share * len(gallery)), 1)
        distances, found = nearest_neighbors(gallery, queries, k=k) if share == 1 else index.query(queries, k)
        yield distances, found, 1.0 if share == 1 else index.searched_share_


def large_gallery_notes(n_items: int) -> list[str]:
    """What a report says of `nearest`."""
    note = (
        f"A gallery of {LARGE_GALLERY:,} items or more is searched through an approximate index, by hashing, wherever "
        f"that finds {_WANTED_RECALL:.0%} of the true neighbours among a tenth of the items."
    )
    return [note] * (n_items >= LARGE_GALLERY)
