"""The folder review/ in --out: the lists, and what the live review starts from."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from pipelines._errors import InputError
from pipelines.io.atomic import write_together
from pipelines.io.keys import cache_folder
from pipelines.io.records import Record, as_array, pack
from pipelines.io.sources import REVIEW_MARK
from pipelines.labels.decisions import Stored
from pipelines.model.library import relative_path
from pipelines.options import parsers
from pipelines.problems.people.listing import numbered_as_before
from pipelines.reporting.application import Application
from pipelines.reporting.review import FACE_LIST, SUGGESTIONS, SUSPECTS, marked_as_new
from pipelines.training.review.pool import Pool
from pipelines.workflow.arrivals import ARRIVALS, Arrivals

POOL, RUN = "items.safetensors", "run.json"

_FORMAT_VERSION = 1
_NAMES = (SUGGESTIONS, SUSPECTS, FACE_LIST, ARRIVALS, POOL, RUN)


class RunNote(NamedTuple):
    """What run.json says: the run's flags, and the last action of the store that it has taken in."""

    flags: dict[str, Any]
    last_action: str

    def to_text(self, application: Application, folder: Path) -> str:
        """Paths count from the folder, so that it may move with the data, and names no more of them than it must."""
        flags = self._with_paths(application, lambda path: relative_path(Path(path), folder.resolve()))
        return json.dumps({"format_version": _FORMAT_VERSION, "flags": flags, "last_action": self.last_action})

    @classmethod
    def read(cls, application: Application, folder: Path) -> Self:
        stored = json.loads((folder / RUN).read_bytes())
        if stored["format_version"] > _FORMAT_VERSION:
            raise InputError(f"A newer release wrote {folder}. Upgrade mlcore-pipelines.")
        note = cls(stored["flags"], stored["last_action"])
        return note._replace(
            flags=note._with_paths(application, lambda path: os.path.normpath(folder.resolve() / path))
        )

    def _with_paths(self, application: Application, change: Callable[[str], str]) -> dict[str, Any]:
        paths = {"cache_dir", *(name for name, flag in application.flags().items() if flag.parse is parsers.path)}
        return {name: change(value) if name in paths and value else value for name, value in self.flags.items()}


def review_record(lists: dict[str, str], pool: Pool, data_folder: Path) -> Record:
    """Return what the cache keeps of the review."""
    items = [
        replace(item, path=item.path and relative_path(Path(item.path), data_folder)) for item in pool.examples.items
    ]
    dataset = replace(pool.examples.dataset, items=items, notes=[], cautions=[], skipped=[])
    portable = replace(pool, examples=replace(pool.examples, dataset=dataset))
    data = {
        "lists": lists,
        "digests": {item.id: item.digest.partition(" ")[0] for item in items if item.path and item.digest},
    }
    return Record(data, {POOL: as_array(pack(*portable.to_record()))})


def review_files(folder: Path, review: Record, application: Application) -> dict[Path, bytes]:
    settings, texts = application.settings, dict(review.data["lists"])
    if review.data["digests"]:
        arrivals = Arrivals.since_last_run(folder, review.data["digests"])
        texts[ARRIVALS] = arrivals.to_text()
        if arrivals.new and texts.get(SUGGESTIONS):
            texts[SUGGESTIONS] = marked_as_new(texts[SUGGESTIONS], arrivals.new)
    if FACE_LIST in texts:
        texts[FACE_LIST] = numbered_as_before(texts[FACE_LIST], folder / FACE_LIST)
    flags = application.values() | dict.fromkeys(("decisions", "corrections", "backbone"), "")  # done with
    if settings.cache == cache_folder(""):
        flags["cache_dir"] = ""
    texts[RUN] = RunNote(flags, Stored.read(settings.decisions).last).to_text(application, folder)
    files = {folder / name: text.encode(errors="replace") for name, text in texts.items()}
    return {folder / POOL: review.arrays[POOL].tobytes()} | files


def check_review_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and the review needs a folder of that name. Choose another --out.")
    for path in () if (folder / REVIEW_MARK).exists() else (folder / name for name in _NAMES):
        if path.exists():
            raise InputError(f"{path} was not written by this program and would be lost. Choose another --out.")


def write_review(folder: Path, files: dict[Path, bytes]) -> None:
    write_together({folder / REVIEW_MARK: b"Runs pass over a folder that holds this file.\n"})
    write_together(files)
    for path in {folder / name for name in _NAMES} - files.keys():
        path.unlink(missing_ok=True)
