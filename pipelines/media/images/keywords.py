"""Keywords and dates as photo managers store them: XMP, IPTC and EXIF."""

import re
import struct
from pathlib import Path

from defusedxml import ElementTree
from PIL import ExifTags, Image, ImageFile, IptcImagePlugin, TiffImagePlugin

from pipelines._errors import UnreadableItem
from pipelines.io.text import decode_leniently
from pipelines.media.images.decoding import explain_failure, open_image
from pipelines.media.images.tags import clean_tags

_SUBJECT = "{http://purl.org/dc/elements/1.1/}subject"
_HIERARCHY = "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject"
_IPTC_KEYWORDS = (2, 25)


def xmp_keywords(packet: bytes | str) -> list[str]:
    """Return dc:subject, or failing that the leaves of Lightroom's keyword hierarchy."""
    text = packet if isinstance(packet, str) else decode_leniently(packet)
    try:
        document = ElementTree.fromstring(re.sub(r"<\?.*?\?>", "", text, flags=re.DOTALL).strip("\0 \t\r\n"))
    except (ElementTree.ParseError, ValueError) as error:
        raise UnreadableItem(f"its XMP keywords are damaged ({error})") from None
    flat = clean_tags(text for element in document.iter(_SUBJECT) for text in element.itertext())
    paths = (text for element in document.iter(_HIERARCHY) for text in element.itertext())
    return flat or clean_tags(path.rpartition("|")[2] for path in paths)


def embedded_keywords(path: Path) -> list[str]:
    """Return the XMP keywords in an image file, else the IPTC ones, else those of Windows' Explorer."""
    try:
        with open_image(path) as image:
            packet = image.info.get("xmp")
            if not packet and image.format == "PNG":
                packet = _late_png_xmp(path)
            keywords = xmp_keywords(packet) if packet else []
            return keywords or _iptc_keywords(image) or _explorer_keywords(image)
    except UnreadableItem:
        raise
    except Exception as error:  # decoders raise nearly anything on damaged bytes
        raise UnreadableItem(explain_failure(path, error)) from error


def time_taken(path: Path) -> str:
    """Return EXIF's date of the exposure, or "" if there is none."""
    try:
        with open_image(path) as image:
            exif = image.getexif()
            taken = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
            return str(taken or exif.get(ExifTags.Base.DateTime, "")).strip("\0 ")
    except Exception:  # the damage is reported when the image is decoded
        return ""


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
