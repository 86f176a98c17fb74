"""The names that the owner gave to faces, into sidecars: as regions, and as keywords."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pipelines.datasets.dataset import Decision
from pipelines.io.rewriting import rewrite
from pipelines.io.sources import Sources
from pipelines.labels.faces import CARRIED_OUT, UNNAMED, face_meant, is_name, mark_of, packet_with_regions
from pipelines.labels.photos.regions import Area, Frame, add_region, face_regions, take_regions
from pipelines.labels.photos.writing import Change, TagWriter, refuse_read_only
from pipelines.labels.photos.xmp import Packet
from pipelines.labels.tag_names import LEVELS, TagNames, keys_of, path_of, tag_key

_PEOPLE = "People"  # the parent under which digiKam files a person


class FaceWriter(TagWriter):
    """`find_faces` returns the areas of a photo's faces in the upright picture, in the order of their numbers."""

    def __init__(
        self, data: Path, sources: Sources, find_faces: Callable[[str], Sequence[Area]], *, dry_run: bool = False
    ) -> None:
        super().__init__(data, sources, dry_run=dry_run)
        self._find_faces = find_faces

    def _write_sidecars(self, photo: Path, decisions: Sequence[Decision], library: TagNames) -> list[Decision]:
        """The keywords go first. If the regions then fail, the same decisions are still new to the next try."""
        decisions = [one for one in decisions if not one.label.startswith(UNNAMED)]
        if not decisions:
            return []
        added, removed, names = self._edit_regions(photo, self._packet(photo), decisions)
        if not (added or removed):
            return []
        path, item = self._sidecars.to_write(photo), decisions[0].item
        refuse_read_only(path)
        keywords = [Decision(item, _keyword(name, library), False) for name in removed if tag_key(name) not in names]
        keywords += [Decision(item, _keyword(name, library), True) for name in added]
        n_listed = len(self._outcome.sidecars)
        super()._write_sidecars(photo, keywords, library)
        self._outcome.sidecars[n_listed:] = [Change(path, added, removed)]
        if not self._dry_run:
            packet = self._packet(photo)
            self._edit_regions(photo, packet, decisions)
            rewrite(path, packet.to_bytes(), like=photo)
            self._sidecars.notice_new(photo)
        return []

    def _packet(self, photo: Path) -> Packet:
        path = self._sidecars.to_write(photo)
        packet = Packet(path.read_bytes()) if path.exists() else Packet()
        take_regions(packet, packet_with_regions(photo, self._sidecars.packets(photo)))
        return packet

    def _edit_regions(
        self, photo: Path, packet: Packet, decisions: Sequence[Decision]
    ) -> tuple[list[str], list[str], set[str]]:
        """Return the names that were added and removed, and the keys of all that the photo then has."""
        frame, areas, done = Frame.of(photo), self._find_faces(decisions[0].item), packet.entries(CARRIED_OUT)
        added, removed = [], []
        last_accepted = {one.part_key: one for one in decisions if one.accepted}
        for decision in [*(one for one in decisions if not one.accepted), *last_accepted.values()]:
            index = face_meant(decision, areas)
            if index is None:
                self._outcome.unknown.append(f"{decision.item}, face {decision.part_key or 1}")
            if index is None or mark_of(decision) in done:
                continue
            area = frame.stored(areas[index])
            region = next((one for one in face_regions(packet) if one.area.is_same_face(area)), None)
            old = region.name if region else ""
            name = _name_after(decision, old)
            if tag_key(name) == tag_key(old):
                continue
            if region:
                region.rename(name)
            else:
                add_region(packet, name, area, frame)
            added += [name] if name else []
            removed += [old] if old else []
        decided = {one.part_key for one in decisions}
        kept = [mark for mark in done if mark.rpartition(" ")[0] not in decided]
        packet.set_entries(CARRIED_OUT, [*kept, *map(mark_of, decisions)])
        return added, removed, keys_of(region.name for region in face_regions(packet))


def _name_after(decision: Decision, name: str) -> str:
    if decision.accepted:
        return decision.label if is_name(decision.label) else ""
    return "" if tag_key(decision.label) == tag_key(name) else name


def _keyword(name: str, library: TagNames) -> str:
    """Use the library's own keyword for the person, if it has just one of that name."""
    name = name.replace(LEVELS, "/")
    known = library.matches(name)
    return known[0] if len(known) == 1 else path_of([_PEOPLE, name])
