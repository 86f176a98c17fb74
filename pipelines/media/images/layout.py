"""Where things lie in a picture: its shading and its edges, cell by cell. Poses differ in just this."""

from contextlib import AbstractContextManager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from pipelines.datasets.features import Recipe
from pipelines.media.extraction import Extractor, Prepared
from pipelines.media.images.decoding import encode_thumbnail, quiet_decoders, read_image

_SIDE = 64
_N_ORIENTATIONS = 6


class LayoutExtractor(Extractor):
    def __init__(self, recipe: Recipe) -> None:
        """There is one version, and it has no settings."""

    def working(self) -> AbstractContextManager[object]:
        return quiet_decoders()

    def prepare(self, path: Path) -> Prepared:
        picture = read_image(path)
        grey = np.asarray(picture.convert("F").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)) / 255
        return Prepared([_pooled(grey, 16), _edges(grey, 8), _edges(grey, 4)], encode_thumbnail(picture))


def _pooled(plane: np.ndarray, cells: int) -> np.ndarray:
    """Cells overlap, so that a small move makes a small change."""
    blurred = cv2.GaussianBlur(plane.astype(np.float32), (0, 0), _SIDE / cells / 2)
    return cv2.resize(blurred, (cells, cells), interpolation=cv2.INTER_AREA).ravel()


def _edges(grey: np.ndarray, cells: int) -> np.ndarray:
    """Their directions count, but not which side is lighter, nor the contrast."""
    down, across = np.gradient(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8))
    angles = np.arctan2(down, across)
    strength = np.hypot(across, down)
    planes = (strength * np.cos(angles - turn * np.pi / _N_ORIENTATIONS) ** 8 for turn in range(_N_ORIENTATIONS))
    energies = np.concatenate([_pooled(plane, cells) for plane in planes])
    return np.sqrt(energies / max(energies.sum(), 1e-9))
