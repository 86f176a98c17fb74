"""A face as dense SIFT, LBP and HOG descriptors."""

import math

import cv2
import numpy as np
from PIL import Image

from pipelines.encoders.images.classic import pattern_codes

_SIDE = 64
_SIFT_GRIDS = ((3.0, 7), (5.0, 4))  # a keypoint's size, whose patch is six times as wide, and how many across
_LBP_CELLS = 6
_VIEWS = np.array([(0, 0, 1, 1), (0.07, 0.07, 0.93, 0.93), (0.05, 0, 0.95, 0.9), (0.05, 0.1, 0.95, 1)])


def describe_face(face: Image.Image) -> list[np.ndarray]:
    """Averaged over a few framings and their mirror images, so that the cut, the pose and the light matter less."""
    whole = face.convert("L")
    greys = [
        np.asarray(whole.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC, tuple(box * np.tile(whole.size, 2))))
        for box in _VIEWS
    ]
    views = [*greys, *(np.ascontiguousarray(grey[:, ::-1]) for grey in greys)]
    return [np.mean(list(map(descriptor, views)), axis=0) for descriptor in (_dense_sift, _local_patterns, _gradients)]


def _dense_sift(grey: np.ndarray) -> np.ndarray:
    """RootSIFT. Of a face and its mirror image, the left half says all."""
    points = []
    for size, count in _SIFT_GRIDS:
        positions = np.linspace(2.5 * size, _SIDE - 1 - 2.5 * size, count).tolist()
        left_half = positions[: math.ceil(count / 2)]
        points += [cv2.KeyPoint(x, y, size, 0) for y in positions for x in left_half]
    histograms = cv2.SIFT_create(sigma=1.0).compute(grey, points)[1]
    return np.sqrt(histograms / (histograms.sum(axis=1, keepdims=True) + 1e-9)).ravel()


def _local_patterns(grey: np.ndarray) -> np.ndarray:
    codes = pattern_codes(cv2.GaussianBlur(grey, (3, 3), 0.7), radius=2)
    cell = np.arange(len(codes)) * _LBP_CELLS // len(codes)
    counts = np.bincount(((cell[:, None] + _LBP_CELLS * cell) * 59 + codes).ravel(), minlength=59 * _LBP_CELLS**2)
    return np.sqrt(counts[: len(counts) // 2] / 100)


def _gradients(grey: np.ndarray) -> np.ndarray:
    blocks = cv2.HOGDescriptor((_SIDE, _SIDE), (16, 16), (8, 8), (8, 8), 9).compute(grey).reshape(7, -1)
    return np.sqrt(blocks[:4].ravel())
