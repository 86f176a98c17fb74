"""Checks of parameters, with messages that name them."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


def check_number(
    name: str,
    value: Any,
    low: float = 0,
    high: float = math.inf,
    *,
    whole: bool = False,
    above: bool = False,
    also: Collection[Any] = (),
) -> None:
    """Require a number from `low` (excluded, if `above`) to `high`, or one of the values in `also`."""
    if (value is None or isinstance(value, str)) and value in also:
        return
    number: Any = value
    if isinstance(value, Integral if whole else Real) and (low < number if above else low <= number) and number <= high:
        return
    span = f"above {low}" if above else f"of at least {low}"
    if high < math.inf:
        span += f" and at most {high}"
    others = "".join(f", or {other!r}" for other in also)
    raise ValueError(f"{name} must be a {'whole ' * whole}number {span}{others}; got {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Require one of the choices."""
    if not isinstance(value, str | int | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
