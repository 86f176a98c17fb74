"""Finding the faces in a photo, however they are tilted, with any detector of upright ones."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
from PIL import Image

from pipelines._errors import UnreadableItem
from pipelines.io.images import open_image, read_image

LARGEST_CROP = 160  # pixels; a smaller picture is taken to be a face as it stands
_CROP_SIDE = 128  # at which a crop is shown to a detector
_OFF_CENTRE = 0.4  # of the picture's side; a face that far from the middle counts for 60% of its size


@dataclass(frozen=True)
class Detection:
    """An upright face, in the pixels of the picture that the detector was shown."""

    corner: np.ndarray  # left and top
    size: np.ndarray
    confidence: float = 0.0
    landmarks: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))


class Face(NamedTuple):
    picture: Image.Image  # cut out as its descriptor needs it
    box: np.ndarray  # left, top, width and height in the upright photo


class Finder(ABC):
    tilts: ClassVar[Sequence[int]] = (0, 45, -45, 90, -90)  # degrees
    longest_side: ClassVar[int] = 1600

    @abstractmethod
    def detect(self, picture: Image.Image) -> list[Detection]: ...

    @abstractmethod
    def cut(self, picture: Image.Image, detection: Detection) -> Image.Image:
        """Return the face, level and framed."""

    def cut_crop(self, crop: Image.Image) -> Image.Image:
        """Do the same for a picture of a face alone, which a detector finds only with a margin around it."""
        size = np.round(np.array(crop.size) * _CROP_SIDE / max(crop.size)).astype(int)
        margin = _CROP_SIDE // 2
        scaled = np.asarray(crop.resize(tuple(size), Image.Resampling.BICUBIC))
        padded = Image.fromarray(np.pad(scaled, ((margin, margin), (margin, margin), (0, 0)), mode="edge"))
        whole = Detection(np.array([margin, margin]), size)
        return self.cut(padded, max(self.detect(padded), key=lambda found: found.size[0], default=whole))


class _Sighting(NamedTuple):
    turned: Image.Image
    detection: Detection
    centre: np.ndarray  # in the picture before it was turned


def find_faces(path: Path, finder: Finder, mode: str, *, every: bool) -> list[Face]:
    """Find the faces, the most prominent first. Unless `every` one is wanted, stop at the first tilt with any."""
    picture = read_image(path, longest_side=finder.longest_side)
    if np.asarray(picture.convert("L")).std() < 2 or min(picture.size) < 16:
        raise UnreadableItem("no face was found: the picture is blank or tiny")
    with open_image(path) as stored:
        zoom = max(stored.size) / max(picture.size)
    if is_crop(picture, mode):
        return [Face(finder.cut_crop(picture), zoom * np.array([0, 0, *picture.size]))]

    sightings: list[_Sighting] = []
    for tilt in finder.tilts:
        if every or not sightings:
            sightings += _look(picture, tilt, finder)
    if not sightings:
        raise UnreadableItem("no face was found")
    faces = []
    for turned, detection, centre in sorted(_distinct(sightings), key=lambda one: -_prominence(one, picture)):
        start, end = (np.clip(centre + way * detection.size / 2, 0, picture.size) for way in (-1, 1))
        faces.append(Face(finder.cut(turned, detection), zoom * np.append(start, end - start)))
    return faces


def is_crop(picture: Image.Image, mode: str) -> bool:
    return mode == "crops" or (mode == "auto" and max(picture.size) <= LARGEST_CROP)


def _look(picture: Image.Image, tilt: int, finder: Finder) -> list[_Sighting]:
    turned = picture.rotate(tilt, Image.Resampling.BILINEAR, expand=True)
    cosine, sine = np.cos(np.radians(tilt)), np.sin(np.radians(tilt))
    turn_back = np.array([[cosine, -sine], [sine, cosine]])
    sightings = []
    for detection in finder.detect(turned):
        from_middle = detection.corner + detection.size / 2 - np.array(turned.size) / 2
        centre = turn_back @ from_middle + np.array(picture.size) / 2
        if (centre >= 0).all() and (centre <= picture.size).all():
            sightings.append(_Sighting(turned, detection, centre))
    return sightings


def _distinct(sightings: Sequence[_Sighting]) -> list[_Sighting]:
    """Keep one sighting of a face that shows at several tilts: the surest, or else the first."""
    kept: list[_Sighting] = []
    for one in sorted(sightings, key=lambda one: -one.detection.confidence):
        reaches = [max(one.detection.size[0], other.detection.size[0]) / 2 for other in kept]
        if all(np.linalg.norm(one.centre - other.centre) > reach for other, reach in zip(kept, reaches, strict=True)):
            kept.append(one)
    return kept


def _prominence(sighting: _Sighting, picture: Image.Image) -> float:
    """The subject of a photo is large, and near its middle."""
    offset = sighting.centre / picture.size - 0.5
    return float(sighting.detection.size[0] * np.exp(-(offset @ offset) / (2 * _OFF_CENTRE**2)))
