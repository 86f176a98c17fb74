"""The owner's decisions, into the sidecars that their photo manager reads. No photo is ever opened for writing."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pipelines._errors import UnreadableItem
from pipelines._progress import Track
from pipelines.datasets.corrections import matched, read_corrections
from pipelines.datasets.dataset import Decision
from pipelines.io.atomic import write_atomically
from pipelines.io.sources import Sources
from pipelines.io.text import printable
from pipelines.media.images.decoding import IMAGE_SUFFIXES, quiet_decoders
from pipelines.media.images.sidecars import Sidecars
from pipelines.media.images.tags import tag_key
from pipelines.media.images.xmp import EMPTY_PACKET, Hierarchy, guesses_in, with_decisions


@dataclass
class Change:
    sidecar: Path
    content: bytes
    added: list[str]
    removed: list[str]

    def write(self) -> None:
        target = Path(os.path.realpath(self.sidecar))  # a link stays a link
        write_atomically(target, self.content, mode=target.stat().st_mode if target.exists() else None)


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # items of the corrections that are not among the photos


def plan_sidecars(root: Path, corrections: str, sources: Sources, track: Track) -> Plan:
    files = sources.files_in(root, IMAGE_SUFFIXES | {".xmp"})
    photos = {printable(path.relative_to(root).as_posix()): path for path in files if path.suffix.lower() != ".xmp"}
    decisions = matched(read_corrections(corrections, sources, tag_key), photos, corrections)
    by_photo: dict[str, list[Decision]] = defaultdict(list)
    for decision in decisions:
        by_photo[decision.item].append(decision)
    sidecars, plan = Sidecars(files, sources), Plan(unknown=[name for name in by_photo if name not in photos])
    with quiet_decoders():
        known = _usual_hierarchies(track(list(photos.values()), "Reading keywords"), sidecars)
        for name in sorted(by_photo.keys() & photos.keys()):
            try:
                change = _change_for(photos[name], by_photo[name], sidecars, known)
            except UnreadableItem as reason:
                plan.refusals.append(f"{sidecars.to_write(photos[name])} was not written, as {reason}.")
            else:
                if change.added or change.removed:
                    plan.changes.append(change)
    return plan


def _usual_hierarchies(photos: Iterable[Path], sidecars: Sidecars) -> dict[str, Hierarchy]:
    """Where the owner most often files each tag. One that is mostly left at the top stays there."""
    uses: dict[str, Counter[Hierarchy]] = defaultdict(Counter)
    for photo in photos:
        with suppress(UnreadableItem):
            keywords = sidecars.keywords_here_or_within(photo)
            for tag in keywords.tags:
                uses[tag][keywords.hierarchies.get(tag, (tag,))] += 1
    return {tag: max(own, key=lambda levels: (own[levels], len(levels))) for tag, own in uses.items()}


def _change_for(
    photo: Path, decisions: Sequence[Decision], sidecars: Sidecars, known: Mapping[str, Hierarchy]
) -> Change:
    sidecar, own = sidecars.to_write(photo), sidecars.keywords_here_or_within(photo)
    if sidecar.exists() and not sidecar.stat().st_mode & 0o222:
        raise UnreadableItem("it is read-only")
    packet = sidecar.read_bytes() if sidecar.exists() else EMPTY_PACKET
    owned = set(map(tag_key, own.tags))
    written = owned | set(map(tag_key, guesses_in(packet)))
    added = [one.label for one in decisions if one.accepted and tag_key(one.label) not in owned]
    removed = [one.label for one in decisions if not one.accepted and tag_key(one.label) in written]
    return Change(sidecar, with_decisions(packet, own, added, removed, known), added, removed)
