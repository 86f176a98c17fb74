"""Whether two sounds are one recording that was encoded again."""

import io

import numpy as np
import soundfile
import soxr
from scipy import fft
from scipy.signal.windows import tukey

from pipelines.media.copies import Likeness

_RATE = 8_000
_BANDS = np.geomspace(100, 3_000, 25)  # Hz; what low bitrates and telephone rates still keep
_LEAST_CORRELATION = 0.7


class SoundLikeness(Likeness):
    """Copies share their spectrum, and then their waveform, which two performances never do."""

    radius = 0.08

    def decode(self, preview: bytes) -> np.ndarray:
        sound, rate = soundfile.read(io.BytesIO(preview), dtype="float32")
        return soxr.resample(sound, rate, _RATE)

    def signature(self, decoded: np.ndarray) -> np.ndarray:
        # Encoders pad a file, which moves the preview a little. The taper makes its ends count less.
        power = np.abs(fft.rfft(decoded * tukey(len(decoded)))) ** 2
        edges = np.searchsorted(fft.rfftfreq(len(decoded), 1 / _RATE), _BANDS)
        return np.add.reduceat(power, edges)[:-1] ** 0.25

    def are_copies(self, first: np.ndarray, second: np.ndarray) -> bool:
        """Correlate at every lag. The envelope is taken, as a lag may fall between two samples."""
        length = fft.next_fast_len(len(first) + len(second), real=True)
        product = _half_whitened(first, length) * _half_whitened(second, length).conj()
        return bool(np.abs(fft.ifft(product, length, norm="forward")).max() >= _LEAST_CORRELATION)


def _half_whitened(sound: np.ndarray, length: int) -> np.ndarray:
    """Flatten the spectrum, so that a shared bass note is not enough for a match. It gets unit length."""
    frequencies = fft.rfftfreq(length, 1 / _RATE)
    spectrum = fft.rfft(sound, length) * ((frequencies > _BANDS[0]) & (frequencies < _BANDS[-1]))
    spectrum /= np.sqrt(np.abs(spectrum) + 1e-9)
    return spectrum / np.linalg.norm(spectrum)
