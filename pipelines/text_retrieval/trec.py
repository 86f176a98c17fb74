"""Answers as a TREC run, for trec_eval and its like."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines._errors import InputError
from pipelines.datasets.dataset import Item
from pipelines.io.atomic import write_atomically

if TYPE_CHECKING:
    import pandas as pd


def write_run(table: "pd.DataFrame", items: Sequence[Item], path: Path) -> list[str]:
    """The format has no quoting, so spaces within an id become underscores."""
    if path.is_dir() or (path.exists() and path.read_bytes().split(maxsplit=2)[1:2] not in ([], [b"Q0"])):
        raise InputError(f"--trec-run {path} holds something other than a run, which would be lost. Name another file.")
    answers = table.dropna(subset="rank")[["item", "prediction", "rank", "score"]].itertuples(index=False)
    lines = (f"{_word(query)} Q0 {_word(found)} {rank} {score:.8g} mlcore\n" for query, found, rank, score in answers)
    write_atomically(path, "".join(lines).encode(errors="replace"))
    return [f"Wrote a TREC run: {path}"]


def _word(name: str) -> str:
    return re.sub(r"\s+", "_", name)
