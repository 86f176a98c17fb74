"""What WriteTags notes in a sidecar, so that the owner's later edits can be told from copies that are out of date.

Tags are noted as short hashes. The sidecar then keeps no word of a rejected tag.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Self

from pipelines._errors import UnreadableItem
from pipelines.datasets.dataset import Decision
from pipelines.labels.photos.xmp import Packet
from pipelines.labels.photos.xmp_reading import ACCEPTED, DIGIKAM, FLAT, LIGHTROOM
from pipelines.labels.tag_names import tag_key

_FIELD = ACCEPTED._replace(name="History")
_VERSION = 1

Places = Mapping[str, Sequence[str]]  # the tags in each of the sidecar's lists, in other sidecars, and in the photo


@dataclass(frozen=True)
class TagHistory:
    places: dict[str, set[str]] = field(default_factory=dict)  # what each place held when it was last looked at
    tags: set[str] = field(default_factory=set)  # those that the photo had then
    gained: set[str] = field(default_factory=set)  # since its first WriteTags, by a decision or in a manager
    lost: set[str] = field(default_factory=set)
    accepted: set[str] = field(default_factory=set)  # the labels of the decisions that were carried out
    rejected: set[str] = field(default_factory=set)

    @classmethod
    def found_in(cls, packet: Packet) -> Self | None:
        if not packet.text(_FIELD):
            return None
        try:
            stored = json.loads(packet.text(_FIELD))
            if stored.pop("version") > _VERSION:
                raise UnreadableItem("a newer release wrote its sidecar: upgrade mlcore-pipelines")
            places = {name: set(marks) for name, marks in stored.pop("places").items()}
            return cls(places, **{name: set(marks) for name, marks in stored.items()})
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise UnreadableItem("mlcore:History in its sidecar is damaged") from None

    def store_in(self, packet: Packet) -> None:
        packet.set_text(
            _FIELD, json.dumps({"version": _VERSION, **asdict(self)}, default=sorted, separators=(",", ":"))
        )

    def looking_at(self, places: Places) -> Self:
        return replace(self, places={name: marks_of(tags) for name, tags in places.items()})

    def after_edits(self, places: Places) -> Self:
        """Take in what has changed in any place since it was last looked at."""
        now = {name: marks_of(tags) for name, tags in places.items() if name in self.places}
        edited = {name for name in now if now[name] != self.places[name]} - _dropped_lists(self.places, now)
        added = {mark for name in edited for mark in now[name] - self.places[name]}
        removed = {mark for name in edited for mark in self.places[name] - now[name]}
        return self._changed(added - self.tags, removed & self.tags).looking_at(places)

    def after_decisions(self, written: Sequence[Decision], meant: Sequence[Decision]) -> Self:
        """`written` has the decisions as the corrections spell them, and `meant` has them with whole paths."""
        accepted, rejected = _accepted_and_rejected(written)
        return replace(
            self._changed(*_accepted_and_rejected(meant)),
            accepted=(self.accepted - rejected) | accepted,
            rejected=(self.rejected - accepted) | rejected,
        )

    def has_carried_out(self, decision: Decision) -> bool:
        return mark_of(decision.label) in (self.accepted if decision.accepted else self.rejected)

    def _changed(self, added: set[str], removed: set[str]) -> Self:
        return replace(
            self,
            tags=(self.tags | added) - removed,
            gained=(self.gained | added) - removed,
            lost=(self.lost - added) | removed,
        )


def mark_of(tag: str) -> str:
    return hashlib.sha256(tag_key(tag).encode(errors="replace")).hexdigest()[:10]


def marks_of(tags: Iterable[str]) -> set[str]:
    return set(map(mark_of, tags))


def _accepted_and_rejected(decisions: Sequence[Decision]) -> tuple[set[str], set[str]]:
    accepted = marks_of(one.label for one in decisions if one.accepted)
    return accepted, marks_of(one.label for one in decisions if not one.accepted)


def _dropped_lists(before: Mapping[str, set[str]], now: Mapping[str, set[str]]) -> set[str]:
    """The sidecar's lists that are gone because a program does not know them, and not because the owner emptied them.

    Immich empties digiKam's list and touches no other. Lightroom and darktable empty the other two together.
    """
    names = {one.name for one in (FLAT, LIGHTROOM, DIGIKAM)} & now.keys()
    edited = {name for name in names if now[name] != before[name]}
    empty = {name for name in edited if not now[name]}
    were_emptied = edited == empty and edited not in ({FLAT.name}, {LIGHTROOM.name})
    return set() if were_emptied else empty
