"""A few excerpts of a sound file, through FFmpeg's libraries, without ever holding the whole of it."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pipelines._errors import UnreadableItem

if TYPE_CHECKING:
    import av

RATE = 22_050
AUDIO_SUFFIXES = frozenset(".wav .flac .ogg .oga .opus .mp3 .aif .aiff .m4a .aac .wma .mp4".split())  # noqa: SIM905
# A file may claim to be a playlist; these formats and this protocol keep FFmpeg to the file itself.
_ALLOWED = {"protocol_whitelist": "file", "format_whitelist": "wav,w64,flac,ogg,mp3,aiff,mov,aac,asf,au,caf"}
_SECONDS = 5.0  # of an excerpt
_SHORTEST = 1.0
_RUN_UP = 1.0  # seconds; after a jump, a lossy codec needs a few frames to settle
_DECODED_THROUGH = 10.0  # seconds; a jump can land a few hundred samples off, and saves little in a clip
_MOST_EXCERPTS = 8
_RATES = (1_000, 800_000)  # a damaged header may claim any


def read_excerpts(path: Path) -> list[np.ndarray]:
    """Evenly spread, mono, at RATE. Silent ones are left out."""
    if path.stat().st_size == 0:
        raise UnreadableItem("the file is empty")
    duration = read_duration(path)
    excerpts = _spread_excerpts(path, duration)
    if not excerpts and duration > _SECONDS:  # the timestamps may lead past the end of the sound
        excerpts = _spread_excerpts(path, _decoded_duration(path))
    if not excerpts and duration >= 2 * _SHORTEST:
        raise UnreadableItem(f"the file is damaged: little of the {duration:,.0f} s that it claims can be decoded")
    if not excerpts:
        raise UnreadableItem(f"it is shorter than {_SHORTEST:g} s")
    loudest = max(sound.std() for sound in excerpts)
    if loudest < 1e-4:
        raise UnreadableItem("it is silent")
    return [sound for sound in excerpts if sound.std() > loudest / 300]


def read_duration(path: Path) -> float:
    """Add up the packets' seconds, since a streamed file's header has no length, and a cut one's a wrong length."""
    import av

    with _opened(path) as stream:
        end = 0
        with suppress(av.FFmpegError):  # a file that was cut off keeps what came before
            for packet in _source(stream).demux(stream):
                end = max(end, (packet.pts or 0) + _signed(packet.duration or 0))
        counted, stated = _seconds(stream, end - (stream.start_time or 0)), _seconds(stream, stream.duration)
    return stated if abs(stated - counted) < 0.1 else counted  # only the header knows of an encoder's padding


def _signed(ticks: int) -> int:
    """An Ogg stream may end before its last packet starts. FFmpeg wraps that negative duration round 32 bits."""
    return ticks - 2**32 if 2**31 <= ticks < 2**32 else ticks


def _decoded_duration(path: Path) -> float:
    """Count the seconds of sound by decoding all of it, which is slow but needs no timestamps."""
    with _opened(path) as stream:
        return sum(frame.samples for frame in _frames(stream)) / stream.rate


def _spread_excerpts(path: Path, duration: float) -> list[np.ndarray]:
    excerpts = [_excerpt(path, start) for start in _starts(duration)]
    return [sound for sound in excerpts if len(sound) >= 0.99 * _SHORTEST * RATE]


@contextmanager
def _opened(path: Path) -> Iterator["av.AudioStream"]:
    import av

    try:
        # PyAV 19 has no such option; before it, a tag in another encoding would stop the reading.
        lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
        with av.open(f"file:{path}", container_options=_ALLOWED, **lenient) as container:
            stream = container.streams.audio[0]
            if not (stream.codec_context and _RATES[0] <= stream.rate <= _RATES[1]):
                raise ValueError("no sound that can be decoded")
            yield stream
    except (av.FFmpegError, IndexError, ValueError) as error:
        cause = error if isinstance(error, PermissionError | FileNotFoundError) else None  # which may pass
        raise UnreadableItem("the file is damaged, or is not audio") from cause


def _source(stream: "av.AudioStream") -> "av.container.InputContainer":
    return cast("av.container.InputContainer", stream.container)


def _seconds(stream: "av.AudioStream", ticks: int | None) -> float:
    return float((ticks or 0) * (stream.time_base or 0))


def _starts(duration: float) -> np.ndarray:
    count = int(np.clip(round(duration / _SECONDS), 1, _MOST_EXCERPTS))
    return np.clip((np.arange(count) + 0.5) * duration / count - _SECONDS / 2, 0, max(duration - _SECONDS, 0))


def _excerpt(path: Path, start: float) -> np.ndarray:
    import av

    with _opened(path) as stream:
        rate, origin = stream.rate, stream.start_time or 0
        if start > _DECODED_THROUGH:
            with suppress(av.FFmpegError):  # then it is decoded from its beginning
                _source(stream).seek(origin + int(Fraction(start - _RUN_UP) / (stream.time_base or 1)), stream=stream)
        first, length = int(start * rate), int(_SECONDS * rate)
        converter = av.AudioResampler("flt", stream.layout, rate)
        parts, position = [], None
        for frame in _frames(stream):
            if position is None:
                position = round(_seconds(stream, (frame.pts or origin) - origin) * rate)
            for converted in converter.resample(frame):
                samples = converted.to_ndarray().reshape(converted.samples, -1)
                parts.append(samples[max(first - position, 0) : max(first + length - position, 0)].copy())
                position += len(samples)
            if position >= first + length:
                break
    channels = np.nan_to_num(np.concatenate(parts)) if parts else np.empty((0, 1), np.float32)
    return _resampled(_mono(channels), rate) if len(channels) else channels[:, 0]


def _frames(stream: "av.AudioStream") -> Iterator["av.AudioFrame"]:
    """A damaged packet is passed over, as a player would."""
    import av

    with suppress(av.FFmpegError):
        for packet in _source(stream).demux(stream):
            with suppress(av.FFmpegError):
                yield from stream.decode(packet)


def _mono(channels: np.ndarray) -> np.ndarray:
    """Average the channels, unless they cancel out because one was wired the wrong way round."""
    mean, levels = channels.mean(axis=1), channels.std(axis=0)
    return mean if mean.std() >= 0.2 * levels.mean() else np.ascontiguousarray(channels[:, levels.argmax()])


def _resampled(sound: np.ndarray, rate: int) -> np.ndarray:
    """Resample as librosa does, without loading librosa."""
    import soxr

    if rate == RATE:
        return sound
    length = math.ceil(len(sound) * (RATE / rate))
    resampled = soxr.resample(sound, rate, RATE, quality="HQ")[:length]
    return np.pad(resampled, (0, length - len(resampled)))


def encode_mp3(sound: np.ndarray) -> bytes:
    import soundfile

    encoded, quiet = io.BytesIO(), 0.9 * sound / np.abs(sound).max()
    soundfile.write(encoded, quiet, RATE, format="MP3", compression_level=0.8, bitrate_mode="CONSTANT")
    return encoded.getvalue()
