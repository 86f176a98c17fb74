"""Searching a gallery: exactly while it is small, and through hash tables when it is large."""

import math
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

import mlcore

LARGE_GALLERY = 50_000
WANTED_RECALL = 0.95
_QUERIES_CHECKED = 64
_LARGEST_SHARE = 0.1  # past this, matrix products over the whole gallery are faster


class Neighbors(NamedTuple):
    """(queries, k) each, nearest first."""

    distances: np.ndarray
    entries: np.ndarray


def nearest(gallery: np.ndarray, queries: np.ndarray, k: int) -> Neighbors:
    """The effort of hashing is set by checking some queries exactly."""
    k = min(k, len(gallery))
    if len(gallery) < LARGE_GALLERY:
        return _exactly(gallery, queries, k)
    checked = queries[:: math.ceil(len(queries) / _QUERIES_CHECKED)]
    farthest = _exactly(gallery, checked, k).distances[:, -1:]
    index = mlcore.NeighborIndex(kind="lsh").build(gallery)
    index.n_candidates = max(4 * k, len(gallery) // 320)
    while index.n_candidates <= _LARGEST_SHARE * len(gallery):
        recall = np.mean(index.query(checked, k)[0] <= farthest * (1 + 1e-4))
        if recall >= WANTED_RECALL:
            print(
                f"The gallery holds {len(gallery):,} items, so an approximate index searches it: it compares "
                f"{index.searched_share_:.1%} of them, and finds {recall:.0%} of the true neighbours.",
                file=sys.stderr,
            )
            return Neighbors(*index.query(queries, k))
        index.n_candidates *= 2
    return _exactly(gallery, queries, k)


def hashed_neighbors(
    gallery: np.ndarray, queries: np.ndarray, k: int, shares: Sequence[float], seed: int
) -> Iterator[tuple[Neighbors, float]]:
    """For each share of the gallery that may be searched, yield the neighbours found and the share that was."""
    index = mlcore.NeighborIndex(kind="lsh", random_state=seed).build(gallery)
    k = min(k, len(gallery))
    for share in shares:
        if share == 1:
            yield _exactly(gallery, queries, k), 1.0
        else:
            index.n_candidates = max(round(share * len(gallery)), 1)
            yield Neighbors(*index.query(queries, k)), index.searched_share_


def _exactly(gallery: np.ndarray, queries: np.ndarray, k: int) -> Neighbors:
    return Neighbors(*mlcore.search.nearest_neighbors(gallery, queries, k=k))
