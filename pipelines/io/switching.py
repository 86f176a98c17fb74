"""Replacing several files at one instant, so that no kill can leave some old and some new.

Each file first becomes a link, through `hub/current`, to a copy of its old content. One rename then points
`current` at the new contents, and the links are made plain files again.
"""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pipelines.io.atomic import write_atomically, write_together


def switch_together(contents: Mapping[Path, bytes], hub: Path) -> None:
    """`hub` is a folder for our use meanwhile. The caller keeps other writers away."""
    settle(contents, hub)
    try:
        if not _prepare(contents, hub):
            write_together(contents, exclusive=True)
            return
        for index, path in enumerate(contents):
            (hub / f"link{index}").replace(path)
        (hub / "next").replace(hub / "current")
    finally:
        settle(contents, hub)


def settle(paths: Iterable[Path], hub: Path) -> None:
    """End a switch, which may be a killed process's, with the old files or the new, as it stands."""
    for path in paths:
        real = Path(os.path.realpath(path))
        if path.is_symlink() and real.is_relative_to(hub.parent.resolve() / hub.name):
            if real.exists():
                real.replace(path)
            else:
                path.unlink()
    shutil.rmtree(hub, ignore_errors=True)


@contextmanager
def folder_lock(folder: Path, *, to_read: bool = False) -> Iterator[None]:
    """Keep out this machine's other processes, where the system can lock a folder. It leaves no file behind."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_SH if to_read else fcntl.LOCK_EX)
        yield


def _prepare(contents: Mapping[Path, bytes], hub: Path) -> bool:
    """Do all that needs room on the disk. Say whether the file system allows the links."""
    hub.mkdir()
    if any(path.parent.stat().st_dev != hub.stat().st_dev for path in contents):
        return False
    try:
        (hub / "current").symlink_to("old", target_is_directory=True)
        (hub / "next").symlink_to("new", target_is_directory=True)
        for index, path in enumerate(contents):
            target = os.path.relpath(hub.resolve() / "current" / str(index), path.parent.resolve())
            (hub / f"link{index}").symlink_to(target)
    except OSError:
        return False
    for index, (path, content) in enumerate(contents.items()):
        try:
            write_atomically(hub / "new" / str(index), content)
            if path.is_file():
                write_atomically(hub / "old" / str(index), path.read_bytes())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from error
    return True
