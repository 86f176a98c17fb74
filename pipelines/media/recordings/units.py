"""The units that sensors report in, and the factors between those that columns name."""

import math
import re
import unicodedata

from pipelines.encoders.sensors.channels import parse_channel

GRAVITIES = {"g": 1.0, "m/s²": 9.80665, "milli-g": 1000.0}  # what gravity reads in each unit
DEGREES = 180 / math.pi  # in a radian
# For each quantity, the spellings of its units, and how many of each make up the first.
_ACCELERATION = {
    "gs?|g's": GRAVITIES["g"],
    r"m/s(ec)?\^?2|m/s/s|ms\^?[-−]2": GRAVITIES["m/s²"],
    "mg|milli-?gs?": GRAVITIES["milli-g"],
    r"cm/s\^?2": 980.665,
    r"ft/s\^?2": 32.174,
}
_ROTATION = {"rad(ians?)?/s(ec)?": 1.0, "(deg(rees?)?|°)/s(ec)?|dps": DEGREES, "mdps": 1000 * DEGREES}
_MAGNETISM = {"[uμ]t": 1.0, "nt": 1e3, "mt": 1e-3, "g|gauss": 1e-2, "mg|mgauss": 10.0}


def is_acceleration(sensor: str) -> bool:
    return bool(re.search("acc|grav", sensor))


def is_rotation(sensor: str) -> bool:
    return bool(re.search("gyr|rotationrate|angular(vel|rate)", sensor))


def is_magnetism(sensor: str) -> bool:
    return "magnet" in sensor or sensor.endswith("mag")


def written_unit(column: str) -> str:
    """Return what the column's name has in brackets, such as the m/s^2 of "Acceleration x (m/s^2)"."""
    found = re.search(r"[(\[]([^)\]]*)", column)
    return found[1].strip() if found else ""


def named_factor(column: str, wanted: str) -> float:
    """Return the factor from the unit of `column` to that of `wanted`, or 1 unless both names give a known unit."""
    quantities = [_MAGNETISM] if is_magnetism(parse_channel(wanted).sensor) else [_ACCELERATION, _ROTATION]
    for units in quantities:
        given, target = _size_of(written_unit(column), units), _size_of(written_unit(wanted), units)
        if given and target:
            return target / given
    return 1.0


def gravity_unit(reading: float, tolerance: float) -> str:
    """Return the unit in which gravity is within a factor of `tolerance` of this reading, or "" if there is none."""
    return next((unit for unit, size in GRAVITIES.items() if size / tolerance < reading < size * tolerance), "")


def _size_of(unit: str, units: dict[str, float]) -> float | None:
    plain = unicodedata.normalize("NFKC", unit).lower().replace(" ", "")
    return next((size for spellings, size in units.items() if re.fullmatch(spellings, plain)), None)
