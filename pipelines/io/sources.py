"""Finding the user's files, and remembering what was looked at, so that any change to it is noticed."""

import errno
import os
import re
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pipelines._errors import InputError
from pipelines.io.keys import content_key, file_digest
from pipelines.io.limits import changed_limits
from pipelines.io.sizes import check_delimited
from pipelines.io.text import WINDOWS_1252, UndecodableFile, decode_file, decode_leniently, printable, suffix_of
from pipelines.io.unsupported import refuse_unsupported

_CLUTTER = frozenset(
    {
        "__macosx",
        "@eadir",
        "@__thumb",
        "#recycle",
        "@recycle",
        "#snapshot",
        "@recently-snapshot",
        "network trash folder",
        "recycler",
        "$recycle.bin",
        "system volume information",
        "thumbs.db",
        "ehthumbs.db",
        "desktop.ini",
        "icon\r",
    }
)
REVIEW_MARK = ".mlcore-review"  # a file in the folder of a run's review, which may lie among the data
DECISION_STORE = "decisions.sqlite"
_OWN_NAMES = ("report.html", "metrics.json", "model.json", DECISION_STORE)
_OWN_HEADERS = re.compile(r"item,(rank,prediction,score|label,decision|label,suspicion)")
_TIMESTAMP_GRAIN_NS = 2_000_000_000  # FAT's, the coarsest in use
_FILES_NAMED = 3


class Sources:
    """Readers list folders, hash files and decode text through this.

    `state` is JSON data for a later `unchanged`, and `earlier` is such a state, whose hashes are used again.
    `encoding` is that of the user's text files; without one, each file's is detected. `exclude` holds the glob
    patterns of files and folders to pass over. `names` is the cache's record of what the data's names stood for.
    """

    def __init__(
        self,
        earlier: dict[str, Any] | None = None,
        encoding: str = "",
        exclude: Sequence[str] = (),
        names: Path | None = None,
    ) -> None:
        self.encoding = encoding
        self.names = names
        self.trained_encoding = ""  # what --encoding was for the model that these files are read for
        self._patterns = [
            printable(one).replace("\\", "/").removeprefix("./").rstrip("/").casefold() for one in exclude
        ]
        self.state: dict[str, Any] = {"files": {}, "folders": [], "limits": changed_limits(), "exclude": list(exclude)}
        self._earlier_files = earlier["files"] if earlier else {}
        self._read_as_windows_1252: set[Path] = set()
        self.remarks: list[str] = []  # of readers, for the report's notes
        self.cautions: list[str] = []  # and for its verdict

    @property
    def notes(self) -> list[str]:
        """What the report should say of the reading."""
        return [*dict.fromkeys(self.remarks), *self._encoding_notes()]

    def _encoding_notes(self) -> list[str]:
        """Nearly any bytes pass for Windows-1252, so that is a guess."""
        paths = sorted(self._read_as_windows_1252)
        if not paths:
            return []
        names = ", ".join(printable(path.name) for path in paths[:_FILES_NAMED])
        if len(paths) > _FILES_NAMED:
            names += f" and {len(paths) - _FILES_NAMED:,} more"
        verb = "was" if len(paths) == 1 else "were"
        return [f"{names} {verb} read as Windows-1252; if letters look wrong, name the encoding with --encoding."]

    def read_text(self, path: Path, *, as_written: bool = False) -> str:
        """Return the text of one of the user's files, as `decode_file` gives it."""
        text, encoding = decode_file(path, self.encoding, as_written=as_written)
        if encoding == WINDOWS_1252 and not self.encoding:
            if self.trained_encoding not in ("", WINDOWS_1252):
                raise UndecodableFile(
                    f"{path} is not Unicode. Name its encoding with --encoding; "
                    f"in training that was {self.trained_encoding}."
                )
            self._read_as_windows_1252.add(path)
        return text

    def read_table_text(self, path: Path) -> str:
        """Return the text of a table, unless that is too large."""
        refuse_unsupported(path, suffix_of(path))
        check_delimited(path)
        return self.read_text(path)

    def files_in(self, folder: Path, suffixes: Collection[str]) -> list[Path]:
        """Return all files below `folder` with one of the suffixes (or any, given none), in a fixed order."""
        found = _walk(folder, set(), lambda path: self.excludes(path, folder))
        if suffixes:  # --out may lie among the data, and a run's own files are no change to that
            found = (path for path in found if suffix_of(path) in suffixes and path.name not in _OWN_NAMES)
        files = sorted(found)
        self.state["folders"].append([str(folder), sorted(suffixes), content_key(list(map(str, files)))])
        return files

    def excludes(self, path: Path, root: Path) -> bool:
        """Return True if a pattern matches the path from `root`, or that of a folder above it, in any letter case."""
        if not (self._patterns and path.is_relative_to(root)):
            return False
        relative = path.relative_to(root)
        names = [printable(one.as_posix()).casefold() for one in (relative, *relative.parents[:-1])]
        return any(fnmatchcase(name, pattern) or name == pattern for name in names for pattern in self._patterns)

    def digest(self, path: Path) -> str | None:
        """Return a hash of the content, or None if it cannot be read. An untouched file is not read again."""
        try:
            status = path.stat()
            signature = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
            known, digest = self._earlier_files.get(str(path), (None, None))
            if signature != known:
                digest = file_digest(path) if path.is_file() else None
            # A file written a moment ago could change again without its times changing.
            settled = time.time_ns() - status.st_ctime_ns > _TIMESTAMP_GRAIN_NS
        except (OSError, ValueError):
            self.state["files"][str(path)] = [None, None]
            return None
        self.state["files"][str(path)] = [signature if settled else None, digest]
        return digest

    def use(self, path: Path) -> Path:
        """Note that a file is about to be read."""
        if self.digest(path) is None:
            raise InputError(f"{path} cannot be read." if path.exists() else f"{path} does not exist.")
        return path

    @contextmanager
    def own_changes(self, *written: Path) -> Iterator[None]:
        """What the block writes is no change to the sources. From then on the `written` paths are watched too."""
        was_unchanged = unchanged(self.state)
        yield
        if was_unchanged:
            self.state = _look_again(self.state)
        self.watch(*written)

    def watch(self, *paths: Path) -> None:
        """Notice any later change to these files and folders."""
        for path in paths:
            for file in self.files_in(path, ()) if path.is_dir() else [path]:
                self.digest(file)


def is_own_output(path: Path) -> bool:
    """Return True if a run, its review or Predict wrote the file, as they may have into a folder of data."""
    if path.name in _OWN_NAMES or path.suffix == ".safetensors":
        return True
    if path.suffix.lower() != ".csv" or not path.is_file():
        return False
    with path.open("rb") as file:
        start = decode_leniently(file.read(96))
    return bool(
        _OWN_HEADERS.match(re.sub("[;\t]", ",", start.lower().replace('"', "")))
    )  # a spreadsheet may have saved it


def unchanged(state: dict[str, Any]) -> bool:
    """Return True if every folder and file that a reader looked at is as it was."""
    now = _look_again(state)
    return (state.get("limits"), state["folders"]) == (now["limits"], now["folders"]) and all(
        now["files"][path][1] == digest for path, (_, digest) in state["files"].items()
    )


def _look_again(state: dict[str, Any]) -> dict[str, Any]:
    again = Sources(state, exclude=state.get("exclude", ()))
    for folder, suffixes, _ in state["folders"]:
        again.files_in(Path(folder), suffixes)
    for path in state["files"]:
        again.digest(Path(path))
    return again.state


def _walk(folder: Path, visited: set[Path], is_excluded: Callable[[Path], bool]) -> Iterator[Path]:
    real = folder.resolve()
    if real in visited:  # a second way to one folder
        return
    visited.add(real)
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
    except OSError as error:
        raise InputError(f"{folder} cannot be listed: {error.strerror}.") from None
    if any(entry.name == REVIEW_MARK for entry in entries):
        return
    for entry in entries:
        path = folder / entry.name
        is_clutter = entry.name.startswith((".", "~$")) or entry.name.lower() in _CLUTTER
        if is_clutter or is_excluded(path) or (entry.is_symlink() and _loops(path)):
            continue
        if path.is_dir():
            yield from _walk(path, visited, is_excluded)
        else:
            yield path


def _loops(link: Path) -> bool:
    """A link to a folder above would bring in everything that lies beside the data."""
    try:
        return any(map(link.samefile, (link.parent, *link.parent.resolve().parents)))
    except OSError as error:
        return error.errno == errno.ELOOP
