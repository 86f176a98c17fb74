"""From a flag's text to its value. Each parser takes the flag's name, for its message, and the text."""

import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias, TypeVar

from pipelines._errors import InputError

Value = TypeVar("Value")
Parser: TypeAlias = Callable[[str, str], Value]


def text(flag: str, given: str) -> str:
    return given


def lower_case(flag: str, given: str) -> str:
    return given.lower()


def path(flag: str, given: str) -> str:
    """Return an absolute path, since workers may run in another folder. Empty text stays empty."""
    return str(absolute(given)) if given else ""


def absolute(given: str | Path) -> Path:
    """Resolve each `..`, so that the files below the path can be matched to it. Other links are not followed."""
    plain = Path()
    for part in Path(given).expanduser().absolute().parts:
        plain = Path(os.path.realpath(plain)).parent if part == ".." else plain / part
    return plain


def names(flag: str, given: str) -> list[str]:
    """Return a list separated by commas."""
    return [part.strip() for part in given.split(",") if part.strip()]


def number(low: float = -math.inf, high: float = math.inf) -> Callable[[str, object], float]:
    def parse(flag: str, given: object) -> float:
        try:
            value = float(given)  # type: ignore[arg-type]
        except (ValueError, TypeError):
            value = math.nan
        if not (math.isfinite(value) and low <= value <= high):
            lowest = f" from {low:.10g}" if math.isfinite(low) else ""
            highest = f" to {high:.10g}" if math.isfinite(high) else ""
            raise InputError(f"{flag} must be a number{lowest}{highest}; got {given!r}.")
        return value

    return parse


def whole(low: float, high: float = math.inf) -> Callable[[str, object], int]:
    def parse(flag: str, given: object) -> int:
        value = number(low, high)(flag, given)
        if not value.is_integer():
            raise InputError(f"{flag} must be a whole number; got {given!r}.")
        return int(value)

    return parse


def yes_or_no(flag: str, given: str) -> bool:
    """Parse a flag that takes no value. From Python it comes as the text of True or False."""
    return choice("true", "false", "")(flag, given.lower()) == "true"


def choice(*choices: str) -> Parser[str]:
    def parse(flag: str, given: str) -> str:
        if given.lower() not in choices:
            raise InputError(f"{flag} must be one of {', '.join(choices)}; got {given!r}.")
        return given.lower()

    return parse


def json_object(flag: str, given: str, example: str = '{"n_components": [16, 64]}') -> dict[str, object]:
    try:
        value = json.loads(given or "{}")
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InputError(f"{flag} must be a JSON object, such as '{example}'; got {given!r}.")
    return value
