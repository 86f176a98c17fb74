"""Every face of a library, and what is known of who each one is."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pipelines.datasets.dataset import Decision
from pipelines.datasets.examples import Examples
from pipelines.labels.faces import NO_FACE, STRANGER, UNNAMED, PhotoNotes, face_meant, is_name
from pipelines.labels.photos.regions import Area
from pipelines.labels.tag_names import tag_key
from pipelines.problems.people.linkage import Ties, group_faces

if TYPE_CHECKING:
    import pandas as pd

_SHARE_OF_A_FOLDER = 0.6  # of its photos must show one person most prominently, for it to be that person's


class Known(NamedTuple):
    """By face."""

    ties: list[Ties]
    names: list[str]  # as the user spells them, or ""
    is_face: np.ndarray
    unmatched: list[str]  # the faces of decisions that the photos do not have

    def mark(self, face: int) -> str:
        return NO_FACE if not self.is_face[face] else STRANGER if self.ties[face].is_alone else ""


@dataclass(eq=False)
class Album:
    """A face goes by its index among the vectors of the `examples`, whose items are photos."""

    examples: Examples
    from_folders: dict[int, str] = field(default_factory=dict)  # names, by face

    def __len__(self) -> int:
        return len(self.photos)

    @cached_property
    def photos(self) -> np.ndarray:
        """Each face's row among the items."""
        return self.examples.features.owners

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each face's number in its photo, from 1."""
        return 1 + np.arange(len(self)) - np.searchsorted(self.photos, self.photos)

    @cached_property
    def faces_of(self) -> dict[str, list[int]]:
        faces = defaultdict(list)
        for face, name in enumerate(self.examples.ids[self.photos]):
            faces[name].append(face)
        return dict(faces)

    def notes(self, face: int) -> PhotoNotes:
        return PhotoNotes(*self.examples.items[self.photos[face]].content)

    def areas(self, item: str) -> list[Area]:
        faces = self.faces_of.get(item)
        return self.notes(faces[0]).areas(self.examples.features.boxes[faces]) if faces else []

    def face_of(self, decision: Decision) -> int | None:
        key = decision.item, decision.part
        if key not in self._found:
            index = face_meant(decision, self.areas(decision.item))
            self._found[key] = None if index is None else self.faces_of[decision.item][index]
        return self._found[key]

    def known(self, decisions: Iterable[Decision]) -> Known:
        """The decisions overrule the library's regions, and those its folders."""
        names, is_face, unmatched = [""] * len(self), np.ones(len(self), bool), list[str]()
        ties = [Ties({photo}) for photo in self.photos.tolist()]
        for index, name in (self.from_folders | self.from_regions).items():
            names[index] = name
        keys: dict[str, str] = {}
        for decision in decisions:
            face, label = self.face_of(decision), decision.label
            key = keys.get(label) or keys.setdefault(label, tag_key(label))
            if face is None:
                unmatched.append(f"{decision.item}, face {decision.part_key or 1}")
            elif not decision.accepted:
                ties[face].rejected.add(key)
            elif label.startswith(UNNAMED):
                ties[face].labels.add(key)
            else:
                names[face], is_face[face] = label, key != NO_FACE
        spellings: dict[str, str] = {}
        for face in [face for face, name in enumerate(names) if name]:
            name = names[face]
            key, own = keys.get(name) or keys.setdefault(name, tag_key(name)), ties[face]
            if key in own.rejected:
                names[face] = ""
            elif key in spellings or is_name(name):
                own.name, names[face] = key, spellings.setdefault(key, name)
                own.labels.add(key)
            else:
                ties[face], names[face] = Ties(is_alone=True), ""
        return Known(ties, names, is_face, list(dict.fromkeys(unmatched)))

    @cached_property
    def from_regions(self) -> dict[int, str]:
        names: dict[int, str] = {}
        for item, faces in self.faces_of.items():
            for name, region in self.notes(faces[0]).regions:
                areas = zip(faces, self.areas(item), strict=True)
                names |= {face: name for face, area in areas if area.is_same_face(Area(*region))}
        return names

    def take_names_from_folders(self, points: np.ndarray, threshold: float) -> None:
        """A folder is a person's if that person leads in most of its photos, and in no other folder's."""
        leading = [faces[0] for faces in self.faces_of.values() if self.notes(faces[0]).folder]
        if not leading:
            return
        groups = group_faces(points[leading], [Ties() for _ in leading], threshold)
        by_folder = defaultdict(list)
        for face, group in zip(leading, groups.tolist(), strict=True):
            by_folder[self.notes(face).folder].append((face, group))
        owners = {}
        for folder, own in by_folder.items():
            group, count = Counter(group for _, group in own).most_common(1)[0]
            if count >= _SHARE_OF_A_FOLDER * len(own):
                owners[folder] = group
        n_folders = Counter(owners.values())
        for folder, owner in owners.items():
            if n_folders[owner] == 1:
                self.from_folders |= {face: folder for face, group in by_folder[folder] if group == owner}

    def table(self, groups: np.ndarray, known: Known) -> "pd.DataFrame":
        """Return faces.csv. `groups` holds each face's number of a group, or 0."""
        import pandas as pd

        name_of = names_of_groups(groups, known)
        boxes = self.examples.features.boxes.round().astype(int)
        columns = {"item": self.examples.ids[self.photos], "face": self.numbers}
        columns |= dict(zip(("x", "y", "width", "height"), boxes.T, strict=True))
        columns["group"] = pd.array([group or None for group in groups.tolist()], "Int64")
        columns["name"] = np.array([name_of.get(group, "") for group in groups.tolist()], object)
        return pd.DataFrame(columns)[known.is_face]

    @cached_property
    def _found(self) -> dict[tuple[str, str], int | None]:
        return {}


def names_of_groups(groups: np.ndarray, known: Known) -> dict[int, str]:
    return {group: name for group, name in zip(groups.tolist(), known.names, strict=True) if name}


def numbered(codes: np.ndarray, known: Known, earlier: np.ndarray | None = None) -> np.ndarray:
    """Number the groups from 1, the largest first. A face that stands alone and has no name gets 0."""
    has_name = np.bincount(codes, list(map(bool, known.names))) > 0
    groups = np.where((np.bincount(codes) > 1) | has_name, np.arange(len(has_name)) + 1, 0)[codes]
    return like_earlier(groups, np.zeros(len(codes), int) if earlier is None else earlier)


def like_earlier(groups: Sequence[int] | np.ndarray, earlier: np.ndarray, highest: int = 0) -> np.ndarray:
    """Give each group the number that most of its faces had, and the others new ones, above `highest`."""
    groups, number_of, taken = np.asarray(groups), {0: 0}, {0}
    for (group, number), _ in Counter(zip(groups.tolist(), earlier.tolist(), strict=True)).most_common():
        if group not in number_of and number not in taken:
            number_of[group] = number
            taken.add(number)
    new = [group for group, _ in Counter(groups.tolist()).most_common() if group not in number_of]
    number_of |= {group: number for number, group in enumerate(new, start=max(earlier.max(initial=0), highest) + 1)}
    return np.array([number_of[group] for group in groups.tolist()], int)
