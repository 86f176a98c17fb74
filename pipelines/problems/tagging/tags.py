"""The photos' tags, true or corrupted on purpose, and the chunklets that a metric learns from."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
import scipy

import mlcore
from mlcore import toolkit
from pipelines.datasets.counts import tag_matrix
from pipelines.datasets.examples import Examples, Subset
from pipelines.labels.everyday_words import EVERYDAY_WORDS
from pipelines.labels.tag_names import distinct, tag_key

_CHUNKLETS_SHOWN = 9
_PHOTOS_SHOWN = 4


class Chunklet(TypedDict):
    size: float
    tags: list[str]
    rows: list[int]


@dataclass(frozen=True)
class TagTable:
    lists: list[list[str]]  # by photo
    vocabulary: list[str]  # only a numbering, which holds the tags of test photos too
    matrix: scipy.sparse.csr_array

    def chunklets(self, rows: np.ndarray, seed: int) -> mlcore.Chunklets:
        return mlcore.Chunklets.from_tags([self.lists[row] for row in rows], random_state=seed)


@dataclass
class TagChunklets:
    """pRCA and the adapter take the chunklets as uncertain. The others take each photo's likeliest as its class."""

    X: np.ndarray
    chunklets: mlcore.Chunklets

    def fit(self, estimator: toolkit.MetricLearner) -> toolkit.MetricLearner:
        if isinstance(estimator, mlcore.PRCA | mlcore.EmbeddingAdapter):
            return estimator.fit(self.X, constraints=self.chunklets)
        assigned = self.chunklets.assigned
        return estimator.fit(self.X[assigned], self.chunklets.probabilities[assigned].argmax(axis=1))


def tags_of(examples: Examples, noise: float = 0.0) -> TagTable:
    return examples.everything.shared(_gather_tags, noise)


def _gather_tags(everything: Subset, noise: float) -> TagTable:
    lists = [item.label for item in everything.items]
    vocabulary = sorted({tag for tags in lists for tag in tags}, key=tag_key)
    if everything.examples.words:
        vocabulary = distinct([*vocabulary, *(everything.examples.dataset.vocabulary or EVERYDAY_WORDS)])
    lists = corrupt_tags(lists, noise, everything.examples.seed)
    return TagTable(lists, vocabulary, tag_matrix(lists, vocabulary))


def corrupt_tags(tag_lists: list[list[str]], share: float, seed: int) -> list[list[str]]:
    """Replace `share` of all tags by ones that the photo lacks, drawn as often as people use them."""
    random = np.random.default_rng(seed)
    uses = Counter(tag for tags in tag_lists for tag in tags)
    names, counts = list(uses), np.array(list(uses.values()), dtype=float)
    index_of = {name: index for index, name in enumerate(names)}
    slots = [(photo, position) for photo, tags in enumerate(tag_lists) for position in range(len(tags))]
    corrupted = [list(tags) for tags in tag_lists]
    for drawn in random.permutation(len(slots))[: round(share * len(slots))]:
        photo, position = slots[drawn]
        odds = counts.copy()
        odds[[index_of[tag] for tag in (*tag_lists[photo], *corrupted[photo])]] = 0
        if odds.any():
            corrupted[photo][position] = names[random.choice(len(names), p=odds / odds.sum())]
    return corrupted


def largest_chunklets(chunklets: mlcore.Chunklets) -> list[Chunklet]:
    """Return the largest chunklets, each with its top tags and its surest photos."""
    probabilities, top_tags = chunklets.probabilities, chunklets.top_tags or []
    sizes = probabilities.sum(axis=0)
    largest: list[Chunklet] = []
    for chunklet in np.argsort(-sizes, kind="stable")[:_CHUNKLETS_SHOWN]:
        surest = np.argsort(-probabilities[:, chunklet], kind="stable")[:_PHOTOS_SHOWN]
        members = surest[probabilities[surest, chunklet] > 0]
        largest.append({"size": float(sizes[chunklet]), "tags": list(top_tags[chunklet]), "rows": members.tolist()})
    return largest
