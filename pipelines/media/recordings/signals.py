"""Windows of a sensor recording, as statistics in time and in frequency."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pipelines._errors import UnreadableItem
from pipelines.datasets.features import Recipe
from pipelines.media.extraction import Extractor, Prepared
from pipelines.media.recordings.sensors import read_signals

_WINDOWS_AT_ONCE = 512
_BAND_EDGES = (0.0, 0.03, 0.06, 0.09, 0.125, 0.19, 0.26, 0.38, 0.6)  # shares of the highest frequency
_MOST_CORRELATED = 12


class SignalExtractor(Extractor):
    def __init__(self, recipe: Recipe) -> None:
        self._channels = recipe["channels"]
        self._rate = recipe["rate"]
        self._encoding = recipe.get("encoding", "")
        self._clock_rate = self._rate if recipe.get("timed") else None
        self._length = max(round(recipe["window"] * recipe["rate"]), 16)

    def prepare(self, path: Path) -> Prepared:
        signals = read_signals(path, self._channels, self._clock_rate, self._encoding)
        hop = self._length // 2
        if len(signals) < self._length:
            raise UnreadableItem(f"it is shorter than one window of {self._length} rows")
        if not np.ptp(signals, axis=0).any():
            raise UnreadableItem("its signals never change")
        windows = sliding_window_view(signals, self._length, axis=0)[::hop]  # (windows, channels, time)
        parts = [
            _statistics(windows[start : start + _WINDOWS_AT_ONCE]) for start in range(0, len(windows), _WINDOWS_AT_ONCE)
        ]
        spans = (hop * np.arange(len(windows))[:, None] + [0, self._length]) / self._rate
        return Prepared([np.vstack(parts)], b"", spans=spans)


def _statistics(windows: np.ndarray) -> np.ndarray:
    count, n_channels, length = windows.shape
    # Sensors come as x, y and z, and the length of that vector does not depend on how the device is worn.
    lengths = np.linalg.norm(windows.reshape(count, -1, 3, length), axis=2) if n_channels % 3 == 0 else windows[:, :0]
    signals = np.concatenate([windows, lengths], axis=1)
    means = signals.mean(axis=2, keepdims=True)
    floor = 1e-4 * np.abs(signals).mean(axis=2, keepdims=True) + 1e-9
    spreads = signals.std(axis=2, keepdims=True) + floor
    shapes = (signals - means) / spreads
    roughness = np.diff(shapes).std(axis=2, keepdims=True) + 1e-3
    changes = np.diff(shapes) / roughness
    power = np.abs(np.fft.rfft(shapes * np.hanning(length))[:, :, 1:]) ** 2 + 1e-6
    power /= power.sum(axis=2, keepdims=True)
    edges = np.unique((np.array(_BAND_EDGES) * power.shape[2]).astype(int))
    columns = [
        means,
        np.log(spreads),
        np.log(roughness),
        np.moveaxis(np.quantile(shapes, [0, 0.1, 0.5, 0.9, 1], axis=2), 0, 2),
        *(np.arcsinh((own**order).mean(axis=2, keepdims=True)) for own in (shapes, changes) for order in (3, 4)),
        np.sqrt(np.add.reduceat(power, edges, axis=2)),
        -(power * np.log(power)).sum(axis=2, keepdims=True),
    ]
    first, second = np.triu_indices(min(n_channels, _MOST_CORRELATED), 1)
    together = [
        np.einsum("wit,wjt->wij", shapes[:, :, 1:], other)[:, first, second] / length
        for other in (shapes[:, :, 1:], changes)
    ]
    return np.hstack([np.concatenate(columns, axis=2).reshape(count, -1), *together])
