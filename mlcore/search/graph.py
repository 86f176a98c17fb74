"""faiss's hierarchical navigable small-world graph, held as plain arrays.

It is walked on points rounded to a byte a column, which is twice as fast, and its finds are then measured exactly.
"""

from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from mlcore._storable import storable
from mlcore.search.exact import best_of_candidates

_LINKS = 16
_EFFORT_TO_BUILD = 80


def faiss_module() -> ModuleType:
    try:
        import faiss
    except ImportError:
        raise ImportError(
            "kind='hnsw' needs faiss: install this package with its extra [faiss], or use kind='lsh'."
        ) from None
    return faiss


@storable("Graph")
@dataclass(frozen=True, eq=False)
class Graph:
    """faiss's own file format is not used: it trusts its input, where these arrays can be checked."""

    points: np.ndarray
    levels: np.ndarray
    neighbors: np.ndarray
    entry: int

    @classmethod
    def of(cls, points: np.ndarray) -> "Graph":
        return cls(points[:0], np.empty(0, np.int32), np.empty(0, np.int32), -1).plus(points)

    def plus(self, points: np.ndarray) -> "Graph":
        faiss = faiss_module()
        everything = np.vstack([self.points, points])
        index = self._rebuilt(everything)
        index.add(points)
        levels = faiss.vector_to_array(index.hnsw.levels)
        neighbors = faiss.vector_to_array(index.hnsw.neighbors)
        return Graph(everything, levels, neighbors, index.hnsw.entry_point)

    def search(self, queries: np.ndarray, k: int, n_candidates: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the distances and rows of the best k, and the mean number of rows compared with a query."""
        faiss = faiss_module()
        compared_before = faiss.cvar.hnsw_stats.ndis
        effort = faiss.SearchParametersHNSW(efSearch=n_candidates)
        _, candidates = self._index.search(queries, k + 4 + k // 4, params=effort)
        compared = faiss.cvar.hnsw_stats.ndis - compared_before
        distances, found = best_of_candidates(queries, self.points, candidates, k)
        return distances, found, np.full(len(queries), compared / len(queries))

    @cached_property
    def _index(self) -> Any:
        return self._rebuilt(self.points)

    def _rebuilt(self, spanned: np.ndarray) -> Any:
        faiss = faiss_module()
        index = faiss.IndexHNSWSQ(self.points.shape[1], faiss.ScalarQuantizer.QT_8bit, _LINKS)
        index.train(spanned)
        index.hnsw.efConstruction = _EFFORT_TO_BUILD
        if len(self.points):
            offsets = self._checked_offsets(faiss.vector_to_array(index.hnsw.cum_nneighbor_per_level))
            index.storage.add(self.points)
            index.ntotal = len(self.points)
            graph = index.hnsw
            faiss.copy_array_to_vector(self.levels.astype(np.int32), graph.levels)
            faiss.copy_array_to_vector(offsets.astype(np.uint64), graph.offsets)
            faiss.copy_array_to_vector(self.neighbors.astype(np.int32), graph.neighbors)
            graph.entry_point = int(self.entry)
            graph.max_level = int(self.levels[self.entry]) - 1
        return index

    def _checked_offsets(self, slots: np.ndarray) -> np.ndarray:
        """Return where each point's links start. `slots` is the number of links below each level."""
        damaged = ValueError("The stored graph is damaged. Build the index again.")
        count, levels, links = len(self.points), self.levels, self.neighbors
        if levels.shape != (count,) or not 0 <= self.entry < count:
            raise damaged
        if not 1 <= levels.min() <= levels.max() < len(slots):
            raise damaged
        offsets = np.concatenate([[0], np.cumsum(slots[levels], dtype=np.int64)])
        if links.shape != (offsets[-1],) or not -1 <= links.min() <= links.max() < count:
            raise damaged
        for level in range(1, levels.max()):  # every link must lead to a point that reaches the link's own level
            targets = links[offsets[:-1][levels > level, None] + np.arange(slots[level], slots[level + 1])]
            if not ((targets < 0) | (levels[targets] > level)).all():
                raise damaged
        return offsets
