"""Decisions into the photos themselves, for Lightroom, which reads no sidecar for a JPEG. ExifTool does the writing."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pipelines._errors import InputError, UnreadableItem
from pipelines.datasets.dataset import Decision
from pipelines.labels.photos.keywords import EmbeddedKeywords, embedded_keywords
from pipelines.labels.photos.xmp_editing import KEYWORD_FIELDS, add_tags, names_to_remove, remove_tags
from pipelines.labels.photos.xmp_reading import DIGIKAM, FLAT, LIGHTROOM, KeywordLists
from pipelines.labels.tag_names import keys_of, split_joined, tag_key


def find_exiftool() -> str:
    program = shutil.which("exiftool")
    if program is None:
        raise InputError("--into-photos needs ExifTool (https://exiftool.org), and exiftool is not on the PATH.")
    return program


def write_into_photo(photo: Path, decisions: Sequence[Decision], *, dry_run: bool) -> tuple[list[str], list[str]]:
    """Change the photo's own keywords by these decisions alone. Return the tags that it gains and those it loses."""
    keywords = embedded_keywords(photo)
    held = keys_of(keywords.tags)
    held_anywhere = held | keys_of([*split_joined(keywords.iptc), *keywords.explorer])
    added = [one.label for one in decisions if one.accepted and tag_key(one.label) not in held]
    removed = [one.label for one in decisions if not one.accepted and tag_key(one.label) in held_anywhere]
    if not (added or removed):
        return [], []
    if not photo.stat().st_mode & 0o222:
        raise UnreadableItem("it is read-only")
    if not dry_run:
        _run(photo.resolve(), _assignments(keywords, added, removed))
    return added, removed


def _assignments(keywords: EmbeddedKeywords, added: Sequence[str], removed: Sequence[str]) -> list[str]:
    packet = keywords.xmp
    kept = [tag for tag in keywords.tags if tag_key(tag) not in keys_of(removed)]
    names = names_to_remove(KeywordLists(packet), removed)
    before = {field: packet.entries(field) for field in KEYWORD_FIELDS}
    remove_tags(packet, removed)
    add_tags(packet, [*kept, *added], (FLAT, LIGHTROOM, DIGIKAM) if packet.has(DIGIKAM) else (FLAT, LIGHTROOM))

    values = {
        f"XMP-{field.prefix}:{field.name}": packet.entries(field)
        for field in KEYWORD_FIELDS
        if packet.entries(field) != before[field]
    }
    if not names.isdisjoint(keys_of(keywords.explorer)):
        values["EXIF:XPKeywords"] = [";".join(word for word in keywords.explorer if tag_key(word) not in names)]
    iptc = split_joined(keywords.iptc)
    if not names.isdisjoint(keys_of(iptc)):
        values["IPTC:Keywords"] = [word for word in iptc if tag_key(word) not in names]
        values["Photoshop:IPTCDigest"] = ["new"]  # or Lightroom would take IPTC for newer than XMP
    return [f"-{name}={_escaped(text)}" for name, texts in values.items() for text in texts or [""]]


def _escaped(text: str) -> str:
    """Write the text as HTML's numbered characters, which ExifTool reads with -E, so it cannot pass for an option."""
    return "".join(letter if letter.isascii() and letter.isalnum() else f"&#{ord(letter)};" for letter in text)


def _run(photo: Path, assignments: Sequence[str]) -> None:
    Path(f"{photo}_exiftool_tmp").unlink(missing_ok=True)  # a killed ExifTool's draft, which would stop this one
    command = [find_exiftool(), "-q", "-E", "-@", "-", str(photo)]
    done = subprocess.run(command, input="\n".join(assignments), capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise UnreadableItem(f"ExifTool refuses it ({' '.join(done.stderr.split())})")
