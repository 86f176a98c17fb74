"""Windows of a video, as the silhouette and the optical flow of whoever moves in it, before a still camera."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import cv2
import numpy as np
from scipy import ndimage

from pipelines._errors import UnreadableItem
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Recipe
from pipelines.encoders.encoder import Described, Encoder, encode_each
from pipelines.encoders.heads import Transformer, standardised_or_reduced
from pipelines.io.videos import FRAME_RATE
from pipelines.options.setup import Setup

_CROP = 48  # pixels a side of the box around the figure
_SHAPE_GRID = 12
_FLOW_GRID = 6
_FRAME_FEATURES = _SHAPE_GRID**2 + 4 * _FLOW_GRID**2 + 3
_FRAMES_AT_ONCE = 200  # share one background
_FEWEST_FRAMES = 8


class MotionEncoder(Encoder):
    """Takes a video as its RGB frames, at FRAME_RATE. They may come one by one, as a long video would not fit."""

    def __init__(self, recipe: Recipe) -> None:
        self._length = max(round(recipe["window"] * FRAME_RATE), _FEWEST_FRAMES)

    def encode(self, videos: Sequence[Iterable[np.ndarray]]) -> Features:
        return encode_each(self._describe, videos)

    def fit_head(self, train: Subset, setup: Setup) -> list[Transformer]:
        return [standardised_or_reduced(train)]

    def _describe(self, video: Iterable[np.ndarray]) -> Described:
        rows: list[list[np.ndarray]] = []
        spans = []
        hop = max(self._length // 3, 1)
        held = np.empty((0, _FRAME_FEATURES))  # frames that await a window
        first = 0  # the number of the first of them
        for frames in _stretches(iter(video)):
            held = np.vstack([held, _describe_frames(frames)])
            # A video that is shorter than a window still gives one.
            is_short = len(frames) < _FRAMES_AT_ONCE
            while len(held) >= self._length or (is_short and not rows and len(held) >= _FEWEST_FRAMES):
                rows.append(_describe_window(held[: self._length]))
                spans.append((first, first + len(held[: self._length])))
                held = held[hop:]
                first += hop
        if not rows:
            raise UnreadableItem(f"it is shorter than {_FEWEST_FRAMES / FRAME_RATE:.1f} s")
        blocks = [np.array(block) for block in zip(*rows, strict=True)]
        if not blocks[1].any():
            raise UnreadableItem("nothing moves in it")
        return Described(blocks, np.array(spans) / FRAME_RATE)


def _stretches(frames: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """A short last stretch joins the one before, as it would show no background."""
    current = list(islice(frames, _FRAMES_AT_ONCE))
    while current:
        following = list(islice(frames, _FRAMES_AT_ONCE))
        if len(following) < _FRAMES_AT_ONCE // 2:
            current += following
            following = []
        yield np.array(current)
        current = following


def _silhouettes(frames: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Return what differs from the median frame. A video of masks is taken as it is."""
    step = math.ceil(len(frames) / 25)
    some = grey[::step]
    bright = (some > 127).mean()
    is_black_and_white = ((some < 40) | (some > 215)).mean() > 0.97
    if is_black_and_white and 0 < bright < 1 and np.median(some, axis=0).std() < 100:
        return (grey > 127) == (bright < 0.5)
    background = np.median(frames[::step], axis=0).astype(np.uint8)
    gaps = np.array([cv2.GaussianBlur(cv2.absdiff(frame, background), (3, 3), 0).max(axis=2) for frame in frames])
    return gaps > max(4 * np.median(gaps[::10]), 0.25 * np.quantile(gaps[::5], 0.999), 12)


def _describe_frames(frames: np.ndarray) -> np.ndarray:
    """Return a row for each frame: the figure's silhouette, flow, speeds and height."""
    grey = np.array([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames])
    masks = _silhouettes(frames, grey)
    rows = np.zeros((len(frames), _FRAME_FEATURES))
    seen = np.flatnonzero(masks.sum(axis=(1, 2)) >= 8)
    if len(seen) < 2:
        return rows
    down, across = (
        np.cumsum(own, axis=1) / own.sum(axis=1, keepdims=True)
        for own in (masks[seen].sum(axis=2), masks[seen].sum(axis=1))
    )
    top, middle, bottom, centre = (
        np.interp(np.arange(len(frames)), seen, position)
        for position in ((down < 0.01).sum(1), (1 - down).sum(1), (down < 0.99).sum(1) + 1, (1 - across).sum(1))
    )
    heights = bottom - top
    top = ndimage.minimum_filter1d(top, 49)
    bottom = ndimage.maximum_filter1d(bottom, 49)
    sides = np.maximum(1.1 * (bottom - top), 12)
    path = ndimage.uniform_filter1d(centre, 5, mode="nearest")
    speeds = np.column_stack([np.gradient(path), np.gradient(middle)]) / sides[:, None]
    for t in range(len(frames)):
        zoom = _CROP / sides[t]
        level = (top[t] + bottom[t]) / 2
        earlier = min(max(t - 1, 0), len(frames) - 2)
        shape = _crop(masks[t], path[t], level, zoom).astype(np.float32)
        before, after = (
            cv2.GaussianBlur(_crop(grey[moment], path[moment], level, zoom), (3, 3), 0)
            for moment in (earlier, earlier + 1)
        )
        flow = cv2.calcOpticalFlowFarneback(before, after, None, 0.5, 2, 7, 2, 5, 1.1, 0)
        has_changed = np.abs(before - after.astype(int)).max() > 4
        flow *= cv2.dilate(shape, np.ones((3, 3)))[:, :, None] if has_changed else 0
        ways = cv2.resize(np.maximum(np.dstack([flow, -flow]), 0), (_FLOW_GRID,) * 2, interpolation=cv2.INTER_AREA)
        small = cv2.resize(shape, (_SHAPE_GRID,) * 2, interpolation=cv2.INTER_AREA)
        rows[t] = np.concatenate([small.ravel(), np.sqrt(ways).ravel(), speeds[t], [heights[t] / sides[t]]])
    return rows


def _crop(picture: np.ndarray, x: float, y: float, zoom: float) -> np.ndarray:
    """Return the box around (x, y)."""
    warp = np.array([[zoom, 0, _CROP / 2 - zoom * x], [0, zoom, _CROP / 2 - zoom * y]])
    return cv2.warpAffine(picture.view(np.uint8), warp, (_CROP, _CROP), borderMode=cv2.BORDER_REPLICATE)


def _describe_window(rows: np.ndarray) -> list[np.ndarray]:
    """Shape, change of shape, flow and path. A mirrored video gives the same."""
    shapes = rows[:, : _SHAPE_GRID**2].reshape(-1, _SHAPE_GRID, _SHAPE_GRID)
    flows = rows[:, _SHAPE_GRID**2 : -3].reshape(-1, _FLOW_GRID, _FLOW_GRID, 4)
    across, down, heights = rows[:, -3:].T
    heading = np.tanh(150 * across.mean())

    def folded(picture: np.ndarray) -> np.ndarray:
        """Return what the two halves share, how they differ towards the heading, and by how much."""
        mirrored = picture[:, ::-1]
        if picture.ndim == 3:  # flow to the right becomes flow to the left
            mirrored = mirrored[..., [2, 1, 0, 3]]
        half = len(picture) // 2
        both = (picture + mirrored)[:, :half]
        gap = (picture - mirrored)[:, :half]
        return np.concatenate([both, heading * gap, (1 - abs(heading)) * np.abs(gap)], axis=None)

    changes = [shapes.std(axis=0), *(np.abs(shapes[lag:] - shapes[:-lag]).mean(axis=0) for lag in (2, 6))]
    path = [abs(across.mean()), across.std(), down.std(), heights.std() / 10]
    return [
        folded(shapes.mean(axis=0)),
        np.concatenate([folded(change) for change in changes]),
        np.concatenate([folded(flows.mean(axis=0)), folded(flows.std(axis=0))]),
        np.sqrt(path),
    ]
