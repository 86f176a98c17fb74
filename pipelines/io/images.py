"""Decode an image file to the upright RGB picture that a viewer would show."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, PngImagePlugin, UnidentifiedImageError

from pipelines._errors import InputError, UnreadableItem
from pipelines.io.limits import PIXELS, OverLimit
from pipelines.io.times import parse_time

_DECODERS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF", "HEIF")
_READABLE = frozenset(
    ".jpg .jpeg .jpe .jfif .png .webp .tif .tiff .bmp .gif .pgm .ppm .heic .heif .hif .avif".split()  # noqa: SIM905
)
RAW_SUFFIXES = frozenset([".cr2", ".cr3", ".nef", ".arw", ".dng", ".raf", ".orf", ".rw2", ".nrw", ".pef", ".srw"])
# Raw files are listed too, so that they are named and not passed over.
IMAGE_SUFFIXES = _READABLE | RAW_SUFFIXES
RAW_FAULT = "camera raw files are not read: export it as JPEG"
NO_IMAGES = "has no images (JPEG, PNG, HEIC, AVIF, WebP, TIFF or BMP)."
_BIT_DEPTHS = (8, 10, 12, 14, 16)


@contextmanager
def quiet_decoders() -> Iterator[None]:
    """Silence Pillow's remarks on odd metadata and large pictures. Enter it before starting threads."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield


def open_image(path: Path) -> ImageFile.ImageFile:
    """Read the header alone. Only raster decoders are tried, whatever the file claims to be."""
    if path.suffix.lower() in RAW_SUFFIXES:  # Pillow would open many as the TIFF thumbnail that they start with
        raise UnreadableItem(RAW_FAULT)
    _prepare_decoders()
    if Image.MAX_IMAGE_PIXELS and PIXELS.value > 2 * Image.MAX_IMAGE_PIXELS:  # Pillow refuses past twice its own
        Image.MAX_IMAGE_PIXELS = int(min(PIXELS.value, 2**62) / 2) + 1
    try:
        image = Image.open(path, formats=_DECODERS)
    except Image.DecompressionBombError:
        raise PIXELS.refusal("the image") from None
    if image.width * image.height > PIXELS.value:
        image.close()
        raise PIXELS.refusal("the image")
    return image


@cache
def _prepare_decoders() -> None:
    from pillow_heif import register_heif_opener

    register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # or 1 MB of metadata would make a PNG damaged


def read_image(path: Path, *, longest_side: int = 448) -> Image.Image:
    """Return the picture in RGB, upright, on white, and no larger than `longest_side`."""
    try:
        with open_image(path) as stored:
            share = min(2 * longest_side / max(stored.size), 1)  # a JPEG is decoded at no more than it needs
            stored.draft(None, (math.ceil(share * stored.width), math.ceil(share * stored.height)))
            ImageOps.exif_transpose(stored, in_place=True)
            picture = _on_white(_to_eight_bits(stored))
    except UnreadableItem:
        raise
    except OverLimit as error:
        raise error.for_item() from MemoryError()
    except Exception as error:  # decoders raise nearly anything on damaged bytes
        raise UnreadableItem(explain_failure(path, error)) from error
    picture.thumbnail((longest_side, longest_side), Image.Resampling.BICUBIC)
    return picture


def encode_thumbnail(picture: Image.Image, *, side: int = 112) -> bytes:
    """Return a small JPEG of the picture, for reports."""
    small = picture.copy()
    small.thumbnail((side, side))
    encoded = io.BytesIO()
    small.save(encoded, "JPEG", quality=75, comment=b"")
    return encoded.getvalue()


def encode_for_review(picture: Image.Image) -> bytes:
    """Return a JPEG that is large enough to judge its tags by."""
    return encode_thumbnail(picture, side=360)


def _to_eight_bits(picture: Image.Image) -> Image.Image:
    if not picture.mode.startswith(("I", "F")):
        return picture
    # Pillow's own conversion clips deep images to white instead of scaling them.
    values = np.nan_to_num(np.asarray(picture, dtype=np.float32))
    # Scientific cameras put 10 to 14 bits into a file of 16.
    whites = [2.0**depth - 1 for depth in _BIT_DEPTHS] if picture.mode.startswith("I") else [1.0]
    white = next((white for white in whites if white >= values.max()), values.max())
    return Image.fromarray((values * (255 / white)).round().clip(0).astype(np.uint8))


def _on_white(picture: Image.Image) -> Image.Image:
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    white = Image.new("RGBA", picture.size, "white")
    return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")


def explain_failure(path: Path, error: Exception) -> str:
    if isinstance(error, OverLimit):
        return str(error.for_item())
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    if not isinstance(error, UnidentifiedImageError):
        return f"the image is damaged ({error})"
    return "the file is damaged, or is not an image" if path.stat().st_size else "the file is empty"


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
