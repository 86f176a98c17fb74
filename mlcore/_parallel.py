"""Blocks of rows shared among threads.

Plain threads over kernels that release the GIL, each with single-threaded BLAS, keep the element-wise work
between matrix products on all cores. Unlike OpenMP they leave the process safe to fork.
"""

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

_limit_lock = threading.Lock()
_limit_holders = 0
_lift_limit: Callable[[], None] | None = None
_threads_outside_limit = 1
_this_thread = threading.local()


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads scipy's own BLAS, so that the controller sees it)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def own_threads() -> Iterator[int]:
    """Hold BLAS to one thread, and yield the number that it had, which is ours to use.

    The limit is the process's, so nested and concurrent users share it and the last one lifts it.
    """
    global _limit_holders, _lift_limit, _threads_outside_limit
    with _limit_lock:
        if _limit_holders == 0:
            counts = [library.num_threads for library in _blas().lib_controllers]
            _threads_outside_limit = min(counts, default=1)
            _lift_limit = _blas().limit(limits=1).restore_original_limits
        _limit_holders += 1
    try:
        yield _threads_outside_limit
    finally:
        with _limit_lock:
            _limit_holders -= 1
            if _limit_holders == 0 and _lift_limit:
                _lift_limit()


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """Cut `range(n_rows)` into slices of at most `size`."""
    size = max(size, 1)
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def map_blocks(work: Callable[[slice], Result], n_rows: int, size: int) -> list[Result]:
    """Call `work` on each block of rows. The blocks, and so the results, do not depend on the threads."""
    blocks = row_blocks(n_rows, size)
    if len(blocks) <= 1 or hasattr(_this_thread, "in_pool"):
        return [work(block) for block in blocks]
    with own_threads() as n_threads:
        if n_threads == 1:
            return [work(block) for block in blocks]
        pool = ThreadPoolExecutor(n_threads, initializer=setattr, initargs=(_this_thread, "in_pool", True))
        try:
            return list(pool.map(work, blocks))
        finally:
            pool.shutdown(cancel_futures=True)  # Ctrl-C waits for the blocks under way only


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left @ right`, on all cores even where `own_threads` holds BLAS to one."""
    n_parts = int(min(left.size * right.shape[1] // 2**24, 4))
    if n_parts < 2:
        return left @ right
    if left.shape[1] > 4 * len(left):  # a long sum: share out its terms
        n_terms = math.ceil(len(right) / n_parts)
        parts = map_blocks(lambda terms: left[:, terms] @ right[terms], len(right), n_terms)
        return sum(parts[1:], parts[0])
    result = np.empty((len(left), right.shape[1]), np.result_type(left, right))
    n_rows = math.ceil(len(left) / n_parts)
    map_blocks(lambda rows: np.matmul(left[rows], right, out=result[rows]), len(left), n_rows)
    return result
