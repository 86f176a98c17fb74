"""A DataFrame in place of a file."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def as_path(value: Any) -> Iterator[Any]:
    """The readers know data by its files' content, so a DataFrame is written out for them. Other values stay."""
    pandas = sys.modules.get("pandas")  # importing it would slow a rerun, and without it there is no DataFrame
    if pandas is None or not isinstance(value, pandas.DataFrame):
        yield value
        return
    from pipelines.io.sheets.arrays import flat_frame

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "DataFrame.csv")
        flat_frame(value).to_csv(path, index=False)
        yield path
