"""How strongly the sensors read in training and which way they pointed, which new recordings are compared with."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mlcore import toolkit
from pipelines.datasets.features import Recipe
from pipelines.encoders.sensors.statistics import sensor_levels
from pipelines.media.recordings.units import is_magnetism, is_rotation

_WINDOWS_KEPT = 1000
_WINDOWS_ADDED = 200  # of those that one call of `add` brings
_STEADY = 0.6  # of a reading's size; where the mean is more, the sensor feels a field such as gravity
_MOVING = 0.1  # of gravity; a window whose spread is more shows the wearer moving
_FEWEST_MOVING = 20
_ONE_POSTURE = 20  # degrees that down may change between neighbouring windows
_FAR_WHEN_LIVELY = 35  # degrees
_FAR_WHEN_STILL = 50  # people sit and lie in more ways than they walk
_SHRINKAGE = 0.1


@toolkit.storable("Wear")
@dataclass(frozen=True, eq=False)
class Wear:
    """The levels of some windows, by sensor."""

    recipe: Recipe
    means: dict[str, np.ndarray]  # (windows, axes), or without orientation the mean length alone
    spreads: dict[str, np.ndarray]
    movements: np.ndarray | None = None  # the features of training windows in which the wearer moves

    @classmethod
    def of(cls, vectors: np.ndarray, recipe: Recipe) -> Self:
        return cls(recipe, *sensor_levels(vectors, recipe))

    @classmethod
    def of_training(cls, vectors: np.ndarray, recipe: Recipe) -> Self:
        wear = cls.of(thinned(vectors, _WINDOWS_KEPT), recipe)
        moving = vectors[wear.are_moving(vectors)] if wear.is_directed else []
        if len(moving) < _FEWEST_MOVING:
            return wear
        return replace(wear, movements=thinned(np.asarray(moving), _WINDOWS_KEPT))

    def including(self, vectors: np.ndarray) -> Self:
        """Return this with windows that were added to the gallery, so that their like is usual from now on."""
        added = self.of(thinned(vectors, _WINDOWS_ADDED), self.recipe)
        movements = self.movements
        if movements is not None:
            movements = np.vstack([movements, thinned(vectors[self.are_moving(vectors)], _WINDOWS_ADDED)])
        return replace(
            self,
            means={sensor: np.vstack([own, added.means[sensor]]) for sensor, own in self.means.items()},
            spreads={sensor: np.append(own, added.spreads[sensor]) for sensor, own in self.spreads.items()},
            movements=movements,
        )

    @property
    def is_directed(self) -> bool:
        """Whether the features change when the device is turned."""
        return bool(self.means) and self.recipe.get("orientation") != "any"

    @cached_property
    def gravity_sensors(self) -> list[str]:
        return [sensor for sensor in self.means if self.is_steady(sensor) and not is_magnetism(sensor)]

    def level(self, sensor: str) -> float:
        """Return the usual length of the sensor's mean. For one that feels gravity, that is gravity in its units."""
        return float(np.median(np.linalg.norm(self.means[sensor], axis=1)))

    def sizes(self, sensor: str) -> np.ndarray:
        return np.hypot(np.linalg.norm(self.means[sensor], axis=1), self.spreads[sensor])

    def is_steady(self, sensor: str) -> bool:
        """Return True if most of the sensor's reading is a field of constant strength, as gravity is."""
        lengths = np.linalg.norm(self.means[sensor], axis=1)
        low, high = np.quantile(lengths, [0.15, 0.85])
        return bool(np.median(lengths / self.sizes(sensor)) > _STEADY and high < 1.6 * low and not is_rotation(sensor))

    def are_moving(self, vectors: np.ndarray) -> np.ndarray:
        """Mark the successive windows in which the wearer moves in one posture, as in walking but not in lying down."""
        new = self.of(vectors, self.recipe)
        if not self.gravity_sensors:
            sensor = next(iter(self.means))
            return new.spreads[sensor] > np.quantile(self.spreads[sensor], 0.9) / 4
        sensor = self.gravity_sensors[0]
        down = toolkit.unit_rows(new.means[sensor])
        stays = _angles((down[1:] * down[:-1]).sum(axis=1)) < _ONE_POSTURE
        is_lively = new.spreads[sensor] > _MOVING * self.level(sensor)
        return is_lively & np.append(stays, True) & np.append(True, stays)

    @cached_property
    def upright(self) -> np.ndarray | None:
        """The direction of gravity while the wearers of training moved, if that is known."""
        return self.down(self.movements) if self.gravity_sensors and self.movements is not None else None

    def down(self, vectors: np.ndarray) -> np.ndarray:
        """Return the usual direction of gravity in these windows."""
        means = self.of(vectors, self.recipe).means[self.gravity_sensors[0]]
        down = np.median(means.astype(float), axis=0) + 1e-12  # opposite directions may cancel
        return down / np.linalg.norm(down)

    def are_upright(self, vectors: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        """Mark the windows, still or not, in which down after this rotation lies as it does in movement."""
        means = self.of(vectors, self.recipe).means[self.gravity_sensors[0]]
        return _angles(toolkit.unit_rows(means) @ rotation.T @ self.upright) < _FAR_WHEN_LIVELY

    def are_tilted(self, vectors: np.ndarray) -> np.ndarray:
        """Mark the windows in which down lies where it hardly did in training.

        A lively window is compared with those that are about as lively, as a walker is never turned like a sleeper.
        """
        if len(vectors) > _WINDOWS_KEPT:  # in blocks, as a day's recording has 67,000
            starts = range(0, len(vectors), _WINDOWS_KEPT)
            return np.concatenate([self.are_tilted(vectors[start : start + _WINDOWS_KEPT]) for start in starts])
        new, are_far = self.of(vectors, self.recipe), np.zeros(len(vectors), bool)
        for sensor in self.gravity_sensors:
            # (new windows, training windows)
            angles = _angles(toolkit.unit_rows(new.means[sensor]) @ toolkit.unit_rows(self.means[sensor]).T)
            usual = np.log(self.spreads[sensor])
            liveliness = np.log(new.spreads[sensor]).clip(usual.min(), usual.max())[:, None]
            like_lively = (angles < _FAR_WHEN_LIVELY) & (np.abs(liveliness - usual) < 1)
            is_lively = liveliness > math.log(_MOVING * self.level(sensor))
            are_alike = np.where(is_lively, like_lively, angles < _FAR_WHEN_STILL)
            are_far |= are_alike.mean(axis=1) < 0.005
        return are_far

    def misfit(self, vectors: np.ndarray) -> float:
        """Return the windows' median Mahalanobis distance from the movements, as a multiple of the movements' own."""
        centre, whitening = self._whitening
        return float(np.median(np.linalg.norm((vectors - centre) @ whitening, axis=1)))

    @cached_property
    def _whitening(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.movements is not None
        centre, scales = self.movements.mean(axis=0, dtype=float), self.movements.std(axis=0, dtype=float) + 1e-6
        standardised = (self.movements - centre) / scales
        variances, axes = np.linalg.eigh(standardised.T @ standardised / len(standardised))
        whitening = axes / np.sqrt((1 - _SHRINKAGE) * variances + _SHRINKAGE)
        usual = np.median(np.linalg.norm(standardised @ whitening, axis=1)) or 1.0
        return centre, whitening / scales[:, None] / usual


def thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """Return evenly spread rows, no more than `most`."""
    return rows[:: max(math.ceil(len(rows) / most), 1)]


def _angles(cosines: np.ndarray) -> np.ndarray:
    return np.degrees(np.arccos(cosines.clip(-1, 1)))
