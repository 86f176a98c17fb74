"""The user's own vectors, keyed by item."""

from pathlib import Path

import numpy as np

from pipelines._errors import InputError
from pipelines.io.listings import LISTING_SUFFIXES, Listing, Row, read_listing
from pipelines.io.sheets.arrays import read_numpy
from pipelines.io.sheets.grids import read_delimited_sheet
from pipelines.io.sheets.numbers import Numbers
from pipelines.io.sheets.sheet import Sheet
from pipelines.io.sources import Sources
from pipelines.io.text import composed, suffix_of

_ID_NAMES = (
    "id",
    "ids",
    "item",
    "items",
    "image",
    "images",
    "file",
    "filename",
    "path",
    "name",
    "names",
    "keys",
)


def read_embeddings(path: Path, encoding: str = "") -> tuple[list[str], np.ndarray]:
    """Return ids and vectors from an .npz, or from a list with an id column and the numbers beside it."""
    if path.suffix.lower() == ".npz":
        ids, vectors = _from_archive(path)
    elif suffix_of(path) in (".csv", ".tsv"):
        ids, vectors = _from_sheet(read_delimited_sheet(path, Sources(encoding=encoding)))
    elif suffix_of(path) in LISTING_SUFFIXES:
        ids, vectors = _from_listing(read_listing(path, _ID_NAMES, Sources(encoding=encoding)))
    else:
        raise InputError(f"{path}: embeddings must be in an .npz, CSV or JSONL file that also holds their ids.")
    if not ids or not len(vectors[0]):
        raise InputError(f"{path} holds no vectors.")
    seen = set()
    for name, vector in zip(ids, vectors, strict=True):
        if len(vector) != len(vectors[0]):
            raise InputError(f"{path}: {name} has {len(vector)} numbers, but {ids[0]} has {len(vectors[0])}.")
        if not np.isfinite(vector).all():
            raise InputError(f"{path}: the vector of {name} has a missing or infinite value.")
        if name in seen:
            raise InputError(f"{path}: {name} has two vectors.")
        seen.add(name)
    return ids, np.array(vectors, dtype=np.float32)


def _from_archive(path: Path) -> tuple[list[str], list[np.ndarray]]:
    try:
        with path.open("rb") as file:
            arrays = read_numpy(file, path)
    except InputError:
        raise
    except Exception:  # the decoders raise nearly anything on damaged bytes
        raise InputError(
            f"{path} is damaged, or holds pickled objects, which are never read. Save ids as an array of str."
        ) from None
    matrices = [array for array in arrays.values() if array.ndim == 2 and array.dtype.kind in "fiu"]
    ids = next((arrays[name] for name in _ID_NAMES if name in arrays), None)
    if len(matrices) == 1 and ids is not None and ids.shape == (len(matrices[0]),):
        return list(map(composed, ids.astype(str).tolist())), list(matrices[0])
    if ids is None and all(array.ndim == 1 and array.dtype.kind in "fiu" for array in arrays.values()):
        return list(arrays), list(arrays.values())
    raise InputError(f"{path} must hold `ids` and one matrix with a row for each, or a vector under each id.")


def _from_sheet(sheet: Sheet) -> tuple[list[str], list[np.ndarray]]:
    """An unnamed index beside the ids, and columns without a number, are no part of the vectors."""
    id_column = sheet.find(_ID_NAMES) or 0
    numbers = Numbers(sheet)
    columns = []
    for column in _by_name(sheet.names):
        if column == id_column or sheet.names[column] == "unnamed 0":
            continue
        values, invalid = numbers.read(column)
        if not np.isfinite(values).any():
            continue
        if invalid:
            cell = sheet.columns[column][invalid[0]]
            raise InputError(f"{sheet.place(invalid[0])}: every cell but the id must be a number; got {cell!r}.")
        columns.append(values)
    ids = sheet.texts(id_column)
    if "" in ids:
        raise InputError(f"{sheet.place(ids.index(''))}: the vector has no id.")
    return ids, list(np.reshape(columns, (len(columns), len(ids))).T)


def _by_name(names: list[str]) -> list[int]:
    """Order the columns by name, so that two files may list them differently."""
    return sorted(range(len(names)), key=lambda column: (len(names[column]), names[column]))


def _from_listing(listing: Listing) -> tuple[list[str], list[np.ndarray]]:
    id_column = listing.find(_ID_NAMES) or 0
    columns = [column for column in _by_name(listing.columns or []) if column != id_column]

    def vector(row: Row) -> np.ndarray:
        cells = [row.cell(column) for column in columns]
        values = next((cell for cell in cells if isinstance(cell, list)), cells)
        try:
            return np.array([float(str(value).replace(",", ".")) for value in values])
        except ValueError as error:
            raise InputError(f"{listing.place(row)}: every cell but the id must be a number ({error}).") from None

    rows = [row for row in listing.rows if row.text(id_column)]
    return [row.text(id_column) for row in rows], list(map(vector, rows))
