"""Files that appear whole or not at all."""

import os
import uuid
from collections.abc import Mapping
from pathlib import Path


def write_atomically(path: Path, content: bytes, *, durable: bool = True, mode: int | None = None) -> None:
    """Replace one file. Cache entries carry a checksum, and can do without `durable`'s wait for the disk."""
    write_together({path: content}, durable=durable, mode=mode)


def write_together(
    contents: Mapping[Path, bytes], *, durable: bool = True, exclusive: bool = False, mode: int | None = None
) -> None:
    """Replace several files, in order, and only once all are written: a full disk changes none of them.

    With `exclusive`, all but the first are removed beforehand, so that old and new never lie side by side.
    """
    drafts = {path: path.with_name(f".{uuid.uuid4().hex}.tmp") for path in contents}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                if mode is not None:
                    draft.chmod(mode)
                file.write(contents[path])
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        if exclusive:
            for path in list(drafts)[1:]:
                path.unlink(missing_ok=True)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error  # name the file, not its draft
    finally:
        for draft in drafts.values():
            if draft.parent.is_dir():
                draft.unlink(missing_ok=True)


def holds(path: Path, content: bytes) -> bool:
    """Return True if the file exists with exactly this content."""
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def write_new(path: Path, content: bytes) -> bool:
    """Write a file unless one exists, and say whether it was written."""
    draft = path.with_name(f".{uuid.uuid4().hex}.new")
    try:
        write_atomically(draft, content, durable=False)
        try:
            os.link(draft, path)  # unlike a rename, this fails rather than overwrite
        except OSError:
            if os.path.lexists(path):
                return False
            draft.replace(path)  # the file system has no hard links
        return True
    finally:
        if draft.parent.is_dir():
            draft.unlink(missing_ok=True)
