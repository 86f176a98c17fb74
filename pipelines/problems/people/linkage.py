"""Average linkage under must-links and cannot-links, without all pairs in memory.

Two groups lie apart by the root of the mean squared distance between their members. That follows from each group's
mean and spread alone. No merge brings a group nearer to a third, so all pairs that are each other's nearest can merge
at once, and a group that has no neighbour within the threshold is finished.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import scipy

from mlcore import toolkit

_DISTANCES_AT_ONCE = 2**23


@dataclass
class Ties:
    """What keeps one face or group apart from another."""

    photos: set[Hashable] = field(default_factory=set)  # two faces of one photo are two people
    name: str = ""
    labels: set[str] = field(default_factory=set)  # those that share one are one person. The name is among them
    rejected: set[str] = field(default_factory=set)
    is_alone: bool = False

    def contradicts(self, other: Self) -> bool:
        """Return True if the user has said that the two are different people."""
        if self.is_alone or other.is_alone or (self.name and other.name and self.name != other.name):
            return True
        return not (self.labels.isdisjoint(other.rejected) and other.labels.isdisjoint(self.rejected))

    def forbids(self, other: Self) -> bool:
        return self.contradicts(other) or not self.photos.isdisjoint(other.photos)

    def take_in(self, other: Self) -> None:
        self.photos |= other.photos
        self.labels |= other.labels
        self.rejected |= other.rejected
        self.name, self.is_alone = self.name or other.name, self.is_alone or other.is_alone


class Groups:
    """The groups that `codes` gives, which number them from 0."""

    def __init__(self, points: np.ndarray, codes: np.ndarray, ties: Sequence[Ties]) -> None:
        self.codes, self.sizes = codes, np.bincount(codes)
        centred = (points - points.mean(axis=0)).astype(np.float32)
        averaging = scipy.sparse.csr_array((1 / self.sizes[codes], (codes, np.arange(len(codes)))), dtype=np.float32)
        self._means, self._squares = averaging @ centred, averaging @ np.einsum("ij,ij->i", centred, centred)
        self.ties = [Ties() for _ in self.sizes]
        for code, own in zip(codes.tolist(), ties, strict=True):
            self.ties[code].take_in(own)

    def nearest(self, asked: np.ndarray, among: np.ndarray, limit: float) -> tuple[np.ndarray, np.ndarray]:
        """Return each asked group's nearest one that it may join, or -1 if none is within `limit`; and the distance."""
        found, distances = np.full(len(asked), -1), np.zeros(len(asked))
        means, squares = self._means[among].T * -2, self._squares[among]
        for block in toolkit.row_blocks(len(asked), max(_DISTANCES_AT_ONCE // max(len(among), 1), 1)):
            rows = self._means[asked[block]] @ means
            rows += squares
            for index, group, row in zip(range(block.start, block.stop), asked[block].tolist(), rows, strict=False):
                own = self._squares[group]
                while row[column := row.argmin()] + own < limit**2:
                    other = among[column]
                    if other != group and not self.ties[group].forbids(self.ties[other]):
                        found[index], distances[index] = other, np.sqrt(max(row[column] + own, 0))
                        break
                    row[column] = np.inf
        return found, distances

    def merge_within(self, threshold: float, changed: np.ndarray | None = None) -> np.ndarray:
        """Return each face's group after all merges. If only some groups have `changed`, the others start no merge."""
        parents = np.arange(len(self.sizes))
        is_open = np.array([not own.is_alone for own in self.ties])
        partners, distances = np.full(len(parents), -1), np.zeros(len(parents))
        is_asked = is_open.copy() if changed is None else is_open & np.isin(parents, changed)
        while is_asked.any():
            asked = np.flatnonzero(is_asked)
            partners[asked], distances[asked] = self.nearest(asked, np.flatnonzero(is_open), threshold)
            is_open[asked[partners[asked] < 0]] = False
            seeking = np.flatnonzero(is_open & (partners >= 0))
            is_asked = np.zeros(len(parents), bool)
            is_asked[partners[seeking][partners[partners[seeking]] < 0]] = True  # those that have not looked yet
            pairs = [one for one in seeking.tolist() if one < partners[one] and partners[partners[one]] == one]
            if len(seeking) and not pairs and not is_asked.any():  # rounding can make a ring of equal distances
                pairs = [int(seeking[distances[seeking].argmin()])]
            for one in pairs:
                other = partners[one]
                self._merge(one, other)
                parents[other], is_open[other], is_asked[one] = one, False, True
            is_stale = ~is_open[partners[seeking]] | np.isin(partners[seeking], pairs)
            is_asked[seeking[is_stale]] = True
            is_asked &= is_open
        while (parents[parents] != parents).any():
            parents = parents[parents]
        return np.unique(parents[self.codes], return_inverse=True)[1]

    def _merge(self, one: int, other: int) -> None:
        share = self.sizes[other] / (self.sizes[one] + self.sizes[other])
        self._means[one] += share * (self._means[other] - self._means[one])
        self._squares[one] += share * (self._squares[other] - self._squares[one])
        self.sizes[one] += self.sizes[other]
        self.ties[one].take_in(self.ties[other])


def must_link(ties: Sequence[Ties]) -> np.ndarray:
    """Return a number for each face, shared by those that have a label in common. Names outrank other labels."""
    parents, first_with = list(range(len(ties))), dict[str, int]()
    joint = {face: Ties() for face, own in enumerate(ties) if own.labels}
    for face, own in joint.items():
        own.take_in(ties[face])

    def root(face: int) -> int:
        while parents[face] != face:
            parents[face] = parents[parents[face]]
            face = parents[face]
        return face

    links = [(label != ties[face].name, face, label) for face in joint for label in ties[face].labels]
    for is_unnamed, face, label in sorted(links):
        one, other = root(first_with.setdefault(label, face)), root(face)
        if one != other and not (is_unnamed and joint[one].contradicts(joint[other])):
            parents[other] = one
            joint[one].take_in(joint[other])
    return np.unique(list(map(root, range(len(ties)))), return_inverse=True)[1]


def group_faces(points: np.ndarray, ties: Sequence[Ties], threshold: float) -> np.ndarray:
    return Groups(points, must_link(ties), ties).merge_within(threshold)


def regroup(
    points: np.ndarray, ties: Sequence[Ties], threshold: float, earlier: np.ndarray, decided: Sequence[int]
) -> np.ndarray:
    """Take apart only the groups of the faces that were decided on, and of the people that those are linked to."""
    linked = must_link(ties)
    is_loose = np.isin(earlier, earlier[np.isin(linked, linked[list(decided)])])
    while (more := np.isin(earlier, earlier[np.isin(linked, linked[is_loose])])).sum() > is_loose.sum():
        is_loose = more
    codes = np.unique(np.where(is_loose, -1 - linked, earlier), return_inverse=True)[1]
    return Groups(points, codes, ties).merge_within(threshold, np.unique(codes[is_loose]))
