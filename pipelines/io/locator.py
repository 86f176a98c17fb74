"""Matching the names in a list to files, however the list's author wrote them."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pipelines._errors import UnreadableItem
from pipelines.io.text import printable, visible


class Locator:
    """Forgives backslashes, letter case, Unicode form, and a missing or outdated folder or extension."""

    def __init__(self, root: Path, files: Iterable[Path]) -> None:
        self._root = root
        self._by_ending: dict[str, list[Path]] = defaultdict(list)
        self._whole_names: dict[str, list[Path]] = defaultdict(list)
        for path in files:
            name = _plain(path.relative_to(root).as_posix())
            self._whole_names[name].append(path)
            for ending in _endings(name):
                for key in {ending, posixpath.splitext(ending)[0]}:
                    self._by_ending[key].append(path)

    def best_path(self, name: str) -> Path:
        """Return the file that the name stands for, or else where it would be."""
        try:
            return self.find(name)
        except UnreadableItem:
            return self.literal(name)

    def literal(self, name: str) -> Path:
        """Return the path that the name means, taken at its word."""
        return Path(os.path.normpath(self._root / name.replace("\\", "/")))

    def find(self, name: str) -> Path:
        path = self.literal(name)
        if os.path.isfile(path):  # noqa: PTH113  (Path's raises on an overlong name)
            return path
        plain = posixpath.normpath(_plain(name))
        matches = self._whole_names.get(plain) or self._by_ending.get(plain)
        if not matches and (plain.startswith("/") or plain[1:3] == ":/"):  # a path from another computer
            matches = next(filter(None, map(self._whole_names.get, _endings(plain))), None)
        if not matches:  # a path from the folder above
            matches = self._whole_names.get(plain.removeprefix(f"{_plain(self._root.name)}/"))
        if not matches:
            raise UnreadableItem("the file is missing")
        if len(matches) > 1:
            raise UnreadableItem(f"{len(matches)} files have this name: give its whole path")
        return matches[0]


def _plain(name: str) -> str:
    return " ".join(visible(printable(name)).replace("\\", "/").casefold().split())


def _endings(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
