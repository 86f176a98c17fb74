"""Windows of a sensor recording, as statistics in time and in frequency."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pipelines._errors import UnreadableItem
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Recipe
from pipelines.encoders.encoder import Described, Encoder, encode_each
from pipelines.encoders.heads import Transformer, standardised_or_reduced
from pipelines.encoders.sensors.channels import find_triples
from pipelines.options.setup import Setup

_WINDOWS_AT_ONCE = 512
_BAND_EDGES = (0.0, 0.03, 0.06, 0.09, 0.125, 0.19, 0.26, 0.38, 0.6)  # shares of the highest frequency
_N_FIXED_STATISTICS = 13  # of a signal, besides its bands
_MOST_CORRELATED = 12
_FEEL_GRAVITY = ("gravity", "total acceleration", "accelerometer")


class SignalEncoder(Encoder):
    """Takes a recording as an array with a row for each moment, and a column for each of the recipe's channels."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._length = _window_length(recipe)

    def encode(self, recordings: Sequence[np.ndarray]) -> Features:
        return encode_each(self._describe, recordings)

    def fit_head(self, train: Subset, setup: Setup) -> list[Transformer]:
        return [standardised_or_reduced(train)]

    def _describe(self, signals: np.ndarray) -> Described:
        windows, spans = self.cut(signals)
        if not np.ptp(signals, axis=0).any():
            raise UnreadableItem("its signals never change")
        parts = [
            self._describe_windows(windows[start : start + _WINDOWS_AT_ONCE])
            for start in range(0, len(windows), _WINDOWS_AT_ONCE)
        ]
        return Described([np.vstack(parts)], spans)

    def cut(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the windows, of shape (windows, channels, time), and the start and end of each in seconds."""
        if len(signals) < self._length:
            raise UnreadableItem(f"it is shorter than one window of {self._length} rows")
        hop = self._length // 2
        windows = sliding_window_view(signals, self._length, axis=0)[::hop]
        return windows, (hop * np.arange(len(windows))[:, None] + [0, self._length]) / self._recipe["rate"]

    def describe_changed(self, windows: np.ndarray, chosen: np.ndarray, change: np.ndarray) -> np.ndarray:
        """Return the features of the chosen windows, after multiplying their channels by the matrix `change`."""
        starts = range(0, len(chosen), _WINDOWS_AT_ONCE)
        return np.vstack(
            [self._describe_windows(change @ windows[chosen[at : at + _WINDOWS_AT_ONCE]]) for at in starts]
        )

    def _describe_windows(self, windows: np.ndarray) -> np.ndarray:
        count, n_channels, length = windows.shape
        if self._recipe.get("orientation") == "any":
            return _statistics(_without_orientation(windows, find_triples(self._recipe["channels"])), n_channels)
        if n_channels % 3:
            return _statistics(windows, n_channels)
        # Sensors come as x, y and z, and the length of that vector does not depend on how the device is worn.
        lengths = np.linalg.norm(windows.reshape(count, -1, 3, length), axis=2)
        return _statistics(np.concatenate([windows, lengths], axis=1), n_channels)


def sensor_levels(vectors: np.ndarray, recipe: Recipe) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Return each sensor's mean vector and its spread in every window, read back from the features."""
    width = _N_FIXED_STATISTICS + len(_band_edges(_window_length(recipe)))
    means, spreads = {}, {}
    for sensor, indices in find_triples(recipe["channels"]).items():
        columns = width * np.array(indices)
        means[sensor] = vectors[:, columns[:1] if recipe.get("orientation") == "any" else columns]
        spreads[sensor] = np.linalg.norm(np.exp(vectors[:, columns + 1]), axis=1)
    return means, spreads


def _window_length(recipe: Recipe) -> int:
    return max(round(recipe["window"] * recipe["rate"]), 16)


def _band_edges(length: int) -> np.ndarray:
    return np.unique((np.array(_BAND_EDGES) * (length // 2)).astype(int))


def _without_orientation(windows: np.ndarray, triples: dict[str, list[int]]) -> np.ndarray:
    """Replace each sensor's x, y and z by its length, its part along gravity, and the length of the rest."""
    reference = next((triples[name] for name in _FEEL_GRAVITY if name in triples), next(iter(triples.values())))
    down = windows[:, reference].mean(axis=2, keepdims=True)
    down /= np.linalg.norm(down, axis=1, keepdims=True) + 1e-30
    signals = windows.copy()
    for indices in triples.values():
        vectors = windows[:, indices]
        vertical = (vectors * down).sum(axis=1)
        level = np.linalg.norm(vectors - vertical[:, None] * down, axis=1)
        signals[:, indices] = np.stack([np.linalg.norm(vectors, axis=1), vertical, level], axis=1)
    return signals


def _statistics(signals: np.ndarray, n_channels: int) -> np.ndarray:
    """Return each signal's statistics, its mean and log spread first, and then the channels' correlations."""
    count, _, length = signals.shape
    means = signals.mean(axis=2, keepdims=True)
    floor = 1e-4 * np.abs(signals).mean(axis=2, keepdims=True) + 1e-9
    spreads = signals.std(axis=2, keepdims=True) + floor
    shapes = (signals - means) / spreads
    roughness = np.diff(shapes).std(axis=2, keepdims=True) + 1e-3
    changes = np.diff(shapes) / roughness
    power = np.abs(np.fft.rfft(shapes * np.hanning(length))[:, :, 1:]) ** 2 + 1e-6
    power /= power.sum(axis=2, keepdims=True)
    columns = [
        means,
        np.log(spreads),
        np.log(roughness),
        np.moveaxis(np.quantile(shapes, [0, 0.1, 0.5, 0.9, 1], axis=2), 0, 2),
        *(np.arcsinh((own**order).mean(axis=2, keepdims=True)) for own in (shapes, changes) for order in (3, 4)),
        np.sqrt(np.add.reduceat(power, _band_edges(length), axis=2)),
        -(power * np.log(power)).sum(axis=2, keepdims=True),
    ]
    first, second = np.triu_indices(min(n_channels, _MOST_CORRELATED), 1)
    together = [
        np.einsum("wit,wjt->wij", shapes[:, :, 1:], other)[:, first, second] / length
        for other in (shapes[:, :, 1:], changes)
    ]
    return np.hstack([np.concatenate(columns, axis=2).reshape(count, -1), *together])
