"""Vectorised passes over a run of one row of a tile. A row fits a core's cache, so several passes cost little."""

import numpy as np

from mlcore._compiling import compiled

LEFT_OUT = -1e30
_LOWEST_EXPONENT = -40.0  # below this, float32 products turn denormal, which is very slow


@compiled()
def _power_of_two(whole: np.float32) -> np.float32:
    """2ⁿ for a whole n, by writing the exponent's bits."""
    return np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@compiled(fastmath=True)
def exponentiate(values: np.ndarray, peak: float) -> float:
    """Replace each value by exp(value − peak), and return their sum.

    libm's exp does not vectorise, so float32 takes a polynomial that is good to 3 parts in a million.
    """
    if values.itemsize == 8:
        for k in range(len(values)):
            values[k] = np.exp(max(values[k] - peak, _LOWEST_EXPONENT))
        return values.sum()
    single = np.float32
    shift = single(peak)
    floor = single(_LOWEST_EXPONENT)
    total = single(0)
    for k in range(len(values)):
        x = single(values[k]) - shift
        x = x if x > floor else floor
        whole = np.rint(x * single(1.442695041))
        r = x - whole * single(0.693147181)
        series = single(1 / 2) + r * (single(1 / 6) + r * (single(1 / 24) + r * single(1 / 120)))
        result = (single(1) + r * (single(1) + r * series)) * _power_of_two(whole)
        values[k] = result
        total += result
    return float(total)


@compiled(fastmath=True)
def largest(values: np.ndarray) -> float:
    # A float maximum does not vectorise, but one over a few lanes at a time does.
    lanes = np.full(64, LEFT_OUT, values.dtype)
    whole = len(values) - len(values) % 64
    for start in range(0, whole, 64):
        run = values[start : start + 64]
        for k in range(64):
            lanes[k] = run[k] if run[k] > lanes[k] else lanes[k]
    best = lanes[0]
    for value in lanes:
        best = value if value > best else best
    for value in values[whole:]:
        best = value if value > best else best
    return best


@compiled(fastmath=True)
def scale(values: np.ndarray, by: float) -> None:
    factor = values.dtype.type(by if abs(by) > 1e-15 else 0)
    for k in range(len(values)):
        values[k] *= factor
