"""Checks of parameters, with messages that name them."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import cast


def check_number(
    name: str,
    value: object,
    low: float = 0,
    high: float = math.inf,
    *,
    whole: bool = False,
    above: bool = False,
    also: Collection[object] = (),
) -> None:
    """Require a number from `low` (excluded, if `above`) to `high`, or one of the values in `also`."""
    if (value is None or isinstance(value, str)) and value in also:
        return
    if isinstance(value, Integral if whole else Real):
        number = cast(float, value)
        high_enough = number > low if above else number >= low
        if high_enough and number <= high:
            return
    kind = "whole number" if whole else "number"
    span = f"above {low}" if above else f"of at least {low}"
    if high < math.inf:
        span += f" and at most {high}"
    others = "".join(f", or {other!r}" for other in also)
    raise ValueError(f"{name} must be a {kind} {span}{others}; got {value!r}.")


def embeds_both_sides(metric: object) -> bool:
    """Whether `transform` serves queries and gallery alike, so that neighbours can be found among its points."""
    return hasattr(metric, "transform") and getattr(metric, "side", "both") == "both"


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Require one of the choices."""
    if not isinstance(value, str | int | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
