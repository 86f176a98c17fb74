"""Bytes as text, and text as it can be shown and stored."""

import codecs
import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pipelines._errors import InputError
from pipelines.io.sizes import pieces_of

WINDOWS_1252 = "cp1252"
# The library offers utf_16 and utf_32 only for bytes that begin with their byte-order mark.
_USUAL_ENCODINGS = ["utf_16", "utf_32", "utf_8", WINDOWS_1252]
_WIDE_ENCODINGS = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_KEPT_WHILE_MEASURING = 2**27


class DecodedText(NamedTuple):
    text: str
    encoding: str


class UndecodableFile(InputError):
    """The file is not text, or is in another encoding."""


def parse_encoding(flag: str, text: str) -> str:
    """Python's name for the encoding that `flag` gives, or "" if it gives none."""
    if not text:
        return ""
    try:
        "a".encode(text)  # unlike a lookup, this refuses codecs that are not for text, such as base64
    except (LookupError, ValueError):
        raise InputError(f"{flag} must name a text encoding, such as utf-8 or cp1251; got {text!r}.") from None
    return codecs.lookup(text).name


def decode(content: bytes, encoding: str = "") -> DecodedText:
    """Decode as `encoding`, or without one as Unicode or Windows-1252. Raise UnicodeError if the bytes do not fit."""
    if encoding:
        return DecodedText(content.decode(encoding).removeprefix("\ufeff"), encoding)
    from charset_normalizer import from_bytes

    # The library ranks by how the text looks. Left to that, it takes "café" for two Chinese characters, or "ü" for
    # "Ã¼". So UTF-16 without a mark is offered only where every other byte tends to be zero, and Windows-1252 is last.
    start = content[:400]
    is_wide = abs(start[0::2].count(0) - start[1::2].count(0)) > max(len(start) / 5, 1)
    candidates = _WIDE_ENCODINGS if is_wide else _USUAL_ENCODINGS
    matches = from_bytes(content, cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False)
    if not matches:
        raise UnicodeError("neither Unicode nor Windows-1252")
    best = min(matches, key=lambda match: match.encoding == WINDOWS_1252)
    return DecodedText(str(best), best.encoding)


def decode_leniently(content: bytes) -> str:
    """Decode a name or metadata, which --encoding does not cover and which is not worth refusing a file for."""
    try:
        return decode(content).text
    except UnicodeError:
        return content.decode(WINDOWS_1252, errors="replace")


def decode_file(path: Path, encoding: str = "", *, as_written: bool = False) -> DecodedText:
    """Return the file's text. Unless it is wanted `as_written`, it has plain line ends and composed accents."""
    try:
        text, used = decode(read_bytes(path), encoding)
    except UnicodeError:
        tried = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise UndecodableFile(f"{path} is not plain text in {tried}. Name its encoding with --encoding.") from None
    if as_written:
        return DecodedText(text.rstrip("\x1a\0"), used)
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a\0")
    return DecodedText(unicodedata.normalize("NFC", text), used)


def read_bytes(path: Path) -> bytes:
    """Return the content, unpacked if it is gzip's. A large file is measured to its end before any of it is kept."""
    pieces = []
    size = 0
    for piece in pieces_of(path):
        size += len(piece)
        if size <= _KEPT_WHILE_MEASURING:
            pieces.append(piece)
    return b"".join(pieces if size <= _KEPT_WHILE_MEASURING else pieces_of(path))


def suffix_of(path: Path) -> str:
    """Return the extension in lower case, looking through .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def composed(text: str) -> str:
    """Compose the accents, and drop whatever UTF-8 cannot store."""
    return text if text.isascii() else unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def visible(text: str) -> str:
    """Remove control characters and a terminal's colours."""
    return _INVISIBLE.sub("", text)


def printable(name: str) -> str:
    """Return a file's name as text that can be shown and stored: composed accents, no undecodable bytes."""
    if not name.isprintable():  # Python holds the bytes that it could not decode as lone surrogates
        name = decode_leniently(name.encode("utf-8", errors="surrogateescape"))
    return unicodedata.normalize("NFC", name)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def abridged(names: list[str], most: int) -> str:
    """Return the first `most` names, and dots if there are more."""
    shown = ", ".join(names[:most])
    return f"{shown}, ..." if len(names) > most else shown


def some(names: Sequence[str], most: int = 8) -> str:
    """Return the first few names, and how many more there are."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown
