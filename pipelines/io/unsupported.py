"""Formats that are not read, each with the way to one that is."""

from pathlib import Path

from pipelines._errors import InputError

_AS_CSV = "Export the table as CSV."
_FORMATS = {
    ".pkl .pickle .joblib .pt .pth": ("a pickle, which is never read", "Save the table as CSV, Parquet or .npz."),
    ".rdata .rda .rds": ("an R data file", "Save the table with write.csv."),
    ".sav .zsav .por": ("an SPSS file", _AS_CSV),
    ".dta": ("a Stata file", _AS_CSV),
    ".sas7bdat .xpt": ("a SAS file", _AS_CSV),
    ".h5 .hdf5 .hdf .h5ad .loom .nc": ("an HDF5 or NetCDF file", "Save the matrix as CSV, Parquet or .npz."),
    ".feather .arrow .orc .avro": ("an Arrow, ORC or Avro file", "Save it as Parquet."),
    ".db .sqlite .sqlite3 .duckdb .mdb .accdb": ("a database", _AS_CSV),
    ".numbers": ("an Apple Numbers document", _AS_CSV),
    ".mtx": ("a Matrix Market file", "Save the matrix, with its labels, as CSV or .npz."),
    ".cel .idat": ("an array scanner's raw output", "Give the study's matrix of expression values."),
    ".pdf .doc .docx .odt": ("a document, not a table", _AS_CSV),
    ".zip .7z .rar .tar .tgz .bz2 .xz .zst": ("an archive", "Unpack it first. Only gzip is read as it is."),
}
_BY_SUFFIX = {suffix: about for suffixes, about in _FORMATS.items() for suffix in suffixes.split()}


def refuse_unsupported(path: Path, suffix: str) -> None:
    if suffix in _BY_SUFFIX:
        kind, remedy = _BY_SUFFIX[suffix]
        raise InputError(f"{path} is {kind}. {remedy}")
