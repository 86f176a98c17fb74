"""Text files in whatever encoding they were saved."""

import codecs
import re
import unicodedata
from pathlib import Path

from pipelines.io.sizes import check_delimited, pieces_of

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_KEPT_WHILE_MEASURING = 2**27


def suffix_of(path: Path) -> str:
    """The extension in lower case, looking through .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    """The content, unpacked if it is gzip's."""
    pieces, size = [], 0
    for piece in pieces_of(path):
        if (size := size + len(piece)) <= _KEPT_WHILE_MEASURING:
            pieces.append(piece)
    return b"".join(pieces if size <= _KEPT_WHILE_MEASURING else pieces_of(path))


def read_table_text(path: Path) -> str:
    """The text of a table, unless that is too large."""
    check_delimited(path)
    return read_text(path)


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


def composed(text: str) -> str:
    """With composed accents, and nothing that UTF-8 cannot store."""
    return text if text.isascii() else unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def visible(text: str) -> str:
    """Without control characters and a terminal's colours."""
    return _INVISIBLE.sub("", text)


def printable(name: str) -> str:
    """A file's name as text that can be shown and stored: composed accents, no undecodable bytes."""
    return unicodedata.normalize("NFC", decode_text(name.encode("utf-8", errors="surrogateescape")))
