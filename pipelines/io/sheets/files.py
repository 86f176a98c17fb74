"""Opening a table by its kind, and finding the tables of a folder."""

from collections.abc import Collection
from pathlib import Path

from pipelines._errors import InputError
from pipelines.datasets.structure import side_in_name
from pipelines.io.listings import read_listing
from pipelines.io.sheets.arrays import read_arrays, read_parquet
from pipelines.io.sheets.grids import read_delimited_sheet, read_workbook
from pipelines.io.sheets.sheet import Sheet, text_column
from pipelines.io.sources import Sources, is_own_output
from pipelines.io.text import suffix_of


def _read_json(path: Path) -> Sheet:
    listing = read_listing(path, ())
    columns = [text_column(cells) for cells in zip(*(row.cells for row in listing.rows), strict=True)]
    return Sheet(str(path), listing.columns or [], columns, [row.line for row in listing.rows])


_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), read_delimited_sheet),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".npy", ".npz", ".mat"), read_arrays),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _read_json),
}
TABLE_SUFFIXES = frozenset(_READERS)
_PLAIN_SUFFIXES = frozenset({".txt", ".dat", ".data"})  # tables only where there is no surer one


def open_sheet(path: Path, sources: Sources) -> Sheet:
    if suffix_of(path) in (".pkl", ".pickle", ".joblib"):
        raise InputError(f"{path} is a pickle, which is never read. Save the table as CSV, Parquet or .npz.")
    return _READERS.get(suffix_of(path), read_delimited_sheet)(sources.use(path))


def table_files(data: Path, sources: Sources, also: Collection[str] = ()) -> list[Path]:
    """The file itself, or the files directly in the folder that may be tables."""
    if not data.is_dir():
        return [data]
    found = sources.files_in(data, {*TABLE_SUFFIXES, *_PLAIN_SUFFIXES, *also})
    unwanted = ("readme", "licen", "source.", "credits")
    return [p for p in found if p.parent == data and not (is_own_output(p) or p.name.lower().startswith(unwanted))]


def choose_tables(data: Path, files: list[Path]) -> list[Path]:
    """One table, or the train and test tables."""
    files = [path for path in files if suffix_of(path) not in _PLAIN_SUFFIXES] or files
    sided = [path for path in files if side_in_name(path.name)]
    if {side_in_name(path.name) for path in sided} == {"train", "test"}:
        return sorted(sided, key=lambda path: side_in_name(path.name) == "test")
    if not files:
        raise InputError(f"{data} holds no table (CSV, TSV, Excel, Parquet, JSONL, .npy, .npz or .mat).")
    if len(files) > 1:
        raise InputError(f"{data} holds several tables: {', '.join(path.name for path in files[:8])}. Name one.")
    return files
