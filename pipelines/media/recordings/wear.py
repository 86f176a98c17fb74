"""How strongly the sensors read in training and which way was down, so as to notice other units or a turned device."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from mlcore import toolkit
from pipelines.datasets.features import Recipe
from pipelines.media.recordings.signals import sensor_levels

_WINDOWS_KEPT = 1000
_STEADY = 0.7  # of a reading's size; where the mean is more, the sensor feels gravity
_FAR_ANGLE = 35  # degrees
_FAR_SHARE = 0.4  # of a recording's windows


@toolkit.storable("Wear")
@dataclass(frozen=True, eq=False)
class Wear:
    """Of some training windows."""

    recipe: Recipe
    means: dict[str, np.ndarray]  # by sensor: (windows, axes), or without orientation the mean length alone
    spreads: dict[str, np.ndarray]

    @classmethod
    def of(cls, vectors: np.ndarray, recipe: Recipe) -> Self:
        return cls(recipe, *sensor_levels(vectors[:: math.ceil(len(vectors) / _WINDOWS_KEPT)], recipe))

    def oddities(self, vectors: np.ndarray) -> list[str]:
        """What is unlike training in one recording's windows."""
        notes, new = self.unit_notes(vectors), self.of(vectors, self.recipe)
        directed = [sensor for sensor, means in self.means.items() if means.shape[1] == 3]
        if not notes and any(self._feels_gravity(sensor) and self._is_turned(new, sensor) for sensor in directed):
            return ["the device seems to be worn another way round than in training: see --orientation"]
        return notes

    def unit_notes(self, vectors: np.ndarray) -> list[str]:
        new, notes = self.of(vectors, self.recipe), []
        for sensor in self.means:
            usual, found = self._sizes(sensor), np.median(new._sizes(sensor))
            if self._feels_gravity(sensor):
                ratio = found / np.median(usual)
                if not 1 / 3 < ratio < 3:
                    notes.append(f"the {sensor} reads {ratio:.2g} times what is usual in training{_advice(ratio)}")
            elif found > 3 * usual.max():  # a weak reading may be only rest
                notes.append(f"the {sensor} reads far higher than ever in training: are its units the same?")
        return notes

    def _feels_gravity(self, sensor: str) -> bool:
        sizes = self._sizes(sensor)
        low, high = np.quantile(sizes, [0.25, 0.75])
        return bool(np.median(np.linalg.norm(self.means[sensor], axis=1) / sizes) > _STEADY and high < 2 * low)

    def _sizes(self, sensor: str) -> np.ndarray:
        return np.hypot(np.linalg.norm(self.means[sensor], axis=1), self.spreads[sensor]) + 1e-30

    def _is_turned(self, new: Self, sensor: str) -> bool:
        """Down is compared among windows that are about as lively, as a walker is never turned like a sleeper."""
        cosines = toolkit.unit_rows(new.means[sensor]) @ toolkit.unit_rows(self.means[sensor]).T
        usual = np.log(self.spreads[sensor])
        liveliness = np.log(new.spreads[sensor]).clip(usual.min(), usual.max())
        is_alike = (np.abs(liveliness[:, None] - usual) < 1) & (cosines > math.cos(math.radians(_FAR_ANGLE)))
        return bool(np.mean(is_alike.mean(axis=1) < 0.005) > _FAR_SHARE)


def _advice(ratio: float) -> str:
    if 8 < ratio < 12:
        return ", as m/s² would against g: divide it by 9.81"
    if 1 / 12 < ratio < 1 / 8:
        return ", as g would against m/s²: multiply it by 9.81"
    return ": are its units the same, and does it include gravity?"
