"""The tags that photo managers keep in XMP.

They use three lists. dc:subject is flat, and may hold a tag's parents beside it. Lightroom and darktable write whole
paths into lr:hierarchicalSubject, and digiKam and Immich write them into digiKam:TagsList. A manager updates only the
lists that it knows, so the three can disagree.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pipelines.labels.photos.xmp import Field, Packet
from pipelines.labels.tag_names import LEVELS, distinct, keys_of, leaf_of, levels_of, path_of, split_joined, tag_key

FLAT = Field("dc", "http://purl.org/dc/elements/1.1/", "subject")
LIGHTROOM = Field("lr", "http://ns.adobe.com/lightroom/1.0/", "hierarchicalSubject")
DIGIKAM = Field("digiKam", "http://www.digikam.org/ns/1.0/", "TagsList", "Seq")
ACCEPTED = Field("mlcore", "urn:mlcore-pipelines:xmp:1/", "Accepted")  # suggestions that the owner accepted
GUESSED = ACCEPTED._replace(name="Guessed")  # marks plain keywords as guesses, in sidecars that users may still have
GUESSES = "Guessed by mlcore"  # the parent of a model's guesses. Unlike a field of ours, every manager keeps it

_DARKTABLE = "http://darktable.sf.net/"
_UNNAMED_FACES = keys_of(
    path_of([people, state])
    for people, states in {
        "People": ("Unknown", "Unconfirmed", "Ignored"),
        "Personen": ("Unbekannt", "Unbestätigt", "Ignoriert"),
        "Personnes": ("Inconnu", "Non confirmé", "Ignoré"),
    }.items()
    for state in states
)


@dataclass(frozen=True)
class KeywordLists:
    """What a packet's three lists hold, each entry as a tag with its whole path."""

    packet: Packet

    def entries(self, field: Field) -> list[str]:
        """Return the list's entries, with keywords that were joined into one entry taken apart."""
        entries = self.packet.entries(field)
        paths = [*self.packet.entries(DIGIKAM), *(one for one in self.packet.entries(LIGHTROOM) if LEVELS in one)]
        if len(entries) == 1 and any(path.endswith(entries[0]) for path in paths):
            return entries  # another list shows that the comma is part of the name
        return split_joined(entries)

    def tag_of_slashed(self, entry: str) -> str:
        """Read a path with slashes. The other lists tell where a slash is part of a name, as in AC/DC."""
        for path in self._lightroom_paths:
            if _slashed_key(path) == _slashed_key(entry):
                return path
        levels = [level.replace(LEVELS, "/") for level in entry.split("/")]  # Immich writes a name's slash as a bar
        flat = {_slashed_key(name): name for name in self.entries(FLAT)}
        for depth in reversed(range(len(levels))):
            name = flat.get(_slashed_key("/".join(levels[depth:])))
            if name:
                return path_of([*levels[:depth], *levels_of(name)])
        return path_of(levels)

    @cached_property
    def paths(self) -> dict[Field, list[str]]:
        """All that each list holds, with the guesses and the managers' own bookkeeping."""
        lightroom = self._lightroom_paths
        digikam = [self.tag_of_slashed(entry) for entry in self.entries(DIGIKAM)]
        return {FLAT: self._flat_tags(lightroom, digikam), LIGHTROOM: lightroom, DIGIKAM: digikam}

    @cached_property
    def owned(self) -> dict[Field, list[str]]:
        """The owner's tags in each list."""
        guessed = keys_of(self.packet.entries(GUESSED))
        return {
            field: distinct(tag for tag in paths if tag and not _is_bookkeeping(tag) and tag_key(tag) not in guessed)
            for field, paths in self.paths.items()
        }

    def guesses(self) -> list[str]:
        filed = [levels_of(path) for paths in self.paths.values() for path in paths]
        guessed = [path_of(levels[1:]) for levels in filed if levels[:1] == [GUESSES]]
        return distinct([*guessed, *self.packet.entries(GUESSED)])

    def tags(self, *, in_photo: bool = False) -> list[str]:
        """Return the owner's tags. Where the lists disagree, follow the one that was probably written last."""
        flat, lightroom, digikam = self.owned.values()
        if not digikam:
            return distinct([*flat, *lightroom])
        have_a_tag_in_common = not keys_of(digikam).isdisjoint(keys_of([*flat, *lightroom]))
        if in_photo or self._was_saved_by_lightroom_or_darktable():  # Immich never writes into a photo
            return distinct([*flat, *lightroom, *([] if have_a_tag_in_common else digikam)])
        # Immich edits digiKam's list alone. What it was shown and then left out, the owner has removed.
        shown = keys_of(lightroom or (flat if have_a_tag_in_common else []))
        return distinct([*digikam, *(tag for tag in flat if tag_key(tag) not in shown)])

    @cached_property
    def _lightroom_paths(self) -> list[str]:
        return [path_of(levels_of(entry)) for entry in self.entries(LIGHTROOM)]

    def _flat_tags(self, lightroom: Sequence[str], digikam: Sequence[str]) -> list[str]:
        """A flat keyword stands for the paths that end in it. One that is only a path's parent is no tag."""
        parents = keys_of(level for path in (*lightroom, *digikam) for level in levels_of(path)[:-1])
        tags = []
        for entry in self.entries(FLAT):
            paths = _named_by(entry, lightroom) or _named_by(entry, digikam)
            if paths or tag_key(entry) in parents:
                tags += paths
            else:
                tags.append(path_of(levels_of(entry)))
        return tags

    def _was_saved_by_lightroom_or_darktable(self) -> bool:
        toolkit = self.packet.toolkit
        return toolkit.startswith("Adobe") or ("Exiv2" in toolkit and self.packet.uses(_DARKTABLE))


def _named_by(entry: str, paths: Sequence[str]) -> list[str]:
    return [path for path in paths if _slashed_key(entry) in (_slashed_key(leaf_of(path)), _slashed_key(path))]


def _slashed_key(path: str) -> str:
    """Return a key that is the same however a manager writes the path."""
    return tag_key(re.sub(r"[/\\]", LEVELS, path))


def _is_bookkeeping(tag: str) -> bool:
    root, *below = levels_of(tag)
    is_darktables = root == "darktable" and bool(below)
    return is_darktables or root in (GUESSES, "_Digikam_Internal_Tags_") or tag_key(tag) in _UNNAMED_FACES
