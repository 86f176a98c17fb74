"""The keywords and the date inside an image file: XMP, IPTC and EXIF."""

import struct
from contextlib import suppress
from pathlib import Path

from PIL import ExifTags, Image, ImageFile, IptcImagePlugin, TiffImagePlugin

from pipelines._errors import InputError, UnreadableItem
from pipelines.io.text import decode_leniently
from pipelines.io.times import parse_time
from pipelines.media.images.decoding import explain_failure, open_image
from pipelines.media.images.tags import clean_tags
from pipelines.media.images.xmp import Keywords, xmp_keywords

_IPTC_KEYWORDS = (2, 25)


def embedded_keywords(path: Path) -> Keywords:
    """Return the XMP keywords in an image file, else the IPTC ones, else those of Windows' Explorer."""
    try:
        with open_image(path) as image:
            packet = image.info.get("xmp")
            if not packet and image.format == "PNG":
                packet = _late_png_xmp(path)
            keywords = xmp_keywords(packet) if packet else Keywords()
            return keywords if keywords.tags else Keywords(_iptc_keywords(image) or _explorer_keywords(image))
    except UnreadableItem:
        raise
    except Exception as error:  # decoders raise nearly anything on damaged bytes
        raise UnreadableItem(explain_failure(path, error)) from error


def time_taken(path: Path) -> float | None:
    """Return EXIF's date of the exposure, if it has a true one. A camera whose clock is not set writes zeros."""
    try:
        with open_image(path) as image:
            exif = image.getexif()
            taken = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
            written = [taken, exif.get(ExifTags.Base.DateTime)]
    except Exception:  # the damage is reported when the image is decoded
        return None
    for text in filter(None, written):
        with suppress(InputError):
            return parse_time(str(text).strip("\0 "), "")
    return None


def _iptc_keywords(image: ImageFile.ImageFile) -> list[str]:
    if isinstance(image, TiffImagePlugin.TiffImageFile) and TiffImagePlugin.IPTC_NAA_CHUNK not in image.tag_v2:
        return []
    found = (IptcImagePlugin.getiptcinfo(image) or {}).get(_IPTC_KEYWORDS) or []
    words = [found] if isinstance(found, bytes) else found
    return clean_tags(decode_leniently(word) for word in words if word)


def _explorer_keywords(image: Image.Image) -> list[str]:
    if "exif" not in image.info:  # asking a PNG for more would decode it
        return []
    stored = image.getexif().get(ExifTags.Base.XPKeywords, b"")
    return clean_tags(bytes(stored).decode("utf-16-le", errors="replace").rstrip("\0").split(";"))


def _late_png_xmp(path: Path) -> bytes:
    """Find XMP that follows the pixels, which Pillow reaches only by decoding them."""
    with path.open("rb") as file:
        file.seek(8)
        while len(header := file.read(8)) == 8:
            length, kind = struct.unpack(">I4s", header)
            end = file.tell() + length + 4
            if kind == b"iTXt":
                chunk = file.read(length)
                if chunk.startswith(b"XML:com.adobe.xmp\0\0"):
                    return chunk[20:].split(b"\0", 2)[-1]
            file.seek(end)
    return b""
