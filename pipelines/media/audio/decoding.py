"""A few excerpts of a sound file, without ever holding the whole of it."""

import math
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pipelines._errors import UnreadableItem

RATE = 22_050
_THROUGH_FFMPEG = frozenset({".m4a", ".aac", ".wma", ".mp4"})
AUDIO_SUFFIXES = _THROUGH_FFMPEG | {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff"}
_SECONDS = 5.0  # of an excerpt
_SHORTEST = 1.0
_MOST_EXCERPTS = 8
_MOST_FRAMES = 2**22  # more than 5 s at 768 kHz; a damaged header may claim any rate


def read_excerpts(path: Path) -> list[np.ndarray]:
    """Evenly spread, mono, at RATE. Silent ones are left out."""
    if path.stat().st_size == 0:
        raise UnreadableItem("the file is empty")
    try:
        excerpts = list(_by_ffmpeg(path) if path.suffix.lower() in _THROUGH_FFMPEG else _by_libsndfile(path))
    except (RuntimeError, ValueError, subprocess.SubprocessError):
        raise UnreadableItem("the file is damaged, or is not audio") from None
    excerpts = [np.nan_to_num(sound) for sound in excerpts if len(sound) >= 0.99 * _SHORTEST * RATE]
    if not excerpts:
        raise UnreadableItem(f"it is shorter than {_SHORTEST:g} s")
    loudest = max(sound.std() for sound in excerpts)
    if loudest < 1e-4:
        raise UnreadableItem("it is silent")
    return [sound for sound in excerpts if sound.std() > loudest / 300]


def _starts(duration: float) -> np.ndarray:
    count = int(np.clip(round(duration / _SECONDS), 1, _MOST_EXCERPTS))
    return np.clip((np.arange(count) + 0.5) * duration / count - _SECONDS / 2, 0, max(duration - _SECONDS, 0))


def _by_libsndfile(path: Path) -> Iterator[np.ndarray]:
    import soundfile

    with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
        length = min(int(_SECONDS * file.samplerate), file.frames, _MOST_FRAMES)
        for index, start in enumerate(_starts(min(file.frames / file.samplerate, 1e6))):
            channels = np.full((length, file.channels), np.nan, np.float32)
            is_cut = False
            try:
                file.seek(int(start * file.samplerate))
                channels = file.read(out=channels)
            except RuntimeError:  # a file that was cut off keeps what came before
                is_cut = True
                channels = channels[~np.isnan(channels[:, 0])]
                if index == 0 and not len(channels):
                    raise
            if len(channels):
                yield _resampled(np.nan_to_num(channels.mean(axis=1)), file.samplerate)
            if is_cut:
                return


def _resampled(sound: np.ndarray, rate: int) -> np.ndarray:
    """The numbers of librosa.resample, without loading librosa."""
    import soxr

    if rate == RATE:
        return sound
    length = math.ceil(len(sound) * (RATE / rate))
    resampled = soxr.resample(sound, rate, RATE, quality="HQ")[:length]
    return np.pad(resampled, (0, length - len(resampled)))


def _by_ffmpeg(path: Path) -> Iterator[np.ndarray]:
    if not (shutil.which("ffmpeg") and shutil.which("ffprobe")):
        reason = (
            f"{path.suffix[1:].lower()} needs ffmpeg, which is not installed: install it, or convert the file to FLAC"
        )
        raise UnreadableItem(reason) from OSError(2, "ffmpeg")  # so that it is tried again
    # A file may claim to be a playlist; these formats and this protocol keep ffmpeg to the file itself.
    source = ["-v", "error", "-protocol_whitelist", "file", "-format_whitelist", "mov,aac,asf", "-i", f"file:{path}"]

    def run(*command: str) -> bytes:
        return subprocess.run(command, capture_output=True, check=True, stdin=subprocess.DEVNULL, timeout=120).stdout

    for start in _starts(float(run("ffprobe", *source, "-show_entries", "format=duration", "-of", "csv=p=0"))):
        form = ("-t", str(_SECONDS), "-vn", "-ac", "1", "-ar", str(RATE), "-f", "f32le", "-")
        yield np.frombuffer(run("ffmpeg", "-ss", f"{start:.3f}", *source, *form), np.float32)
