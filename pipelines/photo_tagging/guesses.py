"""Suggested tags as XMP sidecars, for photo managers to import."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from pipelines.datasets.dataset import Item
from pipelines.io.atomic import write_new
from pipelines.labels.photos.xmp_editing import with_guesses

if TYPE_CHECKING:
    import pandas as pd


_LIKELY = 0.5


def write_sidecars(table: "pd.DataFrame", items: Sequence[Item], folder: Path) -> list[str]:
    """Write `photo.xmp` for `photo.jpg`, under the photo's subfolders. An existing sidecar is left alone."""
    chances = table["probability" if "probability" in table else "score"]
    likely = table[chances >= (-math.inf if table.attrs.get("has_own_threshold") else _LIKELY)]
    answered = likely.groupby("item", sort=False)["prediction"].agg(list)
    paths = {item.id: folder / _inside(item.id) for item in items}
    stems = Counter(str(path.with_suffix("")).casefold() for path in paths.values())
    written = 0
    for name, tags in answered.items():
        path = paths[str(name)]
        short, long = path.with_suffix(".xmp"), path.with_name(path.name + ".xmp")
        shared = stems[str(path.with_suffix("")).casefold()] > 1  # a.jpg beside a.png
        spellings = (short, long, short.with_suffix(".XMP"), long.with_suffix(".XMP"))
        if not any(map(os.path.lexists, spellings)):
            written += write_new(long if shared else short, with_guesses(tags))
    lines = [f"Wrote {written:,} XMP sidecars: {folder}"]
    if len(answered) < len(items):
        lines.append(
            f"{len(items) - len(answered):,} photos have no tag that is likely enough. --min-score sets the bar."
        )
    if written < len(answered):
        lines.append(f"Left {len(answered) - written:,} existing sidecars as they were.")
    return lines


def _inside(name: str) -> Path:
    """The item's path without the parts that would lead out of the folder."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    return Path(*(part for part in parts if part.strip("/.") and not part.endswith(":")))
