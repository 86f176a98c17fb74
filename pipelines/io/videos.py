"""A video's frames, one at a time, small, and at one rate whatever its own."""

import os
from collections.abc import Iterator
from itertools import repeat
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
            rate = capture.get(cv2.CAP_PROP_FPS)
            step = 1 / (rate if 1 <= rate <= 500 else FRAME_RATE)
            size = None  # the first frame's, scaled down
            moment = None  # of the current frame, in seconds
            given = 0
            while capture.grab():
                stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                if moment is None:
                    moment = 0.0
                elif 0 < stamp - moment < 10:
                    moment = stamp
                else:  # the stamp is not to be believed
                    moment += step
                due = int(np.ceil((moment + step) * FRAME_RATE - 0.5)) - given
                frame = capture.retrieve()[1] if due > 0 else None
                if frame is None:
                    continue
                if size is None:
                    zoom = min(_LONGEST_SIDE / max(frame.shape), 1)
                    size = (max(round(zoom * frame.shape[1]), 1), max(round(zoom * frame.shape[0]), 1))
                small = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
                yield from repeat(cv2.cvtColor(small, cv2.COLOR_BGR2RGB), due)
                given += due
        finally:
            capture.release()
    if not given:
        raise UnreadableItem("the file is damaged, or is not a video")
