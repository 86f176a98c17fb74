"""The files beside a photo that hold its tags, and what they and the photo itself say together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipelines._errors import UnreadableItem
from pipelines.datasets.dataset import Decision
from pipelines.io.images import IMAGE_SUFFIXES, RAW_SUFFIXES
from pipelines.io.sources import Sources
from pipelines.labels.photos.keywords import embedded_tags
from pipelines.labels.photos.tag_history import Places, TagHistory, mark_of
from pipelines.labels.photos.xmp import Packet
from pipelines.labels.photos.xmp_reading import ACCEPTED, KeywordLists
from pipelines.labels.tag_names import TagNames, distinct, keys_of, tag_key

SIDECAR_SUFFIXES = frozenset({".txt", ".xmp"})
_OTHER_SIDECARS, _PHOTO = "other sidecars", "photo"


@dataclass(frozen=True)
class PhotoTags:
    tags: list[str] = field(default_factory=list)
    accepted: list[str] = field(default_factory=list)  # the suggestions among them
    history: TagHistory = field(default_factory=TagHistory)  # up to date; empty before the photo's first WriteTags
    are_embedded: bool = False

    def applied_to(self, listed: Sequence[str]) -> list[str]:
        """Tags from a list or a text file, neither of which is ever rewritten, with all the changes since."""
        kept = [tag for tag in listed if mark_of(tag) not in self.history.lost]
        return distinct([*kept, *(tag for tag in self.tags if mark_of(tag) in self.history.gained)])

    def meaning_of(self, decision: Decision, own: Sequence[str], library: TagNames) -> Decision | None:
        """Return the decision with its tag's whole path, or None if the owner has since undone it in a manager."""
        if not self.history.has_carried_out(decision):
            is_exact = decision.fingerprint and not decision.accepted  # the review offers tags by their whole paths
            return decision if is_exact else decision._replace(label=library.whole_path(decision.label, own))
        if not decision.accepted:
            return None if tag_key(decision.label) in keys_of(own) else decision
        still_there = TagNames(own).matches(decision.label)
        return decision._replace(label=still_there[0]) if still_there else None


class Sidecars:
    def __init__(self, files: Iterable[Path], sources: Sources) -> None:
        self._sources = sources
        self._paths: dict[str, Path] = {}
        self._shots: dict[str, list[Path]] = defaultdict(list)  # the pictures and raw files of one name
        for path in files:
            if path.suffix.lower() in SIDECAR_SUFFIXES:
                self._paths[str(path).casefold()] = path
            elif path.suffix.lower() in IMAGE_SUFFIXES:
                self._shots[_shot(path)].append(path)

    def texts(self, photo: Path) -> list[Path]:
        """photo.jpg.txt and photo.txt, where they exist."""
        return self._existing(f"{photo}.txt", f"{_shot(photo)}.txt")

    def own(self, photo: Path) -> list[Path]:
        """Return the photo's own XMP sidecars, the one to write first. A shared photo.xmp is not among them."""
        names = [f"{photo}.xmp", f"{_shot(photo)}.xmp"] if len(self._shots[_shot(photo)]) <= 1 else [f"{photo}.xmp"]
        return self._existing(*names)

    def to_write(self, photo: Path) -> Path:
        return next(iter(self.own(photo)), Path(f"{photo}.xmp"))

    def notice_new(self, photo: Path) -> None:
        """Look for a sidecar that was made after the folder was listed."""
        for path in (Path(f"{photo}.xmp"), photo.with_suffix(".xmp")):
            if path.exists():
                self._paths.setdefault(str(path).casefold(), path)

    def read(self, photo: Path, *, within: bool = True) -> PhotoTags:
        """Read the tags of the photo's sidecars. `within` adds those inside it, unless its own sidecars hide them."""
        own = [self._packet(path) for path in self.own(photo)]
        for packet in own:
            if history := TagHistory.found_in(packet):
                return self._since(history, photo, packet)
        for packet in own[:1]:
            if packet.has(ACCEPTED):  # WriteTags gathered all the photo's tags here, and noted no history
                return PhotoTags(KeywordLists(packet).tags(), packet.entries(ACCEPTED))

        own_tags = _tags_in(own)
        tags = distinct([*own_tags, *_tags_in(map(self._packet, self._shared(photo)))])
        if own_tags or not within:
            return PhotoTags(tags)
        if not tags:
            return PhotoTags(embedded_tags(photo), are_embedded=True)
        with suppress(UnreadableItem):
            tags = distinct([*tags, *embedded_tags(photo)])
        return PhotoTags(tags)

    def packets(self, photo: Path) -> list[Packet]:
        """Return the photo's own sidecars, and then any that it shares."""
        return list(map(self._packet, [*self.own(photo), *self._shared(photo)]))

    def places(self, photo: Path, sidecar: Packet) -> Places:
        """Return the tags in each place where a manager may edit them. `sidecar` is the one that is written."""
        places = {one.name: tags for one, tags in KeywordLists(sidecar).owned.items()}
        others = [*self.own(photo)[1:], *self._shared(photo)]
        if others:
            places[_OTHER_SIDECARS] = _tags_in(map(self._packet, others))
        with suppress(UnreadableItem):
            places[_PHOTO] = embedded_tags(photo)
        return places

    def _since(self, history: TagHistory, photo: Path, sidecar: Packet) -> PhotoTags:
        places = self.places(photo, sidecar)
        if _OTHER_SIDECARS not in history.places:  # a sidecar that has appeared since brings its tags
            history = replace(history, places=history.places | {_OTHER_SIDECARS: set()})
        history = history.after_edits(places)
        tags = distinct(tag for held in places.values() for tag in held if mark_of(tag) in history.tags)
        return PhotoTags(tags, sidecar.entries(ACCEPTED), history)

    def _shared(self, photo: Path) -> list[Path]:
        """Return the sidecars of the photo's raw file, and any photo.xmp that it shares with another file."""
        raw_files = [path for path in self._shots[_shot(photo)] if path.suffix.lower() in RAW_SUFFIXES]
        found = self._existing(*(f"{path}.xmp" for path in raw_files), f"{_shot(photo)}.xmp")
        return [path for path in found if path not in self.own(photo)]

    def _existing(self, *names: str) -> list[Path]:
        return [self._paths[name.casefold()] for name in names if name.casefold() in self._paths]

    def _packet(self, path: Path) -> Packet:
        if self._sources.digest(path) is None:
            raise UnreadableItem(f"its sidecar {path.name} cannot be read")
        return Packet.to_read(path.read_bytes())


def _tags_in(packets: Iterable[Packet]) -> list[str]:
    return distinct(tag for packet in packets for tag in KeywordLists(packet).tags())


def _shot(path: Path) -> str:
    return str(path.with_suffix("")).casefold()
