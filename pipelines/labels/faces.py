"""What is known of who a face is: from the regions that a library has, and from the user's decisions."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets.dataset import Decision
from pipelines.labels.photos.keywords import embedded_keywords
from pipelines.labels.photos.regions import REGIONS, Area, Frame, face_regions
from pipelines.labels.photos.sidecars import Sidecars
from pipelines.labels.photos.xmp import Packet
from pipelines.labels.photos.xmp_reading import ACCEPTED
from pipelines.labels.tag_names import tag_key

STRANGER, NO_FACE = "stranger", "not a face"
UNNAMED = "#"  # starts the label of a person who has no name yet
CARRIED_OUT = ACCEPTED._replace(name="Faces")  # in a sidecar: the marks of the decisions that WriteTags has applied

_NO_NAMES = frozenset({STRANGER, NO_FACE, "unknown"})


def is_name(label: str) -> bool:
    return bool(label) and not label.startswith(UNNAMED) and tag_key(label) not in _NO_NAMES


class PhotoNotes(NamedTuple):
    """What a photo's files say of its faces. It is the `content` of the photo's item."""

    size: Sequence[int]  # of the upright picture
    regions: Sequence[tuple[str, Sequence[float]]] = ()  # names, with their areas in the upright picture
    carried_out: Sequence[str] = ()
    folder: str = ""  # the name of its folder, if that may be a person's

    @classmethod
    def read(cls, photo: Path, sidecars: Sidecars) -> Self:
        frame, packets = Frame.of(photo), sidecars.packets(photo)
        regions = face_regions(packet_with_regions(photo, packets))
        named = [(one.name, frame.upright(one.area)) for one in regions if is_name(one.name)]
        return cls(frame.upright_size, named, packets[0].entries(CARRIED_OUT) if packets else [])

    def areas(self, boxes: np.ndarray) -> list[Area]:
        """Convert boxes in pixels."""
        shares = np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]]) / np.tile(self.size, 2)
        return [Area(*row) for row in shares.tolist()]

    def is_overruled(self, decision: Decision) -> bool:
        """Once a decision has been written, the photo's regions hold, since the owner may have edited them."""
        has_the_name = tag_key(decision.label) in (tag_key(name) for name, _ in self.regions)
        return mark_of(decision) in self.carried_out and bool(decision.accepted or has_the_name)


def packet_with_regions(photo: Path, sidecars: Iterable[Packet]) -> Packet:
    """Return the first sidecar that has regions, or else the XMP inside the photo."""
    if packet := next((packet for packet in sidecars if packet.has(REGIONS)), None):
        return packet
    with suppress(UnreadableItem):
        return embedded_keywords(photo).xmp
    return Packet()


def mark_of(decision: Decision) -> str:
    """The face's number, and a hash, so that the sidecar keeps no word of a rejected name."""
    subject = f"{decision.accepted} {tag_key(decision.label)}".encode(errors="replace")
    return f"{decision.part_key} {hashlib.sha256(subject).hexdigest()[:10]}"


def part_for(number: int, area: Area) -> str:
    """Another network may number the faces differently, so the face's centre goes with its number."""
    return f"{number}@{area.x:.3f} {area.y:.3f}"


def face_meant(decision: Decision, areas: Sequence[Area]) -> int | None:
    """Return the index of the decision's face among its photo's, or None if that has no such face."""
    number, _, centre = decision.part.partition("@")
    if not number and len(areas) > 1:
        raise InputError(f"{decision.item} has {len(areas)} faces, so a decision on it needs the column face.")
    try:
        index, (x, y) = int(number or 1) - 1, map(float, centre.split() or ("nan", "nan"))
    except ValueError:
        raise InputError(f"{decision.item}: {decision.part!r} is not the number of a face.") from None
    if not centre:
        return index if 0 <= index < len(areas) else None
    holding = [one for one, area in enumerate(areas) if area.holds(x, y)]
    return min(holding, key=lambda one: np.hypot(areas[one].x - x, areas[one].y - y), default=None)
