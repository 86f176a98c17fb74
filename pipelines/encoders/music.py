"""Timbre, harmony and rhythm from librosa, averaged over a track's excerpts."""

from collections.abc import Sequence
from functools import cached_property

import librosa
import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features
from pipelines.encoders.encoder import Described, Encoder, encode_each
from pipelines.encoders.heads import Transformer, standardised_or_reduced
from pipelines.io.sounds import RATE
from pipelines.options.setup import Setup

_FFT = 2048
_HOP = 512
_TEMPO_BANDS = np.geomspace(0.4, 20, 9)  # Hz


class MusicEncoder(Encoder):
    """Takes a track's excerpts, each a row of samples at RATE."""

    def encode(self, tracks: Sequence[Sequence[np.ndarray]]) -> Features:
        _ = self._filters  # before the threads start
        return encode_each(self._describe, tracks)

    def fit_head(self, train: Subset, setup: Setup) -> list[Transformer]:
        return [standardised_or_reduced(train)]

    def _describe(self, excerpts: Sequence[np.ndarray]) -> Described:
        described = [_blocks(excerpt, *self._filters) for excerpt in excerpts]
        return Described([np.mean(parts, axis=0) for parts in zip(*described, strict=True)])

    @cached_property
    def _filters(self) -> tuple[np.ndarray, np.ndarray]:
        mel = librosa.filters.mel(sr=RATE, n_fft=_FFT, n_mels=64, fmax=10_000)
        chroma = librosa.filters.chroma(sr=RATE, n_fft=_FFT)
        _blocks(np.random.default_rng(0).normal(size=RATE).astype(np.float32), mel, chroma)  # loads all of librosa
        return mel, chroma


def _blocks(sound: np.ndarray, mel: np.ndarray, chroma: np.ndarray) -> list[np.ndarray]:
    """Describe one excerpt. Its loudness plays no part."""
    magnitudes = np.abs(librosa.stft((sound - sound.mean()) / sound.std(), n_fft=_FFT, hop_length=_HOP))
    decibels = librosa.power_to_db(mel @ magnitudes**2, top_db=80)
    return [_timbre(magnitudes, decibels), _texture(decibels), _harmony(chroma @ magnitudes), _rhythm(decibels)]


def _timbre(magnitudes: np.ndarray, decibels: np.ndarray) -> np.ndarray:
    cepstra = librosa.feature.mfcc(S=decibels, n_mfcc=20)
    contrast = librosa.feature.spectral_contrast(S=magnitudes + 1e-3, sr=RATE, fmin=100, n_bands=6)
    shape = np.log([
        librosa.feature.spectral_centroid(S=magnitudes, sr=RATE)[0] + 20,
        librosa.feature.spectral_rolloff(S=magnitudes, sr=RATE)[0] + 20,
        librosa.feature.spectral_flatness(S=magnitudes[: _FFT // 3], amin=1e-4)[0],
    ])  # fmt: skip
    frames = np.vstack([cepstra, contrast, shape])
    return np.concatenate([frames.mean(axis=1), *(np.log(v.std(axis=1) + 1e-2) for v in (frames, np.diff(frames)))])


def _texture(decibels: np.ndarray) -> np.ndarray:
    """Describe each band's level in its quiet and its loud moments, and how its neighbours move with it."""
    bands = decibels.reshape(16, -1, decibels.shape[1]).mean(axis=1)
    low, middle, high = np.quantile(bands, [0.1, 0.5, 0.95], axis=1)
    changes = np.diff(bands)
    changes /= np.sqrt((changes**2).mean(axis=1, keepdims=True)) + 1e-3
    return np.concatenate(
        [
            middle,
            middle - low,
            high - middle,
            np.arcsinh((changes**3).mean(axis=1)),
            (changes[1:] * changes[:-1]).mean(axis=1),
        ]
    )


def _harmony(chroma: np.ndarray) -> np.ndarray:
    """Describe, in any key, the spread of pitch classes, the intervals that sound together, and their changes."""
    shares = (chroma + 1e-6) / (chroma + 1e-6).sum(axis=0)
    intervals = np.abs(np.fft.rfft(shares, axis=0))[1:]
    change = [np.abs(shares[:, lag:] - shares[:, :-lag]).sum(axis=0).mean() for lag in (1, 4, 16, 32)]
    overall = np.abs(np.fft.rfft(shares.mean(axis=1)))[1:]
    return np.log(np.concatenate([intervals.mean(axis=1), intervals.std(axis=1), overall, change]) + 1e-3)


def _rhythm(decibels: np.ndarray) -> np.ndarray:
    """Describe how strongly four registers pulse at each rate, and how sharp and regular the onsets are."""
    registers = decibels.reshape(4, -1, decibels.shape[1]).mean(axis=1)
    pulses = np.abs(np.fft.rfft(registers - registers.mean(axis=1, keepdims=True), 256)) ** 2 / registers.shape[1]
    bands = np.add.reduceat(pulses, np.searchsorted(np.fft.rfftfreq(256, _HOP / RATE), _TEMPO_BANDS[:-1]), axis=1)
    onsets = librosa.onset.onset_strength(S=decibels, sr=RATE)[3:]
    echoes = librosa.autocorrelate(onsets - onsets.mean(), max_size=64)
    summary = [onsets.mean(), onsets.std(), np.quantile(onsets, 0.98), abs(echoes[8:].max()) / (echoes[0] + 1e-6)]
    return np.log(np.concatenate([bands.ravel(), summary]) + 1e-2)
