"""`python -m pipelines.cache` shows the cache's place and size, and with `--clear` empties it."""

import argparse
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pipelines.io.keys import cache_folder
from pipelines.workflow.final_stages import STAGES
from pipelines.workflow.terminal import describe_failure

__all__ = ["main"]

# --cache-dir may hold the user's files too, so ours are known by their folder and by the form of their names.
_KEY = "[0-9a-f]{32}"
_ENTRY = re.compile(rf"{_KEY}\.safetensors|\.{_KEY}\.tmp")
_ITEM_FOLDER = re.compile(rf"items(/{_KEY}(/[0-9a-f]{{2}})?)?")


def main(arguments: Sequence[str] | None = None) -> None:
    """Serve the command line.

    Parameters
    ----------
    arguments : list of str, optional
        By default, the process's own.
    """
    parser = argparse.ArgumentParser(prog="python -m pipelines.cache", description="Show the cache's place and size.")
    parser.add_argument("--cache-dir", help="the cache that runs were given; default: the user's cache folder")
    parser.add_argument("--clear", action="store_true", help="delete its entries, and no other file")
    given = parser.parse_args(arguments)
    cache = cache_folder(given.cache_dir)
    if given.cache_dir and not cache.is_dir():
        sys.exit(f"Error: --cache-dir {cache} is not a folder.")
    count = size = 0
    try:
        for folder in _own_folders(cache):
            for entry in _entries(folder):
                with suppress(FileNotFoundError):  # a run may be renaming its drafts
                    size += entry.stat().st_size
                    count += 1
                    if given.clear:
                        entry.unlink()
            if given.clear:
                with suppress(OSError):  # it holds something of the user's
                    folder.rmdir()
    except OSError as error:
        sys.exit(f"Error: {describe_failure(error)}")
    action = "deleted " if given.clear else ""
    print(f"{cache}: {action}{count:,} entries, {size / 1e6:,.1f} MB.")


def _own_folders(cache: Path) -> Iterator[Path]:
    """Yield the cache's folders, the innermost first, without following links."""
    steps = [kind.folder_name() for kind in STAGES]
    for top in (
        cache / name
        for name in ("items", "read", "datasets", "names", "decisions", "tuning", "receipts", "locks", *steps)
    ):
        if top.is_symlink():
            continue
        for path, _, _ in os.walk(top, topdown=False):
            folder = Path(path)
            if folder == top or _ITEM_FOLDER.fullmatch(folder.relative_to(cache).as_posix()):
                yield folder


def _entries(folder: Path) -> list[Path]:
    form = re.compile(_KEY) if folder.name == "locks" else _ENTRY
    return [path for path in folder.iterdir() if form.fullmatch(path.name) and path.is_file() and not path.is_symlink()]


if __name__ == "__main__":
    main()
