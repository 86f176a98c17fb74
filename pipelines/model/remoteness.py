"""New items that lie far from all that a model knows, so that its answers are guesses."""

import math

import numpy as np

import mlcore

FAR_NOTE = "it is far from every known item, so the answer is a guess"
_ENTRIES_SAMPLED = 500
_NEIGHBOR = 5
_FAR = 3


def reach_of(points: np.ndarray) -> float:
    """Return the distance from the nearest entry past which an item is far: a multiple of the remotest entries' own."""
    sample = points[:: math.ceil(len(points) / _ENTRIES_SAMPLED)]
    distances, _ = mlcore.search.nearest_neighbors(points, sample, k=min(_NEIGHBOR + 1, len(points)))
    # Where most entries have copies, those distances are 0.
    least = 0.1 * math.sqrt(points.var(axis=0).sum())
    return _FAR * max(float(np.quantile(distances[:, -1], 0.98)), least)
