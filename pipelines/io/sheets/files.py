"""Opening a table by its kind, and finding the tables of a folder."""

import re
from collections.abc import Collection
from pathlib import Path

from pipelines._errors import InputError
from pipelines.io.listings import read_listing
from pipelines.io.sheets.arrays import read_arrays, read_parquet, spread_vectors
from pipelines.io.sheets.grids import read_delimited_sheet, read_workbook
from pipelines.io.sheets.sheet import Sheet, text_column
from pipelines.io.sources import Sources, is_own_output
from pipelines.io.splits import split_in_name
from pipelines.io.text import suffix_of
from pipelines.io.unsupported import refuse_unsupported

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_BINARY_READERS = {
    **dict.fromkeys((".npy", ".npz", ".mat"), read_arrays),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
}
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab", *_JSON_SUFFIXES, *_WORKBOOK_SUFFIXES, *_BINARY_READERS})
_PLAIN_SUFFIXES = frozenset({".txt", ".dat", ".data"})  # tables only where there is no surer one


def open_sheet(path: Path, sources: Sources, wanted: Collection[str] = ()) -> Sheet:
    """`wanted` names columns that flags or a model need, by which a workbook's sheet is chosen."""
    suffix = suffix_of(path)
    refuse_unsupported(path, suffix)
    sources.use(path)
    if suffix in _WORKBOOK_SUFFIXES:
        return read_workbook(path, wanted, sources)
    if suffix in _BINARY_READERS:
        return _BINARY_READERS[suffix](path)
    if suffix in _JSON_SUFFIXES:
        return _read_json(path, sources)
    return read_delimited_sheet(path, sources)


def _read_json(path: Path, sources: Sources) -> Sheet:
    listing = read_listing(path, (), sources)
    cells = zip(*(row.cells for row in listing.rows), strict=True)
    parts = [
        part
        for name, own in zip(listing.columns or (), cells, strict=False)
        for part in spread_vectors(name, own) or [(name, text_column(own))]
    ]
    return Sheet(str(path), [name for name, _ in parts], [own for _, own in parts], [row.line for row in listing.rows])


def table_files(data: Path, sources: Sources, also: Collection[str] = ()) -> list[Path]:
    """Return the file itself, or the files directly in the folder that may be tables."""
    if not data.is_dir():
        return [data]
    found = sources.files_in(data, {*TABLE_SUFFIXES, *_PLAIN_SUFFIXES, *also})
    unwanted = ("readme", "licen", "source.", "credits")
    return [p for p in found if p.parent == data and not (is_own_output(p) or p.name.lower().startswith(unwanted))]


def choose_tables(data: Path, files: list[Path]) -> list[Path]:
    """Return one table, or the train and test tables with any that is for validation."""
    files = [path for path in files if suffix_of(path) not in _PLAIN_SUFFIXES] or files
    parts = [path for path in files if split_in_name(path.name)]
    if {split_in_name(path.name) for path in parts} == {"train", "test"}:
        parts += [path for path in files if re.match(r"(val|valid|validation|dev)(?![a-z])", path.name.lower())]
        return sorted(parts, key=lambda path: split_in_name(path.name) == "test")
    if not files:
        for path in sorted(data.iterdir()):
            refuse_unsupported(path, suffix_of(path))
        raise InputError(f"{data} holds no table (CSV, TSV, Excel, Parquet, JSONL, .npy, .npz or .mat).")
    if len(files) > 1:
        raise InputError(f"{data} holds several tables: {', '.join(path.name for path in files[:8])}. Name one.")
    return files
