"""Finding a face with OpenCV's cascades, levelling its eyes, and cutting it out."""

import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from pipelines._errors import UnreadableItem
from pipelines.media.images.decoding import read_image

LARGEST_CROP = 160  # pixels; a smaller picture is taken to be a face as it stands
FRAMING = (0.08, 0.02, 0.84, 0.96)  # of a crop, within the detector's box: left, top, width, height
_LONGEST_SIDE = 960
_TILTS = (0, 20, -20)
_local = threading.local()  # a cascade cannot be shared among threads


def read_face(path: Path, mode: str, framing: Sequence[float]) -> tuple[Image.Image, str]:
    """Return the face, and a note if there were several."""
    picture = read_image(path, longest_side=_LONGEST_SIDE)
    if np.asarray(picture.convert("L")).std() < 2 or min(picture.size) < 16:
        raise UnreadableItem("no face was found: the picture is blank or tiny")
    if mode == "crops" or (mode == "auto" and max(picture.size) <= LARGEST_CROP):
        return picture, ""
    for tilt in _TILTS:
        turned = picture.rotate(tilt, Image.Resampling.BILINEAR)
        if boxes := _faces(turned):
            left, top, side = boxes[0]
            note = f"the largest of {len(boxes)} faces was used" if len(boxes) > 1 else ""
            turned = turned.rotate(
                _eye_angle(turned, boxes[0]), Image.Resampling.BILINEAR, center=(left + side / 2, top + side / 2)
            )
            corner = np.array([left, top]) + side * np.array(framing[:2])
            return turned.crop((*corner.round(), *(corner + side * np.array(framing[2:])).round())), note
    raise UnreadableItem("no face was found")


def usual_framing(paths: Iterable[Path], mode: str) -> list[float]:
    """How the crops among these files are framed, so that faces found in photos can be cut alike."""
    if mode == "photos":
        return list(FRAMING)
    framings = []
    for path in paths:
        with suppress(UnreadableItem):
            picture = read_image(path)
            if mode == "crops" or max(picture.size) <= LARGEST_CROP:
                framings += [np.array([-left, -top, *picture.size]) / side for left, top, side in _faces(picture)[:1]]
    # Rounded, so that a few more files seldom change the features of all.
    return (np.round(np.median(framings, axis=0) * 25) / 25).tolist() if framings else list(FRAMING)


def _cascade(name: str) -> cv2.CascadeClassifier:
    if not hasattr(_local, name):
        setattr(_local, name, cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{name}.xml"))
    return getattr(_local, name)


def _faces(picture: Image.Image) -> list[tuple[int, int, int]]:
    """Left, top and side, the largest first. A margin lets a face that fills the picture be found."""
    margin = min(picture.size) // 6
    grey = np.pad(np.asarray(picture.convert("L")), margin, mode="edge")
    least = max(min(picture.size) // 12, 24)
    found = _cascade("frontalface_alt2").detectMultiScale(grey, 1.1, 4, minSize=(least, least))
    return sorted(((int(x) - margin, int(y) - margin, int(side)) for x, y, side, _ in found), key=lambda b: (-b[2], b))


def _eye_angle(picture: Image.Image, box: tuple[int, int, int]) -> float:
    """In degrees; 0 unless one eye is found on each side."""
    left, top, side = box
    upper = np.asarray(picture.crop((left, top, left + side, top + side)).resize((160, 160)).convert("L"))[24:96]
    eyes = [(x + w / 2, y + h / 2) for x, y, w, h in _cascade("eye").detectMultiScale(upper, 1.1, 4, minSize=(22, 22))]
    if len(eyes) != 2 or not min(eyes)[0] < 70 < 90 < max(eyes)[0]:
        return 0.0
    across, down = np.subtract(max(eyes), min(eyes))
    return float(np.clip(np.degrees(np.arctan2(down, across)), -25, 25))
