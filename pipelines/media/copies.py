"""Files that hold one picture or recording, however their formats and metadata differ."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import ClassVar

import numpy as np
import scipy

import mlcore
from pipelines._progress import Track
from pipelines.datasets.dataset import Item
from pipelines.datasets.features import Features

_TOLERANCE = 1e-4  # a backbone's last digits depend on the batch
_FAINTEST = 1e-2  # the length of a signature that is only rounding error, as a blank picture's is
_N_CANDIDATES = 16
_N_DECODED = 512  # previews kept in memory


class Likeness(ABC):
    """Recognises near-copies by their previews: a signature finds candidates, and a finer comparison decides."""

    radius: ClassVar[float]  # how far apart the signatures of copies may lie, once scaled to unit length

    @abstractmethod
    def decode(self, preview: bytes) -> np.ndarray:
        """Return the form in which previews are compared."""

    @abstractmethod
    def signature(self, decoded: np.ndarray) -> np.ndarray:
        """Return a few numbers, whose direction copying hardly changes."""

    @abstractmethod
    def are_copies(self, first: np.ndarray, second: np.ndarray) -> bool:
        """Compare two decoded previews."""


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


def find_near_copies(
    items: Sequence[Item], likeness: Likeness, preview: Callable[[Item], bytes], track: Track
) -> np.ndarray:
    """Number the items so that copies share a number."""
    digests = [str(item.digest) for item in items]
    _, first_rows, files = np.unique(digests, return_index=True, return_inverse=True)
    leaders = _leaders(len(first_rows), likeness, lambda file: preview(items[first_rows[file]]), track)
    return leaders[files]


def mark_copies(items: Sequence[Item], sets: np.ndarray) -> None:
    """Set `copy_of` wherever items share a set or a digest. A near-copy keeps its own digest."""
    digests = [str(item.digest) for item in items]
    groups = mlcore.evaluation.merge_groups(sets, digests).tolist()
    sizes = Counter(groups)
    leaders: dict[int, str] = {}
    for digest, group in sorted(zip(digests, groups, strict=True)):
        leaders.setdefault(group, digest)
    for item, group in zip(items, groups, strict=True):
        item.copy_of = leaders[group] if sizes[group] > 1 else ""


def _leaders(n_files: int, likeness: Likeness, preview: Callable[[int], bytes], track: Track) -> np.ndarray:
    """Return each file's leader. Copies chain for two steps only, or else a film's frames would all be one set."""

    @lru_cache(_N_DECODED)
    def decoded(file: int) -> np.ndarray:
        return likeness.decode(preview(file))

    signatures = {}
    for file in track(range(n_files), "Looking for copies"):
        if content := preview(file):
            signature = likeness.signature(likeness.decode(content))
            if (length := np.linalg.norm(signature)) > _FAINTEST:
                signatures[file] = signature / length
    leaders = np.arange(n_files)
    if not signatures:
        return leaders
    files = np.array(list(signatures))
    tree = scipy.spatial.KDTree(list(signatures.values()))
    unclaimed = set(signatures)

    def claim_copies(file: int, leader: int) -> list[int]:
        """Compare the nearest candidates, and look further for as long as most of them are copies."""
        copies = []
        count = _N_CANDIDATES
        while True:
            distances, nearest = tree.query(signatures[file], count, distance_upper_bound=likeness.radius)
            candidates = files[nearest[np.isfinite(distances)]].tolist()
            for other in candidates:
                if other in unclaimed and likeness.are_copies(decoded(file), decoded(other)):
                    unclaimed.remove(other)
                    leaders[other] = leader
                    copies.append(other)
            if len(copies) < count / 2:
                return copies
            count *= 2

    for leader in signatures:
        if leader in unclaimed:
            unclaimed.remove(leader)
            for copy in claim_copies(leader, leader):
                claim_copies(copy, leader)
    return leaders
