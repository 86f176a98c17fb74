"""Finding a face with OpenCV's cascades, levelling its eyes, and cutting it out."""

import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from pipelines._errors import UnreadableItem
from pipelines.encoders.faces.finding import Detection, Finder, is_crop
from pipelines.io.images import read_image

FRAMING = (0.08, 0.02, 0.84, 0.96)  # of a crop, within the detector's box: left, top, width, height
_local = threading.local()  # a cascade cannot be shared among threads


class CascadeFinder(Finder):
    tilts = (0, 20, -20, 45, -45)
    longest_side = 960

    def __init__(self, framing: Sequence[float] = FRAMING) -> None:
        self._framing = np.array(framing)

    def detect(self, picture: Image.Image) -> list[Detection]:
        """Find faces, the largest first. A margin lets a face that fills the picture be found."""
        margin = min(picture.size) // 6
        grey = np.pad(np.asarray(picture.convert("L")), margin, mode="edge")
        least = max(min(picture.size) // 12, 24)
        found = _cascade("frontalface_alt2").detectMultiScale(grey, 1.1, 4, minSize=(least, least))
        boxes = sorted(found, key=lambda box: (-box[2], *box))
        return [Detection(box[:2] - margin, box[2:]) for box in boxes]

    def cut(self, picture: Image.Image, detection: Detection) -> Image.Image:
        centre = tuple(detection.corner + detection.size / 2)
        level = picture.rotate(_eye_angle(picture, detection), Image.Resampling.BILINEAR, center=centre)
        corner = detection.corner + detection.size * self._framing[:2]
        return level.crop((*corner.round(), *(corner + detection.size * self._framing[2:]).round()))

    def cut_crop(self, crop: Image.Image) -> Image.Image:
        return crop


def usual_framing(paths: Iterable[Path], mode: str) -> list[float]:
    """Measure how the crops among these files are framed, so that faces found in photos can be cut alike."""
    if mode == "photos":
        return list(FRAMING)
    framings = []
    for path in paths:
        with suppress(UnreadableItem):
            picture = read_image(path)
            found = CascadeFinder().detect(picture) if is_crop(picture, mode) else []
            if found:
                framings.append(np.append(-found[0].corner, picture.size) / found[0].size[0])
    # Rounded, so that a few more files seldom change the features of all.
    return (np.round(np.median(framings, axis=0) * 25) / 25).tolist() if framings else list(FRAMING)


def _cascade(name: str) -> cv2.CascadeClassifier:
    if not hasattr(_local, name):
        setattr(_local, name, cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{name}.xml"))
    return getattr(_local, name)


def _eye_angle(picture: Image.Image, detection: Detection) -> float:
    """Return the tilt of the eyes in degrees, or 0 unless one eye is found on each side."""
    face = picture.crop((*detection.corner, *(detection.corner + detection.size)))
    upper = np.asarray(face.resize((160, 160)).convert("L"))[24:96]
    eyes = [(x + w / 2, y + h / 2) for x, y, w, h in _cascade("eye").detectMultiScale(upper, 1.1, 4, minSize=(22, 22))]
    if len(eyes) != 2 or not min(eyes)[0] < 70 < 90 < max(eyes)[0]:
        return 0.0
    across, down = np.subtract(max(eyes), min(eyes))
    return float(np.clip(np.degrees(np.arctan2(down, across)), -25, 25))
