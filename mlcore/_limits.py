"""The limit on one dense matrix, which turns a machine's slow death by swapping into a message."""

import os

_VARIABLE = "MLCORE_MAX_MATRIX_GB"
_DEFAULT_GB = 4.0


def require_room(n_rows: int, n_columns: int, what: str, advice: str) -> None:
    """Refuse a float64 matrix of this shape if it passes the limit."""
    try:
        limit = float(os.environ.get(_VARIABLE) or _DEFAULT_GB)
    except ValueError:
        raise ValueError(f"{_VARIABLE} must be a number of gigabytes; got {os.environ[_VARIABLE]!r}.") from None
    needed = 8e-9 * n_rows * n_columns
    if needed > limit:
        raise ValueError(
            f"{what} would be {n_rows:,} × {n_columns:,} and take {needed:.3g} GB, past the limit of {limit:g} GB. "
            f"{advice}, or set the environment variable {_VARIABLE} higher."
        )
