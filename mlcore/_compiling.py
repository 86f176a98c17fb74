"""Numba's compiler, with its results kept on disk where there is a place for them."""

from collections.abc import Callable
from typing import Any

import numba

Function = Callable[..., Any]


def compiled(**options: Any) -> Callable[[Function], Any]:
    """`numba.njit` for a function that may run on several threads at once."""

    def decorate(function: Function) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # a read-only install, and no writable home
            return numba.njit(nogil=True, **options)(function)

    return decorate
