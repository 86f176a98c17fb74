"""A video's frames, one at a time, small, and at one rate whatever its own."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pipelines._errors import UnreadableItem
from pipelines.io.limits import PIXELS

VIDEO_SUFFIXES = frozenset({".avi", ".mp4", ".webm", ".mov", ".mkv", ".m4v", ".mpg"})
FRAME_RATE = 25
_LONGEST_SIDE = 180


def read_frames(path: Path) -> Iterator[np.ndarray]:
    """Yield RGB frames. A file that is cut off gives what came before."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    if path.stat().st_size == 0:
        raise UnreadableItem("the file is empty")
    with path.open("rb") as stream:  # as a stream, a file cannot pose as a playlist of others
        capture = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        try:
            if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > PIXELS.value:
                raise PIXELS.refusal("a frame").for_item() from MemoryError()
            rate, size, given, moment = capture.get(cv2.CAP_PROP_FPS), None, 0, None
            step = 1 / (rate if 1 <= rate <= 500 else FRAME_RATE)
            while capture.grab():
                stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                moment = 0.0 if moment is None else stamp if 0 < stamp - moment < 10 else moment + step
                if (due := int(np.ceil((moment + step) * FRAME_RATE - 0.5)) - given) > 0 and (
                    frame := capture.retrieve()[1]
                ) is not None:
                    zoom = min(_LONGEST_SIDE / max(frame.shape), 1)
                    size = size or (max(round(zoom * frame.shape[1]), 1), max(round(zoom * frame.shape[0]), 1))
                    yield from [
                        cv2.cvtColor(cv2.resize(frame, size, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB)
                    ] * due
                    given += due
        finally:
            capture.release()
    if not given:
        raise UnreadableItem("the file is damaged, or is not a video")
