"""Pairs and triplets drawn from class labels or from judgements.

A row's positives are the other rows of its class, and its negatives are the rows of other classes.
"""

import numpy as np

from mlcore.constraints.labels import Classes
from mlcore.constraints.pairs import Pairs
from mlcore.constraints.relevance import Relevance
from mlcore.constraints.triplets import Triplets
from mlcore.search import nearest_neighbors

_DRAWS_A_POSITIVE = 10


def nearest_positives(points: np.ndarray, codes: np.ndarray, k: int) -> np.ndarray:
    """Return each row's k nearest positives. Where there are too few, its own number fills in."""
    positives = np.arange(len(points)).repeat(k).reshape(-1, k)
    rounded = points.astype(np.float32, copy=False)
    for members in np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1]):
        count = min(k, len(members) - 1)
        if count > 0:
            positives[members, :count] = members[nearest_neighbors(rounded[members], k=count)[1]]
    return positives


def nearest_negatives(points: np.ndarray, codes: np.ndarray, k: int) -> np.ndarray:
    """Return each row's k nearest negatives. Where there are too few, its own number fills in."""
    rounded = points.astype(np.float32, copy=False)
    found = nearest_neighbors(rounded, rounded, k=min(k, len(points)), exclude=(codes, codes))[1]
    return np.where(found >= 0, found, np.arange(len(points))[:, None])


def _nearest_in_pools(points: np.ndarray, classes: Classes, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's k nearest positives and k nearest negatives within its pool."""
    positives = [pool.start + nearest_positives(points[pool], classes.codes[pool], k) for pool in classes.pools]
    negatives = [pool.start + nearest_negatives(points[pool], classes.codes[pool], k) for pool in classes.pools]
    return np.vstack(positives), np.vstack(negatives)


def random_positives(codes: np.ndarray, k: int, random: np.random.RandomState) -> np.ndarray:
    """Return k positives of each row, drawn with replacement. A row that is alone in its class gets itself."""
    order = np.argsort(codes, kind="stable")  # each class is one run of this order
    sizes = np.bincount(codes)
    size = sizes[codes, None]
    start = (np.cumsum(sizes) - sizes)[codes, None]
    steps = random.randint(1, np.maximum(size, 2), (len(codes), k))
    return order[start + (np.argsort(order)[:, None] - start + steps) % size]


def local_pairs(points: np.ndarray, classes: Classes, k: int) -> Pairs:
    """Pair each row, which comes first, with its k nearest positives and its k nearest negatives."""
    partners = np.hstack(_nearest_in_pools(points, classes, k))
    indices = np.column_stack([np.arange(len(points)).repeat(partners.shape[1]), partners.ravel()])
    return _labelled(indices, classes.codes)


def random_pairs(codes: np.ndarray, count: int, random: np.random.RandomState) -> Pairs:
    """Draw about `count` pairs, half of them within classes and half between."""
    order = np.argsort(codes, kind="stable")  # each class is one run of this order, and draws are positions in it
    sizes = np.bincount(codes)
    anchors = np.resize(random.permutation(len(codes)), count // 2)
    anchor_codes = codes[order[anchors]]
    size = sizes[anchor_codes]
    start = (np.cumsum(sizes) - sizes)[anchor_codes]
    positives = start + (anchors - start + random.randint(1, np.maximum(size, 2))) % size
    negatives = (start + size + random.randint(0, np.maximum(len(codes) - size, 1))) % len(codes)
    positions = np.column_stack([np.tile(anchors, 2), np.concatenate([positives, negatives])])
    return _labelled(order[positions], codes)


def local_triplets(points: np.ndarray, classes: Classes, k: int) -> Triplets:
    """Set each of a row's k nearest positives against each of its k nearest negatives."""
    positives, negatives = _nearest_in_pools(points, classes, k)
    anchors = np.arange(len(points))
    columns = np.broadcast_arrays(anchors[:, None, None], positives[:, :, None], negatives[:, None, :])
    indices = np.stack(columns, axis=-1).reshape(-1, 3)
    return Triplets(indices[(indices[:, :1] != indices[:, 1:]).all(axis=1)], n_samples=len(points))


def random_triplets(codes: np.ndarray, k: int, random: np.random.RandomState) -> Triplets:
    """Set each of k random positives of a row against a random negative."""
    anchors = np.arange(len(codes)).repeat(k)
    order = np.argsort(codes, kind="stable")
    sizes = np.bincount(codes)
    steps = random.randint(0, np.maximum(len(codes) - sizes[codes[anchors]], 1))
    negatives = order[(np.cumsum(sizes)[codes[anchors]] + steps) % len(codes)]
    positives = random_positives(codes, k, random).ravel()
    valid = (anchors != positives) & (codes[anchors] != codes[negatives])
    return Triplets(np.column_stack([anchors, positives, negatives])[valid], n_samples=len(codes))


def triplets_from_relevance(relevance: Relevance, random: np.random.RandomState) -> Triplets:
    """Set each relevant item against an irrelevant one of its query, or against any row if it has none."""
    relevant = relevance.grades > 0
    queries = relevance.queries[relevant]
    order = np.argsort(relevance.queries[~relevant], kind="stable")
    irrelevant_queries = relevance.queries[~relevant][order]
    irrelevant_items = relevance.items[~relevant][order]
    starts = np.searchsorted(irrelevant_queries, queries, "left")
    stops = np.searchsorted(irrelevant_queries, queries, "right")
    judged = stops > starts
    negatives = random.randint(relevance.n_samples, size=len(queries))
    negatives[judged] = irrelevant_items[random.randint(starts[judged], stops[judged])]
    return Triplets(np.column_stack([queries, relevance.items[relevant], negatives]), n_samples=relevance.n_samples)


def ranking_triplets(relevance: Relevance, random: np.random.RandomState) -> Triplets:
    """Several draws of `triplets_from_relevance`, without those whose negative is relevant or is the query."""
    n_samples, is_relevant = relevance.n_samples, relevance.grades > 0
    drawn = np.vstack([triplets_from_relevance(relevance, random).indices for _ in range(_DRAWS_A_POSITIVE)])
    queries, positives, negatives = drawn.T
    relevant_pairs = relevance.queries[is_relevant] * n_samples + relevance.items[is_relevant]
    is_sound = (
        (queries != positives) & (queries != negatives) & ~np.isin(queries * n_samples + negatives, relevant_pairs)
    )
    if not is_sound.any():
        raise ValueError("The judgements give no triplet: they need a relevant item, and a row that is not relevant.")
    return Triplets(np.unique(drawn[is_sound], axis=0), n_samples=n_samples)


def _labelled(indices: np.ndarray, codes: np.ndarray) -> Pairs:
    indices = indices[indices[:, 0] != indices[:, 1]]
    return Pairs(indices, codes[indices[:, 0]] == codes[indices[:, 1]], n_samples=len(codes))
