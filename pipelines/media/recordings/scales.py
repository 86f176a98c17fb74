"""Telling a recording's units from the size of its readings, where its columns do not name them."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pipelines._errors import UnreadableItem
from pipelines.media.recordings.units import (
    DEGREES,
    GRAVITIES,
    gravity_unit,
    is_acceleration,
    is_magnetism,
    is_rotation,
)
from pipelines.media.recordings.wear import Wear, thinned

Factors = dict[str, float]  # by sensor, to the units of training

# These are all factors between two readings.
_PLAINLY_GRAVITY = 1.15
_SAME_GRAVITY = 1.6  # running lifts the mean length of a reading well above gravity
_OTHER_UNITS = 3.0
# A briskness is the log of how much a device rotates for how much it is shaken. Degrees add 4.05 to it.
_SAME_BRISKNESS = 2.0
_BRISKNESS_IN_DEGREES = math.log(12)  # against shaking in g; people give about 2 rad/s for each g
_SAME_WITHOUT_GRAVITY = 1.5  # less than the 2.28 that m/s² against g would take away
_NEIGHBOURS = 15
_WINDOWS_COMPARED = 200
_ADVICE = "Give it in the units of training, or name the units in the columns of both, as in acc_x (m/s^2)"


def find_factors(usual: Wear, new: Wear, *, may_be_new_activity: bool = False) -> Factors:
    """Return the factors from a recording's units to training's, or raise UnreadableItem if they cannot be told."""
    factors = {sensor: _gravity_factor(usual, new, sensor) for sensor in usual.gravity_sensors}
    anchor = next(iter(factors), "")
    for sensor in usual.means:
        if sensor in usual.gravity_sensors:
            continue
        if anchor and _may_rotate(sensor):
            excess = _excess_briskness(usual, new, sensor, anchor, factors[anchor])
            in_degrees = _briskness(usual, sensor, anchor) + math.log(usual.level(anchor)) > _BRISKNESS_IN_DEGREES
            factors[sensor] = _rotation_factor(excess, in_degrees=in_degrees)
        else:  # one device gives all its accelerations in one unit
            factors[sensor] = factors[anchor] if anchor and is_acceleration(sensor) else 1.0
        _refuse_added_gravity(usual, new, sensor, factors[sensor])
        if not may_be_new_activity:
            _refuse_other_sizes(usual, new, sensor, factors[sensor], has_gravity=bool(anchor))
    if not (anchor or may_be_new_activity):
        _refuse_other_briskness(usual, new)
    return factors


def find_common_factors(recordings: Sequence[Wear]) -> list[Factors | UnreadableItem]:
    """Return each training recording's factors to the units that most of them have, or why it has none."""
    sensors = list(recordings[0].means)
    gravities = {sensor: size for sensor in sensors if (size := _commonest_gravity(recordings, sensor))}
    found: list[Factors | UnreadableItem] = []
    for recording in recordings:
        try:
            found.append({sensor: _factor_to(size, recording, sensor) for sensor, size in gravities.items()})
        except UnreadableItem as reason:
            found.append(reason)
    usable = [(one, factors) for one, factors in zip(recordings, found, strict=True) if isinstance(factors, dict)]
    if not gravities:
        return found

    anchor = next(iter(gravities))
    for sensor in sensors:
        if is_acceleration(sensor):
            for _, factors in usable:
                factors.setdefault(sensor, factors[anchor])
        elif sensor not in gravities and _may_rotate(sensor):
            own = np.array([_briskness(one, sensor, anchor) - math.log(factors[anchor]) for one, factors in usable])
            usual = _densest(own)
            in_degrees = usual + math.log(gravities[anchor]) > _BRISKNESS_IN_DEGREES
            for (_, factors), briskness in zip(usable, own, strict=True):
                factors[sensor] = _rotation_factor(briskness - usual, in_degrees=in_degrees)
    return found


def _may_rotate(sensor: str) -> bool:
    """Beside an accelerometer, a sensor whose columns are only numbered is likely to be a gyroscope."""
    return is_rotation(sensor) or sensor.startswith("columns ")


def _commonest_gravity(recordings: Sequence[Wear], sensor: str) -> float | None:
    """Return what gravity reads in most recordings, or None unless at least half plainly show it."""
    units = [gravity_unit(one.level(sensor), _PLAINLY_GRAVITY) for one in recordings if sensor in one.gravity_sensors]
    counts = Counter(filter(None, units))
    return GRAVITIES[counts.most_common(1)[0][0]] if 2 * counts.total() >= len(recordings) else None


def _gravity_factor(usual: Wear, new: Wear, sensor: str) -> float:
    level = usual.level(sensor)
    if _shows(level, new, sensor):
        return 1.0
    if unit := gravity_unit(level, _SAME_GRAVITY):
        return _factor_to(GRAVITIES[unit], new, sensor)
    if is_acceleration(sensor):  # training was in the counts of a converter
        return _factor_to(level, new, sensor)
    _refuse_other_level(usual, new, sensor)
    return 1.0


def _shows(gravity: float, new: Wear, sensor: str) -> bool:
    """A device that swings round within a window has a short mean, but its readings keep their size."""
    is_long_enough = np.median(new.sizes(sensor)) > gravity / _SAME_GRAVITY
    return bool(is_long_enough and gravity / _OTHER_UNITS < new.level(sensor) < gravity * _SAME_GRAVITY)


def _factor_to(gravity: float, new: Wear, sensor: str) -> float:
    """Return the factor that makes the sensor read `gravity` at rest."""
    if _shows(gravity, new, sensor):
        return 1.0
    level = new.level(sensor)
    unit = gravity_unit(level, _SAME_GRAVITY)
    if unit and new.is_steady(sensor):
        return gravity / GRAVITIES[unit]
    raise UnreadableItem(
        f"its {sensor} shows a gravity of {level:.3g} against {gravity:.3g} in training, so it leaves gravity out or "
        "has units other than g, m/s² and milli-g. Give it with gravity, in one of those"
    )


def _briskness(wear: Wear, sensor: str, anchor: str) -> float:
    return float(np.median(np.log(wear.spreads[sensor] / wear.spreads[anchor])))


def _excess_briskness(usual: Wear, new: Wear, sensor: str, anchor: str, anchor_factor: float) -> float:
    """Return how much brisker the recording is than the training windows that are shaken about as much."""
    usual_shaking = np.log(usual.spreads[anchor])
    shaking = np.log(anchor_factor * thinned(new.spreads[anchor], _WINDOWS_COMPARED))
    nearest = np.argsort(np.abs(shaking[:, None] - usual_shaking), axis=1)[:, :_NEIGHBOURS]
    expected = np.median((np.log(usual.spreads[sensor]) - usual_shaking)[nearest], axis=1)
    return float(np.median(np.log(thinned(new.spreads[sensor], _WINDOWS_COMPARED)) - shaking - expected))


def _rotation_factor(excess: float, *, in_degrees: bool) -> float:
    """Training has one of two units, so a recording can differ from it in one direction only."""
    factor = DEGREES if in_degrees else 1 / DEGREES
    return factor if abs(excess + math.log(factor)) < _SAME_BRISKNESS else 1.0


def _densest(values: np.ndarray) -> float:
    """Return the middle of the largest cluster, which a median would miss between two of equal size."""
    centres = thinned(values, _WINDOWS_COMPARED)
    are_near = np.abs(centres[:, None] - values) < _SAME_BRISKNESS / 2
    return float(np.median(values[are_near[are_near.sum(axis=1).argmax()]]))


def _refuse_added_gravity(usual: Wear, new: Wear, sensor: str, factor: float) -> None:
    shows_gravity = sensor in new.gravity_sensors and gravity_unit(new.level(sensor), _PLAINLY_GRAVITY)
    strongest = np.quantile(np.linalg.norm(usual.means[sensor], axis=1), 0.99)
    if is_acceleration(sensor) and shows_gravity and factor * new.level(sensor) > _OTHER_UNITS * strongest:
        raise UnreadableItem(f"its {sensor} includes gravity, which training's left out. Give it without gravity")


def _refuse_other_level(usual: Wear, new: Wear, sensor: str) -> None:
    ratio = np.median(new.sizes(sensor)) / np.median(usual.sizes(sensor))
    if not 1 / _OTHER_UNITS < ratio < _OTHER_UNITS:
        raise UnreadableItem(f"its {sensor} reads {ratio:.2g} times what is usual in training. {_ADVICE}")


def _refuse_other_sizes(usual: Wear, new: Wear, sensor: str, factor: float, *, has_gravity: bool) -> None:
    if is_magnetism(sensor) and usual.is_steady(sensor):
        _refuse_other_level(usual, new, sensor)
    strong = factor * np.quantile(new.sizes(sensor), 0.75)
    if strong > _OTHER_UNITS * usual.sizes(sensor).max():
        raise UnreadableItem(f"its {sensor} reads far higher than ever in training. {_ADVICE}")
    if not has_gravity and strong < usual.sizes(sensor).min() / _OTHER_UNITS:
        raise UnreadableItem(f"its {sensor} reads far lower than ever in training. {_ADVICE}")


def _refuse_other_briskness(usual: Wear, new: Wear) -> None:
    """Without gravity, two sensors can show that the units of one differ, but not of which."""
    sensor = next(filter(is_rotation, usual.means), "")
    anchor = next(filter(is_acceleration, usual.means), "")
    if sensor and anchor and abs(_excess_briskness(usual, new, sensor, anchor, 1.0)) > _SAME_WITHOUT_GRAVITY:
        raise UnreadableItem(f"its {sensor} and its {anchor} are out of their proportion in training. {_ADVICE}")
