"""From a photo's neighbours to ranked tags. Every distance, learned or not, gets this same vote."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from mlcore._parallel import map_blocks
from mlcore.search import highest_scores
from pipelines.study.nearest import nearest

N_NEIGHBORS = 80
_RIDGE = 0.3
_RARITY_POWER = 0.1
_RARITY_OFFSET = 5  # a tag on one or two photos is as likely a slip as a rare subject


class Suggestions(NamedTuple):
    """A row for each query, best first. Where the gallery knows too few tags, the rest are -1."""

    tags: np.ndarray
    scores: np.ndarray
    neighbors: np.ndarray


def suggest_tags(gallery: np.ndarray, tags: sparse.csr_array, queries: np.ndarray, top_k: int) -> Suggestions:
    """Estimate each tag's presence by kernel ridge regression on the query's nearest photos.

    Unlike a plain vote, this lets a burst of near-identical photos count about once. Nothing is fitted
    beforehand, so the gallery can grow. Rare tags get a slight lift, or they would never be suggested.
    """
    neighbors = nearest(gallery, queries, N_NEIGHBORS)[1]
    counts = tags.sum(axis=0)
    shares = counts / len(gallery)
    lift = (counts + _RARITY_OFFSET) ** -_RARITY_POWER
    lift /= np.average(lift, weights=counts) if counts.any() else 1

    def rank_block(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        near = neighbors[rows]
        weights = _ridge_weights(gallery[near] - queries[rows, None])
        starts = np.arange(len(near) + 1) * near.shape[1]
        votes = sparse.csr_array((weights.ravel(), near.ravel(), starts), shape=(len(near), len(gallery)))
        # What the neighbours leave unexplained falls back to how common each tag is.
        estimates = (votes @ tags).toarray() + np.outer(1 - weights.sum(axis=1), shares)
        return best_tags(np.where(counts > 0, estimates * lift, -np.inf), top_k)

    best, scores = map(np.concatenate, zip(*map_blocks(rank_block, len(queries), 16), strict=True))
    return Suggestions(best, scores, neighbors)


def best_tags(scores: np.ndarray, top_k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns of each row's highest finite scores, and those scores."""
    rows, columns = np.arange(len(scores)), np.arange(scores.shape[1])
    highest, order = highest_scores(lambda i, j: scores[np.ix_(i, j)], columns, rows, k=min(top_k, len(columns)))
    return order, highest


def _ridge_weights(offsets: np.ndarray) -> np.ndarray:
    """`offsets` is (queries, neighbours, dimensions). The bandwidth is their mean squared length."""
    products = offsets @ offsets.transpose(0, 2, 1)
    bandwidth = np.einsum("qkk->q", products) / offsets.shape[1]
    products /= np.where(bandwidth > 0, bandwidth, 1)[:, None, None]
    to_query = np.einsum("qkk->qk", products)
    kernel = np.exp(2 * products - to_query[:, :, None] - to_query[:, None, :])
    kernel += _RIDGE * np.eye(offsets.shape[1], dtype=kernel.dtype)
    return np.linalg.solve(kernel, np.exp(-to_query)[..., None])[..., 0].astype(np.float64)
