"""Targets that are angles, for which 359 lies next to 1."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mlcore import toolkit
from pipelines._errors import InputError
from pipelines.datasets.dataset import Dataset
from pipelines.io.listings import column_key

_ANGLE_NAME = re.compile(
    r"(?<![a-z])(angle|yaw|pitch|roll|heading|azimuth|bearing|direction|dir|rot|rotation|orientation|phase|hue|"
    r"theta|phi|psi|deg|degrees?|rad|radians?)(?![a-z])|°"
)
_NEARLY_A_TURN = 0.93


@toolkit.storable("Angles")
@dataclass(frozen=True, eq=False)
class Angles:
    """Which of the targets are angles. Its methods take and return arrays with the targets on the last axis."""

    columns: list[int] = field(default_factory=list)
    starts: list[float] = field(default_factory=list)  # of each one's circle, such as 0 or -180
    periods: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        circles = {dataset.schema.label_columns.index(name): own for name, own in dataset.schema.angles.items()}
        return cls(list(circles), [own[0] for own in circles.values()], [own[1] for own in circles.values()])

    def as_points(self, targets: np.ndarray) -> np.ndarray:
        """Put each angle on a circle as long as its period: the cosine in its place, and the sine at the end."""
        if not self.columns:
            return targets
        radii = np.array(self.periods) / (2 * np.pi)
        turns = targets[..., self.columns] / radii
        points = np.concatenate([targets, radii * np.sin(turns)], axis=-1)
        points[..., self.columns] = radii * np.cos(turns)
        return points

    def from_points(self, points: np.ndarray) -> np.ndarray:
        if not self.columns:
            return points
        targets, sines = points[..., : -len(self.columns)].copy(), points[..., -len(self.columns) :]
        angles = np.arctan2(sines, targets[..., self.columns]) * self.periods / (2 * np.pi)
        targets[..., self.columns] = (angles - self.starts) % self.periods + self.starts
        return targets

    def mean(self, targets: np.ndarray) -> np.ndarray:
        return self.from_points(self.as_points(targets).mean(axis=0))

    def difference(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Between angles, the shorter way round."""
        difference, halves = first - second, np.array(self.periods) / 2
        difference[..., self.columns] = (difference[..., self.columns] + halves) % self.periods - halves
        return difference

    def deviations(self, targets: np.ndarray) -> np.ndarray:
        return np.sqrt((self.difference(targets, self.mean(targets)) ** 2).mean(axis=0))


def find_angles(dataset: Dataset, named: Sequence[str], *, expects_angles: bool) -> None:
    """Put into the schema the targets that go round a circle. `named` is what --angle-columns gives."""
    names, targets = dataset.schema.label_columns, np.array([item.label for item in dataset.items])
    asked = set(map(column_key, named)) - {"none"}
    if unknown := asked - set(map(column_key, names)):
        raise InputError(f"--angle-columns: {min(unknown)} is not among the targets, which are {', '.join(names)}.")

    for name, values in zip(names, targets.T, strict=True):
        period = 2 * np.pi if np.abs(values).max() <= 6.3 else 360.0
        start = -period / 2 if values.min() < 0 else 0.0
        is_on_circle = start - 0.02 <= values.min() and values.max() <= start + period + 0.02
        covered = np.ptp(values) / period if is_on_circle else 0
        if named:
            is_angle = column_key(name) in asked
        elif _ANGLE_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()):
            is_angle = covered > 0.5  # less has no jump in it
        elif expects_angles and covered >= _NEARLY_A_TURN:
            is_angle = _gathers_at_the_jump(values, name, period)
        else:
            is_angle = False
        if is_angle:
            dataset.schema.angles[name] = [start, period]
    if dataset.schema.angles:
        dataset.notes.append(f"Taken for angles, and averaged on a circle: {', '.join(dataset.schema.angles)}.")


def _gathers_at_the_jump(values: np.ndarray, name: str, period: float) -> bool:
    """Values that fill the whole circle may as well be positions, so those are refused."""
    if np.diff(np.sort(values)).max() > period / 4:
        return True
    raise InputError(
        f"{name} runs from {values.min():.4g} to {values.max():.4g}, so it may be an angle that comes round to its "
        "start. Name such columns in --angle-columns, or give --angle-columns none."
    )
