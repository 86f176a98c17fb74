"""Text files in whatever encoding they were saved."""

import codecs
import gzip
import unicodedata
import zlib
from pathlib import Path

from pipelines._errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def suffix_of(path: Path) -> str:
    """The extension in lower case, looking through .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    """The content, unpacked if it is gzip's."""
    content = path.read_bytes()
    try:
        return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(f"{path} is a gzip file that is damaged or cut off.") from None


def read_text(path: Path) -> str:
    """Return the text with plain line ends and composed accents."""
    text = decode_text(read_bytes(path)).replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text.rstrip("\x1a\0"))


def decode_text(content: bytes) -> str:
    """Follow a byte-order mark; else recognise UTF-16 by its zeros; else UTF-8; else Windows-1252."""
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return content.decode(encoding, errors="replace")
    even, odd = content[0:400:2].count(0), content[1:400:2].count(0)
    if max(even, odd) > len(content[:400]) / 5:
        return content.decode("utf-16-le" if odd > even else "utf-16-be", errors="replace")
    text = content.decode("utf-8-sig", errors="replace")
    broken = text.count("\ufffd") - content.count("\ufffd".encode())
    # Valid multi-byte sequences hardly arise by chance: if they prevail, this is UTF-8 with a few faults.
    if broken == 0 or sum(character > "\x7f" for character in text) > 2 * broken:
        return text
    return content.decode("cp1252", errors="replace")


def printable(name: str) -> str:
    """A file's name as text that can be shown and stored: composed accents, no undecodable bytes."""
    return unicodedata.normalize("NFC", decode_text(name.encode("utf-8", errors="surrogateescape")))
