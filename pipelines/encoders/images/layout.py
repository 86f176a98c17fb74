"""Where things lie in a picture: its shading and its edges, cell by cell. Poses differ in just this."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from pipelines.datasets.features import Features
from pipelines.encoders.encoder import Described, encode_each
from pipelines.encoders.images.encoder import ImageEncoder

_SIDE = 64
_N_ORIENTATIONS = 6


class LayoutEncoder(ImageEncoder):
    def encode(self, pictures: Sequence[Image.Image]) -> Features:
        return encode_each(_describe, pictures)


def _describe(picture: Image.Image) -> Described:
    grey = np.asarray(picture.convert("F").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)) / 255
    return Described([_pooled(grey, 16), _edges(grey, 8), _edges(grey, 4)])


def _pooled(plane: np.ndarray, cells: int) -> np.ndarray:
    """Cells overlap, so that a small move makes a small change."""
    blurred = cv2.GaussianBlur(plane.astype(np.float32), (0, 0), _SIDE / cells / 2)
    return cv2.resize(blurred, (cells, cells), interpolation=cv2.INTER_AREA).ravel()


def _edges(grey: np.ndarray, cells: int) -> np.ndarray:
    """Describe the directions of the edges, ignoring their contrast and which side is lighter."""
    down, across = np.gradient(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8))
    angles = np.arctan2(down, across)
    strength = np.hypot(across, down)
    planes = (strength * np.cos(angles - turn * np.pi / _N_ORIENTATIONS) ** 8 for turn in range(_N_ORIENTATIONS))
    energies = np.concatenate([_pooled(plane, cells) for plane in planes])
    return np.sqrt(energies / max(energies.sum(), 1e-9))
