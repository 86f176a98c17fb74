"""Compiling inner loops with numba, which is slow to import and so waits until one of them is run."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any


class _Kernel:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self._function = function
        self._options = options

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._dispatcher(*arguments, **named)

    @property
    def _numba_type_(self) -> Any:
        """What numba asks for when one kernel calls another."""
        return self._dispatcher._numba_type_

    @cached_property
    def _dispatcher(self) -> Any:
        import numba

        try:
            return numba.njit(cache=True, nogil=True, **self._options)(self._function)
        except RuntimeError:  # a read-only install, and no writable home
            return numba.njit(nogil=True, **self._options)(self._function)


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` for a function that may run on several threads at once."""
    return lambda function: _Kernel(function, options)
