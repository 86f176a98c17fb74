"""Files that hold one picture or recording, however their formats and metadata differ."""

from collections.abc import Sequence

import numpy as np

from pipelines.datasets.dataset import Item
from pipelines.datasets.features import Features

_TOLERANCE = 1e-4  # a backbone's last digits depend on the batch


def unite_copies(items: Sequence[Item], features: Features) -> Features:
    """Give the files whose features agree one digest, which keeps them on one side of every split."""
    if not features.rows:
        return features
    owners = features.owners
    digests, files = np.unique([str(items[row].digest) for row in features.rows], return_inverse=True)
    order = np.argsort(files[owners], kind="stable")
    rows_of = np.split(order, np.flatnonzero(np.diff(files[owners][order])) + 1)

    def summary(file: int) -> np.ndarray:
        return features.vectors[rows_of[file]].mean(axis=0, dtype=np.float64)

    # Copies lie next to each other along any direction.
    direction = np.random.default_rng(0).normal(size=features.vectors.shape[1])
    leaders, leader = {}, None
    for file in sorted(range(len(digests)), key=lambda file: summary(file) @ direction):
        if leader is None or not np.allclose(summary(file), summary(leader), rtol=_TOLERANCE, atol=_TOLERANCE / 10):
            leader = file
        leaders[str(digests[file])] = str(digests[leader])
    for item in items:
        item.digest = leaders.get(item.digest or "", item.digest)
    return features
