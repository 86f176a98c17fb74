"""Whether two pictures are one photo that was resized, saved again or lightly retouched."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.fft import dctn

from pipelines._progress import Track
from pipelines.datasets.dataset import Item
from pipelines.datasets.features import Features, Recipe
from pipelines.encoders.encoder import Described, features_of
from pipelines.encoders.images.encoder import ImageEncoder
from pipelines.io.images import encode_thumbnail, read_image
from pipelines.media.copies import Likeness
from pipelines.media.store import Decoded, FeatureStore

_THUMBNAILS: Recipe = {"medium": "thumbnail", "name": "classic", "version": 1}
_SIDE = 32
_N_FREQUENCIES = 5  # along each axis
_LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)
# Levels are out of 255.
_BURNT_OUT = 245
_MOST_GAIN = 4 / 3
_MOST_OFFSET = 30
_MOST_SHADE = 16
_MOST_TINT = 12
_NOISE = 10  # added to a cell's contrast, so that compression may disturb a flat cell
_MOST_DETAIL = 0.3  # as a share of that contrast


class PictureLikeness(Likeness):
    """Copies share their lowest spatial frequencies, and then agree in every cell of a grid."""

    radius = 0.15

    def decode(self, preview: bytes) -> np.ndarray:
        with Image.open(io.BytesIO(preview), formats=["JPEG"]) as picture:
            return np.asarray(picture.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR), dtype=np.float32)

    def signature(self, decoded: np.ndarray) -> np.ndarray:
        return dctn(decoded @ _LUMA, norm="ortho")[:_N_FREQUENCIES, :_N_FREQUENCIES].ravel()[1:]

    def are_copies(self, first: np.ndarray, second: np.ndarray) -> bool:
        """The worst cell decides, since two icons or two poses may differ in one small part."""
        darker, lighter = sorted((first, second), key=np.mean)
        darker = _exposed_like(darker, lighter)
        difference = darker - lighter
        shade = difference @ _LUMA
        tint = _cells(difference - shade[..., None], 8).mean(axis=1)
        contrast = np.maximum(_cells(darker @ _LUMA, 4).std(axis=1), _cells(lighter @ _LUMA, 4).std(axis=1))
        shades = _cells(shade, 4)
        return bool(
            np.abs(tint).max() <= _MOST_TINT
            and np.abs(shades.mean(axis=1)).max() <= _MOST_SHADE
            and (shades.std(axis=1) / (contrast + _NOISE)).max() <= _MOST_DETAIL
        )


def store_thumbnails(items: Sequence[Item], cache: Path, track: Track) -> FeatureStore:
    """Keep a preview of each whole picture, for a medium whose own preview shows only a part."""
    store = FeatureStore(cache, _THUMBNAILS)
    store.fill(
        items, lambda item: Decoded(None, encode_thumbnail(read_image(Path(item.path)))), _NoFeatures(), 16, track
    )
    return store


class _NoFeatures(ImageEncoder):
    def encode(self, pictures: Sequence[object]) -> Features:
        return features_of([Described([np.empty(0)])] * len(pictures))


def _exposed_like(darker: np.ndarray, lighter: np.ndarray) -> np.ndarray:
    """Apply the mild change of brightness and contrast that brings one picture nearest to the other."""
    unclipped = lighter < _BURNT_OUT
    if not unclipped.any():
        return darker
    before, after = darker[unclipped], lighter[unclipped]
    gain = np.clip(after.std() / (before.std() + 1e-3), 1 / _MOST_GAIN, _MOST_GAIN)
    offset = np.clip(after.mean() - gain * before.mean(), -_MOST_OFFSET, _MOST_OFFSET)
    return np.clip(gain * darker + offset, 0, 255)


def _cells(picture: np.ndarray, side: int) -> np.ndarray:
    """Cut a picture into squares: (n_cells, side * side, n_channels)."""
    count = _SIDE // side
    return picture.reshape(count, side, count, side, -1).swapaxes(1, 2).reshape(count**2, side**2, -1)
