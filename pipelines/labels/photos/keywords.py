"""The keywords inside an image file: XMP, IPTC and EXIF."""

import re
import struct
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image, ImageFile, IptcImagePlugin, PngImagePlugin, TiffImagePlugin

from pipelines._errors import UnreadableItem
from pipelines.io.images import explain_failure, open_image
from pipelines.io.text import decode_leniently
from pipelines.labels.photos.xmp import Packet
from pipelines.labels.photos.xmp_reading import KeywordLists
from pipelines.labels.tag_names import clean_tags, distinct, split_joined

_IPTC_KEYWORDS = (2, 25)
_IPTC_KEYWORD_START = re.compile(b"\x1c\x02\x19(..)", re.DOTALL)  # with its length
_GIF_XMP = re.compile(b"\x21\xff\x0bXMP DataXMP(.*?)\x01\xff\xfe", re.DOTALL)
_JPEG_XMP_EXTENSION = b"http://ns.adobe.com/xmp/extension/\0"
_EXTENSION_HEADER_BYTES = len(_JPEG_XMP_EXTENSION) + 40  # then a digest, the whole length, and this piece's offset


class EmbeddedKeywords(NamedTuple):
    xmp: Packet
    iptc: list[str]
    explorer: list[str]  # Windows' own

    @property
    def tags(self) -> list[str]:
        """Those of the first kind that has any."""
        return KeywordLists(self.xmp).tags(in_photo=True) or distinct(split_joined(self.iptc) or self.explorer)


def embedded_tags(path: Path) -> list[str]:
    return embedded_keywords(path).tags


def embedded_keywords(path: Path) -> EmbeddedKeywords:
    try:
        with open_image(path) as image:
            if image.format == "PNG":
                parts, iptc = _png_metadata(path)
            else:
                parts, iptc = _xmp_parts(image, path), _iptc_keywords(image)
            explorer = _explorer_keywords(image)
    except UnreadableItem:
        raise
    except Exception as error:  # decoders raise nearly anything on damaged bytes
        raise UnreadableItem(explain_failure(path, error)) from error
    return EmbeddedKeywords(Packet.to_read(*filter(None, parts)), clean_tags(map(decode_leniently, iptc)), explorer)


def _xmp_parts(image: ImageFile.ImageFile, path: Path) -> list[bytes | str]:
    """Pillow passes over a GIF's XMP, and over the part of a JPEG's that does not fit one segment."""
    if image.format == "GIF":
        return _GIF_XMP.findall(path.read_bytes())[:1]
    pieces = sorted(content for _, content in getattr(image, "applist", ()) if content.startswith(_JPEG_XMP_EXTENSION))
    extension = b"".join(piece[_EXTENSION_HEADER_BYTES:] for piece in pieces)
    try:
        Packet(extension)
    except UnreadableItem:  # editors often leave it cut off, and the main part is still good
        extension = b""
    return [image.info.get("xmp", b""), extension]


def _iptc_keywords(image: ImageFile.ImageFile) -> list[bytes]:
    if isinstance(image, TiffImagePlugin.TiffImageFile) and TiffImagePlugin.IPTC_NAA_CHUNK not in image.tag_v2:
        return []
    try:
        found = (IptcImagePlugin.getiptcinfo(image) or {}).get(_IPTC_KEYWORDS) or []
    except (SyntaxError, OSError, struct.error):  # damaged IPTC must not hide the photo's XMP
        return []
    return [found] if isinstance(found, bytes) else [word for word in found if word]


def _explorer_keywords(image: Image.Image) -> list[str]:
    if "exif" not in image.info:  # asking a PNG for more would decode it
        return []
    try:
        stored = bytes(image.getexif().get(ExifTags.Base.XPKeywords, b""))
    except (SyntaxError, TypeError, ValueError, struct.error):  # nor must damaged EXIF
        return []
    return clean_tags(stored.decode("utf-16-le", errors="replace").rstrip("\0").split(";"))


def _png_metadata(path: Path) -> tuple[list[bytes | str], list[bytes]]:
    """Return its XMP and its IPTC keywords. ImageMagick, GIMP and ExifTool store them as "raw profiles" in hex."""
    texts = _png_texts(path)

    def profile(kind: str) -> bytes:
        digits = texts.get(f"Raw profile type {kind}", "").split()[2:]  # after its kind and its length
        return bytes.fromhex("".join(digits))

    iptc = profile("iptc") or profile("8bim")
    starts = _IPTC_KEYWORD_START.finditer(iptc)
    keywords = [iptc[start.end() : start.end() + int.from_bytes(start[1])] for start in starts]
    return [texts.get("XML:com.adobe.xmp") or profile("xmp")], keywords


def _png_texts(path: Path) -> dict[str, str]:
    """Read a PNG's texts, including those after the pixels, which Pillow reaches only by decoding the image."""
    with path.open("rb") as file:
        file.seek(8)
        chunks = PngImagePlugin.PngStream(file)
        while len(header := file.read(8)) == 8:
            length, kind = struct.unpack(">I4s", header)
            start = file.tell()
            if kind in (b"tEXt", b"zTXt", b"iTXt"):
                chunks.call(kind, start, length)
            file.seek(start + length + 4)
    return {name: str(text) for name, text in chunks.im_text.items()}
