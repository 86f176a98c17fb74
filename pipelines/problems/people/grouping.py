"""An album's faces in groups, the questions that would improve those, and the decisions that answer them."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy

from pipelines.datasets.dataset import Decision
from pipelines.labels.faces import UNNAMED, part_for
from pipelines.problems.people.album import Album, Known, names_of_groups, numbered
from pipelines.problems.people.learning import Likeness, learn
from pipelines.problems.people.linkage import Groups, group_faces, regroup
from pipelines.training.candidates import Candidate

N_TYPICAL = 6  # faces, which stand for a group

_FARTHEST_ASKED, _EVEN_ODDS, _SOFTNESS = 1.2, 1.07, 0.04  # as multiples of the usual threshold
_MOST_ASKED_ABOUT = 2000  # groups


class Question(NamedTuple):
    """Are these one person? Each side's most typical faces come first."""

    one: np.ndarray
    other: np.ndarray


@dataclass(frozen=True, eq=False)
class Grouping:
    album: Album
    likeness: Likeness
    points: np.ndarray
    known: Known
    groups: np.ndarray  # each face's number, or 0 if it stands alone

    @classmethod
    def fit(
        cls,
        album: Album,
        start: Likeness,
        decisions: Iterable[Decision],
        candidates: Sequence[Candidate],
        earlier: np.ndarray | None = None,
    ) -> Self:
        known = album.known(decisions)
        likeness = learn(start, album.examples, known.ties, candidates)
        points = likeness.space.embed(album.examples.vectors).astype(np.float32)
        codes = group_faces(points, known.ties, likeness.threshold)
        return cls(album, likeness, points, known, numbered(codes, known, earlier))

    def after(self, decisions: Iterable[Decision]) -> Self:
        """Regroup quickly, around the faces of which the decisions say something else than before."""
        known = self.album.known(decisions)
        changed = [face for face, (old, new) in enumerate(zip(self.known.ties, known.ties, strict=True)) if old != new]
        codes = regroup(self.points, known.ties, self.likeness.threshold, self._codes, changed)
        return replace(self, known=known, groups=numbered(codes, known, self.groups))

    @cached_property
    def names(self) -> dict[int, str]:
        return names_of_groups(self.groups, self.known)

    def members(self, face: int) -> np.ndarray:
        """Return the faces of this face's group, the most typical first."""
        faces = np.flatnonzero(self._codes == self._codes[face])
        distances = np.linalg.norm(self.points[faces] - self.points[faces].mean(axis=0), axis=1)
        return faces[np.argsort(distances, kind="stable")]

    def questions(self, count: int) -> list[Question]:
        """Return the merges that are expected to settle the most faces, with no group in two of them."""
        groups, usual = Groups(self.points, self._codes, self.known.ties), self.likeness.usual
        among = np.flatnonzero([not own.is_alone for own in groups.ties])
        asked = among[np.argsort(-groups.sizes[among], kind="stable")][:_MOST_ASKED_ABOUT]
        others, distances = groups.nearest(asked, among, _FARTHEST_ASKED * usual)
        chances = scipy.special.expit((_EVEN_ODDS - distances / usual) / _SOFTNESS)
        merits = np.where(others < 0, 0, chances * np.sqrt(groups.sizes[asked] * groups.sizes[others]))
        first_faces = np.unique(self._codes, return_index=True)[1]
        questions, taken = list[Question](), set[int]()
        for index in np.argsort(-merits, kind="stable")[: np.count_nonzero(merits)]:
            pair = asked[index], others[index]
            if len(questions) < count and taken.isdisjoint(pair):
                taken.update(pair)
                questions.append(Question(*(self.members(first_faces[code]) for code in pair)))
        return questions

    def labelled(self, faces: Iterable[int], label: str, *, accepted: bool = True) -> list[Decision]:
        album, decisions = self.album, []
        for face in faces:
            item, number = album.examples.ids[album.photos[face]], int(album.numbers[face])
            decisions.append(Decision(item, label, accepted, part=part_for(number, album.areas(item)[number - 1])))
        return decisions

    def merged(self, one: Sequence[int], other: Sequence[int]) -> list[Decision]:
        """Say that all these faces are one person. If both sides have a name, the first one's holds."""
        label = self._name_of(one) or self._name_of(other) or _new_label()
        apart = {key for face in (*one, *other) for key in self.known.ties[face].labels}
        withdrawn = [
            decision._replace(accepted=None)
            for face in (*one, *other)
            for key in self.known.ties[face].rejected & apart
            for decision in self.labelled([face], key)
        ]
        return [*withdrawn, *self.labelled([*one, *other], label)]

    def kept_apart(self, one: Sequence[int], other: Sequence[int]) -> list[Decision]:
        """Say that two groups are two people, as far as their first faces show."""
        if self._name_of(other):
            one, other = other, one
        label = self._name_of(one) or _new_label()
        pinned = [] if self._name_of(one) else self.labelled(one[:N_TYPICAL], label)
        return [*pinned, *self.labelled(other[:N_TYPICAL], label, accepted=False)]

    def taken_out(self, face: int) -> list[Decision]:
        """Say that a face does not belong to its group."""
        rest = [other for other in self.members(face) if other != face]
        name, own = self._name_of([face]), self.known.ties[face]
        labels = [*filter(None, [name]), *sorted(own.labels - {own.name})]
        pinned = []
        if not labels and rest:
            labels = [_new_label()]
            pinned = self.labelled(rest[:1], labels[0])
        return [*pinned, *(one for label in labels for one in self.labelled([face], label, accepted=False))]

    def _name_of(self, faces: Sequence[int]) -> str:
        return self.names.get(int(self.groups[faces[0]]), "")

    @cached_property
    def _codes(self) -> np.ndarray:
        """A number from 0 for each group, and for each face that stands alone."""
        return np.unique(np.where(self.groups > 0, self.groups, -1 - np.arange(len(self.groups))), return_inverse=True)[
            1
        ]


def _new_label() -> str:
    return UNNAMED + secrets.token_hex(4)
