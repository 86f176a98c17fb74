"""Keeping other processes out of a folder while it is written."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def folder_lock(folder: Path, *, to_read: bool = False) -> Iterator[None]:
    """Keep this machine's other processes out, where the system can lock a folder. It leaves no file behind."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_SH if to_read else fcntl.LOCK_EX)
        yield
