"""What the formats share: a matrix with a gene a row, and annotations of its samples."""

from collections.abc import Mapping, Sequence

import numpy as np

from pipelines._errors import InputError
from pipelines.io.sheets.sheet import Sheet, text_column


def sample_sheet(
    source: str,
    samples: Sequence[str],
    genes: Sequence[str],
    values: Sequence[Sequence[str] | np.ndarray],
    annotations: Mapping[str, Sequence[str]],
    first_column: int = 2,
) -> Sheet:
    """`values` holds a row for each gene. `first_column` is the first sample's, for messages."""
    if not samples or not genes:
        raise InputError(f"{source} holds no expression values.")
    about = {"sample": samples, **{name: cells for name, cells in annotations.items() if name != "sample"}}
    columns = [*map(text_column, about.values())]
    columns += [row if isinstance(row, np.ndarray) else np.array(row, dtype=object) for row in values]
    positions = range(first_column, first_column + len(samples))
    return Sheet(source, [*about, *genes], columns, positions, annotations=set(about), row_word="column")


def tab_cells(source: str, number: int, line: str, width: int | None = None) -> list[str]:
    """Return the cells of a line, which must be `width` if that is given."""
    cells = [cell.strip().strip('"') for cell in line.split("\t")]
    if width is not None and (len(cells) < width or any(cells[width:])):
        raise InputError(f"{source}, row {number}: it has {len(cells)} cells, but the header has {width}.")
    return cells[:width]
