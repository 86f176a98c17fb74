"""Searching a gallery: exactly while it is small, and through hash tables when it is large."""

import math
import sys
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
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


class PointIndex:
    """Finds the nearest of some points. Any hash tables are built for the first search, and then kept."""

    def __init__(self, points: np.ndarray) -> None:
        self._points = points
        self._efforts: dict[int, int | None] = {}  # by k: how many candidates to compare, or None for all
        self._lock = threading.Lock()

    def nearest(self, queries: np.ndarray, k: int) -> Neighbors:
        k = min(k, len(self._points))
        if len(self._points) >= LARGE_GALLERY:
            with self._lock:
                if k not in self._efforts:
                    self._efforts[k] = self._find_effort(queries, k)
                if self._efforts[k]:
                    self._tables.n_candidates = self._efforts[k]
                    return Neighbors(*self._tables.query(queries, k))
        return _exactly(self._points, queries, k)

    @cached_property
    def _tables(self) -> "mlcore.NeighborIndex":
        return mlcore.NeighborIndex(kind="lsh").build(self._points)

    def _find_effort(self, queries: np.ndarray, k: int) -> int | None:
        """Check some queries exactly. Where they are too few to judge later ones by, entries stand in for the rest."""
        points, tables = self._points, self._tables
        checked = queries[:: math.ceil(len(queries) / _QUERIES_CHECKED)]
        if len(queries) < _QUERIES_CHECKED:
            checked = np.vstack([checked, points[:: len(points) // _QUERIES_CHECKED]])
        farthest = _exactly(points, checked, k).distances[:, -1:]
        effort = max(4 * k, len(points) // 320)
        while effort <= _LARGEST_SHARE * len(points):
            tables.n_candidates = effort
            recall = np.mean(tables.query(checked, k)[0] <= farthest * (1 + 1e-4))
            if recall >= WANTED_RECALL:
                print(
                    f"The gallery holds {len(points):,} items, so an approximate index searches it: it compares "
                    f"{tables.searched_share_:.1%} of them, and finds {recall:.0%} of the true neighbours.",
                    file=sys.stderr,
                )
                return effort
            effort *= 2
        return None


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
