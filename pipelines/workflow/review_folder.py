"""Putting a run's review into --out."""

import re
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.dataset import Item
from pipelines.io.atomic import holds, write_atomically, write_together
from pipelines.io.sources import REVIEW_MARK
from pipelines.media.store import FeatureStore
from pipelines.reporting.review import ReviewFiles
from pipelines.workflow.arrivals import ARRIVALS

_TEXTS = ("suggestions.csv", "suspects.csv", "index.html", ARRIVALS)
_MEDIA = re.compile(r"[0-9a-f]{24}\.(jpg|mp3)")


def check_review_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and the review needs a folder of that name. Choose another --out.")
    for path in () if (folder / REVIEW_MARK).exists() else (folder / name for name in _TEXTS):
        if path.exists():
            raise InputError(f"{path} was not written by this program and would be lost. Choose another --out.")


def holds_review(folder: Path, files: ReviewFiles) -> bool:
    has_texts = all(holds(folder / name, _encoded(text)) for name, text in files.texts.items())
    return has_texts and files.media.keys() <= _media_in(folder)


def write_review(folder: Path, files: ReviewFiles, store: FeatureStore | None) -> None:
    """Write the pictures, and then the page. If there is no page, remove an earlier run's review."""
    if files.texts:
        check_review_folder(folder)
        write_atomically(folder / REVIEW_MARK, b"Runs pass over a folder that holds this file.\n")
    if not (folder / REVIEW_MARK).exists():
        return
    present = _media_in(folder)
    for name, digest in files.media.items():
        if store and name not in present:
            write_atomically(folder / "media" / name, store.picture(Item("", digest=digest)), durable=False)
    write_together({folder / name: _encoded(text) for name, text in files.texts.items()})
    unused = [*(f"media/{name}" for name in present - files.media.keys()), *(set(_TEXTS) - files.texts.keys())]
    for name in unused:
        (folder / name).unlink(missing_ok=True)


def _media_in(folder: Path) -> set[str]:
    return {path.name for path in (folder / "media").glob("*") if _MEDIA.fullmatch(path.name)}


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
