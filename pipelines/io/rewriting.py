"""Replacing a file of the user's, whole or not at all, while it keeps its owner, its mode and any link to it."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

_DRAFTS = ".mlcore-{}.tmp"


def rewrite(path: Path, content: bytes, *, like: Path) -> None:
    """The caller holds the folder's lock. A new file gets the owner of `like`, where that is allowed.

    The content must be of a format that ignores spaces at its end, as XML does.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(_DRAFTS.format(hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]))
    if target.exists():
        target.open("r+b").close()  # a rename would replace even a file that this user may not write
    try:
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            if target.exists():
                shutil.copystat(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

        has_its_owner = _give_owner(draft, target if target.exists() else like)
        if target.exists() and (not has_its_owner or target.stat().st_nlink > 1):
            _overwrite(target, content)
        else:
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def remove_drafts(folder: Path) -> None:
    """Delete what a killed writer left. The caller holds the folder's lock."""
    for draft in folder.glob(_DRAFTS.format("[0-9a-f]" * 16)):
        draft.unlink()


def _give_owner(path: Path, like: Path) -> bool:
    """Return whether the two now have one owner and group."""
    wanted, actual = like.stat(), path.stat()
    if (wanted.st_uid, wanted.st_gid) == (actual.st_uid, actual.st_gid):
        return True
    try:
        os.chown(path, wanted.st_uid, wanted.st_gid)
    except OSError:
        return False
    return True


def _overwrite(path: Path, content: bytes) -> None:
    """Write in place, in one call, padded so that no kill can leave the end of the old content behind."""
    with path.open("r+b") as file:
        file.write(content.ljust(path.stat().st_size))
        file.flush()
        os.fsync(file.fileno())
