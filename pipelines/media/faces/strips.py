"""All the faces of a photo as one picture, which the cache keeps for the review."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from pipelines.io.images import encode_thumbnail, read_image

_SIDE = 128
_MOST_FACES = 500  # a JPEG has at most 65,500 pixels a side


def strip_of(faces: Sequence[Image.Image]) -> bytes:
    strip = Image.new("RGB", (_SIDE, _SIDE * min(len(faces), _MOST_FACES)))
    for index, face in enumerate(faces[:_MOST_FACES]):
        strip.paste(face.resize((_SIDE, _SIDE)), (0, _SIDE * index))
    return encode_thumbnail(strip, side=strip.height)


def face_in(strip: bytes, number: int) -> bytes:
    """Return the face with this number, counted from 1, or nothing if the strip lacks it."""
    if not strip:
        return b""
    with Image.open(io.BytesIO(strip)) as picture:
        if picture.width != _SIDE or picture.height < _SIDE * number:
            return b""
        return encode_thumbnail(picture.crop((0, _SIDE * (number - 1), _SIDE, _SIDE * number)), side=_SIDE)


def cut_from(path: str, area: Sequence[float]) -> bytes:
    """`area` holds the face's centre and size, as shares of the upright photo."""
    picture = read_image(Path(path), longest_side=1600)
    centre, size = np.reshape(area, (2, 2)) * picture.size
    return encode_thumbnail(picture.crop((*(centre - 0.6 * size), *(centre + 0.6 * size))), side=_SIDE)
