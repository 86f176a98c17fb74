"""Windows of a video, as the silhouette and the optical flow of whoever moves in it, before a still camera."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from pipelines._errors import UnreadableItem
from pipelines.media.extraction import Extractor, Prepared, Recipe
from pipelines.media.images.decoding import encode_thumbnail
from pipelines.media.recordings.video import FRAME_RATE, read_frames

_CROP, _SHAPE_GRID, _FLOW_GRID = 48, 12, 6
_FRAMES_AT_ONCE = 200  # share one background
_FEWEST_FRAMES = 8
_FRAMES_SHOWN = 5


class MotionExtractor(Extractor):
    def __init__(self, recipe: Recipe) -> None:
        self._length = max(round(recipe["window"] * FRAME_RATE), _FEWEST_FRAMES)

    def prepare(self, path: Path) -> Prepared:
        rows: list[list[np.ndarray]] = []
        hop, spans, preview = max(self._length // 3, 1), [], b""
        held, first = np.empty((0, _SHAPE_GRID**2 + 4 * _FLOW_GRID**2 + 3)), 0  # frames that await a window
        for frames in _stretches(path):
            shown = np.linspace(0, min(len(frames), 2 * self._length) - 1, _FRAMES_SHOWN).astype(int)
            preview = preview or encode_thumbnail(Image.fromarray(np.hstack(frames[shown])), side=480)
            held = np.vstack([held, _describe_frames(frames)])
            while len(held) >= self._length or (
                not rows and len(frames) < _FRAMES_AT_ONCE and len(held) >= _FEWEST_FRAMES
            ):
                rows.append(_describe_window(held[: self._length]))
                spans.append((first, first + len(held[: self._length])))
                held, first = held[hop:], first + hop
        if not rows:
            raise UnreadableItem(f"it is shorter than {_FEWEST_FRAMES / FRAME_RATE:.1f} s")
        blocks = [np.array(block) for block in zip(*rows, strict=True)]
        if not blocks[1].any():
            raise UnreadableItem("nothing moves in it")
        return Prepared(blocks, preview, spans=np.array(spans) / FRAME_RATE)


def _stretches(path: Path) -> Iterator[np.ndarray]:
    """A short last stretch joins the one before, as it would show no background."""
    frames = read_frames(path)
    current = list(islice(frames, _FRAMES_AT_ONCE))
    while current:
        following = list(islice(frames, _FRAMES_AT_ONCE))
        if len(following) < _FRAMES_AT_ONCE // 2:
            current, following = current + following, []
        yield np.array(current)
        current = following


def _silhouettes(frames: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """A video of masks is taken as it is. Otherwise, what differs from the median frame."""
    some = grey[:: -(-len(grey) // 25)]
    if (
        ((some < 40) | (some > 215)).mean() > 0.97
        and 0 < (bright := (some > 127).mean()) < 1
        and np.median(some, axis=0).std() < 100
    ):
        return (grey > 127) == (bright < 0.5)
    background = np.median(frames[:: -(-len(frames) // 25)], axis=0).astype(np.uint8)
    gaps = np.array([cv2.GaussianBlur(cv2.absdiff(frame, background), (3, 3), 0).max(axis=2) for frame in frames])
    return gaps > max(4 * np.median(gaps[::10]), 0.25 * np.quantile(gaps[::5], 0.999), 12)


def _describe_frames(frames: np.ndarray) -> np.ndarray:
    """A row a frame: the silhouette and the flow in a box that follows the figure, its speeds, and its height."""
    grey = np.array([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames])
    masks = _silhouettes(frames, grey)
    rows = np.zeros((len(frames), _SHAPE_GRID**2 + 4 * _FLOW_GRID**2 + 3))
    seen = np.flatnonzero(masks.sum(axis=(1, 2)) >= 8)
    if len(seen) < 2:
        return rows
    down, across = (
        np.cumsum(own, axis=1) / own.sum(axis=1, keepdims=True)
        for own in (masks[seen].sum(axis=2), masks[seen].sum(axis=1))
    )
    top, middle, bottom, centre = (
        np.interp(np.arange(len(frames)), seen, place)
        for place in ((down < 0.01).sum(1), (1 - down).sum(1), (down < 0.99).sum(1) + 1, (1 - across).sum(1))
    )
    top, bottom, heights = ndimage.minimum_filter1d(top, 49), ndimage.maximum_filter1d(bottom, 49), bottom - top
    sides, path = np.maximum(1.1 * (bottom - top), 12), ndimage.uniform_filter1d(centre, 5, mode="nearest")
    speeds = np.column_stack([np.gradient(path), np.gradient(middle)]) / sides[:, None]
    for t in range(len(frames)):
        zoom, earlier = _CROP / sides[t], min(max(t - 1, 0), len(frames) - 2)

        def crop(
            pictures: np.ndarray, moment: int, zoom: float = zoom, level: float = (top[t] + bottom[t]) / 2
        ) -> np.ndarray:
            warp = np.array([[zoom, 0, _CROP / 2 - zoom * path[moment]], [0, zoom, _CROP / 2 - zoom * level]])
            return cv2.warpAffine(
                pictures[moment].view(np.uint8), warp, (_CROP, _CROP), borderMode=cv2.BORDER_REPLICATE
            )

        shape = crop(masks, t).astype(np.float32)
        before, after = (cv2.GaussianBlur(crop(grey, moment), (3, 3), 0) for moment in (earlier, earlier + 1))
        flow = cv2.calcOpticalFlowFarneback(before, after, None, 0.5, 2, 7, 2, 5, 1.1, 0)
        flow *= cv2.dilate(shape, np.ones((3, 3)))[:, :, None] * (np.abs(before - after.astype(int)).max() > 4)
        ways = cv2.resize(np.maximum(np.dstack([flow, -flow]), 0), (_FLOW_GRID,) * 2, interpolation=cv2.INTER_AREA)
        small = cv2.resize(shape, (_SHAPE_GRID,) * 2, interpolation=cv2.INTER_AREA)
        rows[t] = np.concatenate([small.ravel(), np.sqrt(ways).ravel(), speeds[t], [heights[t] / sides[t]]])
    return rows


def _describe_window(rows: np.ndarray) -> list[np.ndarray]:
    """Shape, change of shape, flow and path. A mirrored video gives the same."""
    shapes = rows[:, : _SHAPE_GRID**2].reshape(-1, _SHAPE_GRID, _SHAPE_GRID)
    flows, (across, down, heights) = rows[:, _SHAPE_GRID**2 : -3].reshape(-1, _FLOW_GRID, _FLOW_GRID, 4), rows[:, -3:].T
    heading = np.tanh(150 * across.mean())

    def folded(picture: np.ndarray) -> np.ndarray:
        """What both halves share; how they differ, towards the heading; and how much they differ."""
        mirrored, half = (
            picture[:, ::-1][..., [2, 1, 0, 3]] if picture.ndim == 3 else picture[:, ::-1],
            len(picture) // 2,
        )
        both, gap = (picture + mirrored)[:, :half], (picture - mirrored)[:, :half]
        return np.concatenate([both, heading * gap, (1 - abs(heading)) * np.abs(gap)], axis=None)

    changes = [shapes.std(axis=0), *(np.abs(shapes[lag:] - shapes[:-lag]).mean(axis=0) for lag in (2, 6))]
    path = [abs(across.mean()), across.std(), down.std(), heights.std() / 10]
    return [
        folded(shapes.mean(axis=0)),
        np.concatenate([folded(change) for change in changes]),
        np.concatenate([folded(flows.mean(axis=0)), folded(flows.std(axis=0))]),
        np.sqrt(path),
    ]
