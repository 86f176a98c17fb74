"""Pairs and triplets drawn from class labels or from judgements."""

import numpy as np

from mlcore.constraints.labels import Classes
from mlcore.constraints.pairs import Pairs
from mlcore.constraints.relevance import Relevance
from mlcore.constraints.triplets import Triplets
from mlcore.search import nearest_neighbors


def nearest_friends(points: np.ndarray, codes: np.ndarray, k: int) -> np.ndarray:
    """Return each row's k nearest others of its class. Where there are too few, its own number fills in."""
    friends = np.arange(len(points)).repeat(k).reshape(-1, k)
    rounded = points.astype(np.float32, copy=False)
    for members in np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1]):
        if (count := min(k, len(members) - 1)) > 0:
            friends[members, :count] = members[nearest_neighbors(rounded[members], k=count)[1]]
    return friends


def nearest_strangers(points: np.ndarray, codes: np.ndarray, k: int) -> np.ndarray:
    """Return each row's k nearest rows of other classes. Where there are too few, its own number fills in."""
    rounded = points.astype(np.float32, copy=False)
    found = nearest_neighbors(rounded, rounded, k=min(k, len(points)), exclude=(codes, codes))[1]
    return np.where(found >= 0, found, np.arange(len(points))[:, None])


def nearest_partners(points: np.ndarray, classes: Classes, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `nearest_friends` and `nearest_strangers` within each row's pool."""
    friends, strangers = (
        np.vstack([pool.start + nearest(points[pool], classes.codes[pool], k) for pool in classes.pools])
        for nearest in (nearest_friends, nearest_strangers)
    )
    return friends, strangers


def random_friends(codes: np.ndarray, k: int, random: np.random.RandomState) -> np.ndarray:
    """Return k others of each row's class, drawn with replacement. A row that is alone gets itself."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    size, start = sizes[codes, None], (np.cumsum(sizes) - sizes)[codes, None]
    steps = random.randint(1, np.maximum(size, 2), (len(codes), k))
    return order[start + (np.argsort(order)[:, None] - start + steps) % size]


def local_pairs(points: np.ndarray, classes: Classes, k: int) -> Pairs:
    """Pair each row, which comes first, with its k nearest friends and its k nearest strangers."""
    partners = np.hstack(nearest_partners(points, classes, k))
    indices = np.column_stack([np.arange(len(points)).repeat(partners.shape[1]), partners.ravel()])
    return _labelled(indices, classes.codes)


def random_pairs(codes: np.ndarray, count: int, random: np.random.RandomState) -> Pairs:
    """Draw about `count` pairs, half of them within classes and half between."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    places = np.resize(random.permutation(len(codes)), count // 2)
    size, start = sizes[codes[order[places]]], (np.cumsum(sizes) - sizes)[codes[order[places]]]
    within = start + (places - start + random.randint(1, np.maximum(size, 2))) % size
    between = (start + size + random.randint(0, np.maximum(len(codes) - size, 1))) % len(codes)
    return _labelled(order[np.column_stack([np.tile(places, 2), np.concatenate([within, between])])], codes)


def local_triplets(points: np.ndarray, classes: Classes, k: int) -> Triplets:
    """Set each of a row's k nearest friends against each of its k nearest strangers."""
    friends, strangers = nearest_partners(points, classes, k)
    columns = np.broadcast_arrays(np.arange(len(points))[:, None, None], friends[:, :, None], strangers[:, None, :])
    indices = np.stack(columns, axis=-1).reshape(-1, 3)
    return Triplets(indices[(indices[:, :1] != indices[:, 1:]).all(axis=1)], n_samples=len(points))


def random_triplets(codes: np.ndarray, k: int, random: np.random.RandomState) -> Triplets:
    """Set k random friends of each row against random rows of other classes."""
    anchors, order, sizes = np.arange(len(codes)).repeat(k), np.argsort(codes, kind="stable"), np.bincount(codes)
    steps = random.randint(0, np.maximum(len(codes) - sizes[codes[anchors]], 1))
    strangers = order[(np.cumsum(sizes)[codes[anchors]] + steps) % len(codes)]
    indices = np.column_stack([anchors, random_friends(codes, k, random).ravel(), strangers])
    return Triplets(indices[(anchors != indices[:, 1]) & (codes[anchors] != codes[strangers])], n_samples=len(codes))


def triplets_from_relevance(relevance: Relevance, random: np.random.RandomState) -> Triplets:
    """Set each relevant item against an irrelevant one of its query, or against any row if it has none."""
    relevant = relevance.grades > 0
    queries, order = relevance.queries[relevant], np.argsort(relevance.queries[~relevant], kind="stable")
    judged_queries, judged_items = relevance.queries[~relevant][order], relevance.items[~relevant][order]
    low, high = (np.searchsorted(judged_queries, queries, side) for side in ("left", "right"))
    others = random.randint(relevance.n_samples, size=len(queries))
    others[high > low] = judged_items[random.randint(low[high > low], high[high > low])]
    return Triplets(np.column_stack([queries, relevance.items[relevant], others]), n_samples=relevance.n_samples)


def _labelled(indices: np.ndarray, codes: np.ndarray) -> Pairs:
    indices = indices[indices[:, 0] != indices[:, 1]]
    return Pairs(indices, codes[indices[:, 0]] == codes[indices[:, 1]], n_samples=len(codes))
