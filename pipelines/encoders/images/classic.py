"""Colour, edge and texture blocks from OpenCV. Nothing here is learned or downloaded."""

from collections.abc import Iterator, Sequence
from functools import cache

import cv2
import numpy as np
from PIL import Image

from pipelines.datasets.features import Features
from pipelines.encoders.encoder import Described, encode_each
from pipelines.encoders.images.encoder import ImageEncoder

_SIDE = 128
_GABOR_SIDE = 64


class ClassicImageEncoder(ImageEncoder):
    def encode(self, pictures: Sequence[Image.Image]) -> Features:
        return encode_each(lambda picture: Described(list(describe_image(np.asarray(picture)).values())), pictures)


def describe_image(rgb: np.ndarray) -> dict[str, np.ndarray]:
    """Return the named feature blocks of an RGB picture of any size."""
    rgb = cv2.resize(rgb, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    grey = np.ascontiguousarray(lab[..., 0])
    gradient = _gradient(grey)
    return {
        "hsv histogram": _root_histogram(_colour_codes(hsv, (12, 4, 4)), 192),
        "colour by region": _colour_by_region(hsv),
        "colour by roughness": _colour_by_roughness(rgb, gradient[0]),
        "colour layout": _colour_layout(lab),
        "edges": _edge_pyramid(*gradient),
        "local patterns": _local_patterns(grey),
        "gabor energy": _gabor_energy(grey),
    }


def _root_histogram(codes: np.ndarray, n_bins: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Square roots of the shares, so that Euclidean distance is the Hellinger distance."""
    counts = np.bincount(codes.ravel(), None if weights is None else weights.ravel(), n_bins)
    return np.sqrt(counts / max(counts.sum(), 1e-9))


def _colour_codes(pixels: np.ndarray, levels: tuple[int, int, int]) -> np.ndarray:
    first, second, third = (pixels[..., i].astype(np.int32) * levels[i] >> 8 for i in range(3))
    return (first * levels[1] + second) * levels[2] + third


def _cells(plane: np.ndarray, rows: int, columns: int) -> Iterator[np.ndarray]:
    for band in np.array_split(plane, rows):
        yield from np.array_split(band, columns, axis=1)


def _colour_by_region(hsv: np.ndarray) -> np.ndarray:
    codes = _colour_codes(hsv, (6, 2, 3))
    centre = codes[_SIDE // 4 : -_SIDE // 4, _SIDE // 4 : -_SIDE // 4]
    return np.concatenate([_root_histogram(part, 36) for part in (*_cells(codes, 3, 1), centre)])


def _colour_by_roughness(rgb: np.ndarray, magnitude: np.ndarray) -> np.ndarray:
    """Tell smooth blue (sky) from rough blue (water)."""
    roughness = np.digitize(cv2.blur(magnitude, (5, 5)), (25, 90))
    return _root_histogram(_colour_codes(rgb, (4, 4, 4)) * 3 + roughness, 192)


def _colour_layout(lab: np.ndarray) -> np.ndarray:
    values = lab.astype(np.float32) / (255, 128, 128)
    means = cv2.resize(values, (4, 4), interpolation=cv2.INTER_AREA)
    squares = cv2.resize(values**2, (4, 4), interpolation=cv2.INTER_AREA)
    return np.concatenate([means, 2 * np.sqrt(np.maximum(squares - means**2, 0))], axis=None)


def _gradient(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    across = cv2.Sobel(grey, cv2.CV_32F, 1, 0)
    down = cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    return np.hypot(across, down), np.arctan2(down, across)


def _edge_pyramid(magnitude: np.ndarray, angle: np.ndarray) -> np.ndarray:
    levels = []
    for grid, n_bins in ((1, 24), (3, 8)):
        orientation = np.rint(angle * (n_bins / np.pi)).astype(np.int32) % n_bins
        position = np.arange(_SIDE) * grid // _SIDE
        cell = position[:, None] * grid + position
        levels.append(_root_histogram(cell * n_bins + orientation, grid * grid * n_bins, magnitude))
    return np.concatenate(levels)


@cache
def _uniform_pattern_bins() -> np.ndarray:
    """Return a bin for each of the 58 patterns with at most two changes around the ring, and one for the rest."""
    codes = np.arange(256, dtype=np.uint8)
    uniform = np.bitwise_count(codes ^ (codes << 1 | codes >> 7)) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, 58)


def pattern_codes(grey: np.ndarray, radius: int = 1) -> np.ndarray:
    """Return the local binary pattern, from 0 to 58, of each inner pixel of a square picture."""
    ring = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
    inner = len(grey) - 2 * radius
    threshold = grey[radius:-radius, radius:-radius].astype(np.int16) + 2  # a little above the noise of flat areas
    codes = np.zeros((inner, inner), np.int32)
    for bit, (top, left) in enumerate(radius * np.array(ring)):
        codes += (grey[top : top + inner, left : left + inner] > threshold) << bit
    return _uniform_pattern_bins()[codes]


def _local_patterns(grey: np.ndarray) -> np.ndarray:
    histograms = []
    for _ in range(3):
        histograms.append(_root_histogram(pattern_codes(grey), 59))
        grey = cv2.pyrDown(grey)
    return np.concatenate(histograms)


@cache
def _gabor_bank() -> list[tuple[np.ndarray, np.ndarray]]:
    bank = []
    for angle in np.arange(6) * np.pi / 6:
        even, odd = (cv2.getGaborKernel((7, 7), 1.7, angle, 4, 1, phase) for phase in (0, np.pi / 2))
        bank.append((even - even.mean(), odd))
    return bank


def _gabor_energy(grey: np.ndarray) -> np.ndarray:
    plane = cv2.resize(grey, (_GABOR_SIDE, _GABOR_SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    pooled = []
    for _ in range(3):
        for even, odd in _gabor_bank():
            energy = np.hypot(cv2.filter2D(plane, -1, even), cv2.filter2D(plane, -1, odd))
            pooled.append(cv2.resize(energy, (2, 4), interpolation=cv2.INTER_AREA))
        plane = cv2.pyrDown(plane)
    return np.sqrt(np.concatenate(pooled, axis=None) / 255)
