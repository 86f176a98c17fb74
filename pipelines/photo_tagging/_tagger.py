"""A gallery of tagged photos under one distance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from pipelines.photo_tagging._vote import Suggestions, best_tags, suggest_tags
from pipelines.study.reduction import Reduction


@dataclass
class Tagger:
    method: str
    reduction: Reduction
    metric: Any  # None for an unlearned distance
    gallery: np.ndarray  # embedded
    tags: sparse.csr_array  # photos × vocabulary

    def embed(self, reduced: np.ndarray) -> np.ndarray:
        if self.metric is not None:
            return np.asarray(self.metric.transform(reduced), dtype=np.float32)
        return normalize(reduced) if self.method == "Cosine" else reduced

    def suggest(self, vectors: np.ndarray, top_k: int) -> Suggestions:
        if self.method != "Frequency":
            return suggest_tags(self.gallery, self.tags, self.embed(self.reduction.apply(vectors)), top_k)
        shares = self.tags.mean(axis=0)
        best, scores = best_tags(np.where(shares > 0, shares, -np.inf)[None], top_k)
        return Suggestions(
            best.repeat(len(vectors), 0), scores.repeat(len(vectors), 0), np.empty((len(vectors), 0), int)
        )


def tag_matrix(tag_lists: Sequence[Sequence[str]], vocabulary: Sequence[str]) -> sparse.csr_array:
    """A row for each photo, with 1 under each of its tags."""
    column = {tag: place for place, tag in enumerate(vocabulary)}
    columns = np.array([column[tag] for tags in tag_lists for tag in tags], dtype=np.int64)
    starts = np.cumsum([0, *map(len, tag_lists)])
    return sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(tag_lists), len(vocabulary)))
