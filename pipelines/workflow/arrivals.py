"""Which of a library's files are new: those that the last run into the same --out did not have."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

ARRIVALS = "arrivals.json"  # in the review's folder

_FORMAT_VERSION = 1


class Arrivals(NamedTuple):
    files: Mapping[str, str]  # each one's digest, by its id
    new: list[str]

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            stored = json.loads((folder / ARRIVALS).read_bytes())
            return cls(dict(stored["files"]), [name for name in stored["new"] if name in stored["files"]])
        except (OSError, ValueError, LookupError, TypeError):
            return cls({}, [])

    @classmethod
    def since_last_run(cls, folder: Path, files: Mapping[str, str]) -> Self:
        """A file that was moved or edited is not new. Files stay new until others arrive, and a first run has none."""
        earlier = cls.read(folder)
        digests, were_new = set(earlier.files.values()), set(earlier.new)
        new_digests = {earlier.files[name] for name in were_new}
        arrived = [name for name, digest in files.items() if name not in earlier.files and digest not in digests]
        still_new = [name for name, digest in files.items() if name in were_new or digest in new_digests]
        return cls(files, (arrived or still_new) if earlier.files else [])

    def to_text(self) -> str:
        return json.dumps({"format_version": _FORMAT_VERSION, **self._asdict()})
