"""The owner's decisions, into the sidecars that their photo manager reads."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipelines._errors import InputError, UnreadableItem
from pipelines._progress import Track
from pipelines.datasets.dataset import Decision
from pipelines.io.images import IMAGE_SUFFIXES, quiet_decoders
from pipelines.io.listings import LISTING_SUFFIXES
from pipelines.io.locator import Locator
from pipelines.io.locks import folder_lock
from pipelines.io.rewriting import remove_drafts, rewrite
from pipelines.io.sources import Sources
from pipelines.io.takeout import find_takeout, read_takeout
from pipelines.io.text import decode_leniently, printable, read_bytes
from pipelines.labels.decisions import Stored, gather
from pipelines.labels.photos.exiftool import write_into_photo
from pipelines.labels.photos.sidecars import SIDECAR_SUFFIXES, PhotoTags, Sidecars
from pipelines.labels.photos.tag_history import marks_of
from pipelines.labels.photos.tag_lists import find_tag_lists, read_tag_list
from pipelines.labels.photos.xmp import Packet
from pipelines.labels.photos.xmp_editing import add_tags, remove_tags
from pipelines.labels.photos.xmp_reading import ACCEPTED, KeywordLists
from pipelines.labels.tag_names import TagNames, keys_of, tag_key


@dataclass
class Change:
    path: Path
    added: list[str]
    removed: list[str]


@dataclass
class Outcome:
    sidecars: list[Change] = field(default_factory=list)
    photos: list[Change] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # items of the corrections that are not among the photos
    undone: list[Decision] = field(default_factory=list)  # in a photo manager, after an earlier WriteTags


class TagWriter:
    """Carries out decisions on the photos of `data`, which is their folder or a list in it."""

    def __init__(self, data: Path, sources: Sources, *, dry_run: bool = False, into_photos: bool = False) -> None:
        self._sources, self._dry_run, self._into_photos = sources, dry_run, into_photos
        self._outcome = Outcome()
        root = data if data.is_dir() else data.parent
        files = sources.files_in(root, IMAGE_SUFFIXES | SIDECAR_SUFFIXES | LISTING_SUFFIXES)
        images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
        self._photos = {printable(path.relative_to(root).as_posix()): path for path in images}
        self._sidecars = Sidecars(files, sources)
        self._listed = _listed_texts(data, root, files, sources)

    def write(self, corrections: str, stored: Stored, track: Track) -> Outcome:
        def fingerprint_of(name: str) -> str:
            return self._sources.digest(self._photos[name]) or ""

        gathered = gather(corrections, stored, self._photos, fingerprint_of, self._sources, tag_key)
        decisions, self._outcome.unknown = gathered
        by_photo: dict[Path, list[Decision]] = defaultdict(list)
        for decision in decisions:
            if decision.item in self._photos:
                by_photo[self._photos[decision.item]].append(decision)

        with quiet_decoders():
            library = self._library_tags(track(list(self._photos.values()), "Reading keywords"))
            if not self._dry_run:
                self._remove_drafts()
            for photo in track(sorted(by_photo), "Merging decisions"):
                self._merge(photo, by_photo[photo], library)
        return self._outcome

    def _library_tags(self, photos: Iterable[Path]) -> TagNames:
        tags = []
        for photo in photos:
            with suppress(UnreadableItem):
                tags += self._sidecars.read(photo).tags
        return TagNames(tags)

    def _remove_drafts(self) -> None:
        for folder in {photo.parent for photo in self._photos.values()}:
            with folder_lock(folder), suppress(OSError):
                remove_drafts(folder)

    def _merge(self, photo: Path, decisions: Sequence[Decision], library: TagNames) -> None:
        """Read and write under one lock, so that another WriteTags loses nothing. A failure stops no other photo."""
        target = self._sidecars.to_write(photo)
        try:
            with folder_lock(photo.parent):
                self._sidecars.notice_new(photo)
                standing = self._write_sidecars(photo, decisions, library)
                if self._into_photos:
                    target = photo
                    self._write_photo(photo, standing)
        except (UnreadableItem, InputError) as reason:
            self._outcome.refusals.append(f"{target} was not written, as {str(reason).removesuffix('.')}.")
        except OSError as error:
            self._outcome.refusals.append(f"{target} was not written: {error.strerror}.")

    def _write_sidecars(self, photo: Path, decisions: Sequence[Decision], library: TagNames) -> list[Decision]:
        """Return the decisions that stand, with their tags' whole paths."""
        found = self._sidecars.read(photo)
        meanings = {one: found.meaning_of(one, found.tags, library) for one in decisions}
        self._outcome.undone += [one for one, meant in meanings.items() if meant is None]
        standing = {one: meant for one, meant in meanings.items() if meant}
        new = {one: meant for one, meant in standing.items() if not found.history.has_carried_out(one)}
        last = list({tag_key(one.label): one for one in new.values()}.values())  # two spellings may name one tag

        packets = {path: Packet(path.read_bytes()) for path in self._sidecars.own(photo)}
        packets = packets or {self._sidecars.to_write(photo): Packet()}
        added = [one.label for one in last if one.accepted and tag_key(one.label) not in keys_of(found.tags)]
        removed = [one.label for one in last if not one.accepted and self._holds(photo, found, packets, one.label)]
        if added or removed:
            history = replace(found.history, tags=marks_of(found.tags)).after_decisions(list(new), last)
            tags = [tag for tag in (*found.tags, *added) if tag_key(tag) not in keys_of(removed)]
            change = Change(next(iter(packets)), added, removed)
            for path in packets:
                refuse_read_only(path)
            if not self._dry_run:
                self._store(photo, packets, replace(found, tags=tags, history=history), change)
            self._outcome.sidecars.append(change)
        return list(standing.values())

    def _store(self, photo: Path, packets: dict[Path, Packet], decided: PhotoTags, change: Change) -> None:
        """The first sidecar gets all the photo's tags, since a manager that finds a list there looks no further."""
        (first_path, first), *others = packets.items()
        for path, packet in others:
            before = packet.to_bytes()
            remove_tags(packet, change.removed)
            if packet.to_bytes() != before:
                rewrite(path, packet.to_bytes(), like=photo)

        remove_tags(first, [*change.removed, *change.added])  # the added ones may be there as guesses
        add_tags(first, decided.tags)
        first.set_entries(ACCEPTED, [*first.entries(ACCEPTED), *change.added])
        decided.history.looking_at(self._sidecars.places(photo, first)).store_in(first)
        rewrite(first_path, first.to_bytes(), like=photo)
        self._sidecars.notice_new(photo)

    def _write_photo(self, photo: Path, decisions: Sequence[Decision]) -> None:
        added, removed = write_into_photo(photo, decisions, dry_run=self._dry_run)
        if not (added or removed):
            return
        self._outcome.photos.append(Change(photo, added, removed))
        found = self._sidecars.read(photo)
        if found.history.places and not self._dry_run:  # so that undoing this in Lightroom counts as an edit
            path = self._sidecars.to_write(photo)
            packet = Packet(path.read_bytes())
            found.history.store_in(packet)
            rewrite(path, packet.to_bytes(), like=photo)

    def _holds(self, photo: Path, found: PhotoTags, packets: dict[Path, Packet], tag: str) -> bool:
        """Return True if the tag is anywhere from which a manager or a later run could take it."""
        lists = [KeywordLists(packet) for packet in packets.values()]
        in_xmp = [one for own in lists for tags in (*own.owned.values(), own.guesses()) for one in tags]
        texts = [decode_leniently(read_bytes(path)) for path in self._sidecars.texts(photo)]
        if self._sources.encoding:
            texts += map(self._sources.read_text, self._sidecars.texts(photo))
        if takeout := find_takeout(photo):
            with suppress(UnreadableItem):
                texts += read_takeout(takeout).people
        is_in_text = any(tag_key(tag) in tag_key(text) for text in (*texts, *self._listed[photo]))
        return is_in_text or tag_key(tag) in keys_of([*found.tags, *in_xmp])


def _listed_texts(data: Path, root: Path, files: Sequence[Path], sources: Sources) -> dict[Path, list[str]]:
    """Return the tag list's whole cell for each photo, as WriteTags is not told how to cut it into tags."""
    texts: dict[Path, list[str]] = defaultdict(list)
    locator = Locator(root, [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES])
    with suppress(InputError):  # a run says what is wrong with the list
        lists = find_tag_lists(root, files, "", sources)[0] if data == root else [read_tag_list(data, "", sources)]
        for name, cells, _ in (entry for tag_list in lists for entry in tag_list.entries("none")):
            with suppress(UnreadableItem):
                texts[locator.find(name)] += cells
    return texts


def refuse_read_only(path: Path) -> None:
    if path.exists() and not path.stat().st_mode & 0o222:
        raise UnreadableItem(f"{path.name} is read-only")
    if not path.parent.stat().st_mode & 0o222:
        raise UnreadableItem("its folder is read-only")
