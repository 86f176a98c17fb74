"""Which sensor and which axis a channel's name stands for."""

import re
from collections.abc import Sequence
from typing import NamedTuple

AXES = ("x", "y", "z")
# Of a folder's sensors, the first that it has gives the recording its rate.
_SENSORS = {
    "accelerometer": "a|acc|accel|accelerometer|acceleration",
    "linear acceleration": "(linear|user)(acc|accel|accelerometer|acceleration)",
    "total acceleration": "total(acc|accel|acceleration)",
    "gravity": "grav|gravity",
    "gyroscope": "g|w|gyr|gyro|gyroscope|rotationrate",
    "magnetometer": "m|mag|magnetometer|magneticfield",
}
SENSORS = tuple(_SENSORS)


class Channel(NamedTuple):
    sensor: str  # one of SENSORS, or else what the name says besides its axis
    axis: str  # or ""


def parse_channel(name: str) -> Channel:
    """acc_x, accX, ax and "Acceleration x (m/s^2)" are one channel."""
    without_unit = re.sub(r"[(\[].*", "", name)
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+", without_unit)]
    axes = [word for word in words if word in AXES]
    rest = "".join(word for word in words if word not in (*AXES, "axis"))
    if len(axes) == 1:
        return Channel(sensor_named(rest) or rest, axes[0])
    if not axes and rest.endswith(AXES) and sensor_named(rest[:-1]):
        return Channel(sensor_named(rest[:-1]), rest[-1])
    return Channel(name, "")


def sensor_named(name: str) -> str:
    letters = re.sub(r"[\W_]", "", name.lower())
    return next((sensor for sensor, spellings in _SENSORS.items() if re.fullmatch(spellings, letters)), "")


def find_triples(names: Sequence[str]) -> dict[str, list[int]]:
    """Return the indices of each sensor's x, y and z. Columns that are only numbered are taken three at a time."""
    if all(map(str.isdecimal, names)) and len(names) % 3 == 0:
        return {f"columns {names[i]} to {names[i + 2]}": [i, i + 1, i + 2] for i in range(0, len(names), 3)}
    index_of = {parse_channel(name): index for index, name in enumerate(names)}
    sensors = [sensor for sensor, _ in index_of if all(Channel(sensor, axis) in index_of for axis in AXES)]
    return {sensor or "sensor": [index_of[Channel(sensor, axis)] for axis in AXES] for sensor in sensors}
