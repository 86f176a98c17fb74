"""Tables that programs save: .npy, .npz, .mat, Parquet and DataFrames. Pickled objects are never read."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from pipelines._errors import InputError
from pipelines.io.limits import CELLS, check_growth, check_table
from pipelines.io.sheets.sheet import Sheet, text_column
from pipelines.io.sizes import check_archive, check_array, check_matlab
from pipelines.io.text import composed, read_bytes, suffix_of

if TYPE_CHECKING:
    import pandas as pd

_MATRICES = ("x", "data", "features", "fts", "fea", "feas")
_NAMES = ("feature_names", "columns")
_OTHER_SPELLINGS = {"y": "label", "labels": "label", "gnd": "label", "targets": "target", "ids": "id"}


def read_arrays(path: Path) -> Sheet:
    """Read one matrix, and any vectors of its length as further columns."""
    try:
        with _unpacked(path) as content:
            arrays = _read_matlab(content, path) if suffix_of(path) == ".mat" else read_numpy(content, path)
    except InputError:
        raise
    except Exception as error:  # these decoders raise nearly anything on damaged bytes
        if "v7.3" in str(error):
            raise InputError(f"{path} is a MATLAB 7.3 file. Save it again with -v7.") from None
        raise InputError(f"{path} is damaged, or holds pickled objects, which are never read.") from None
    if len(arrays) == 1:
        (records,) = arrays.values()
        if records.dtype.names and records.ndim == 1:
            fields = list(records.dtype.names)
            return Sheet(str(path), fields, [_column(records[name]) for name in fields], range(1, len(records) + 1))
    return _sheet_of_arrays(str(path), arrays)


def read_parquet(path: Path) -> Sheet:
    import pyarrow
    from pyarrow import parquet

    try:
        with _unpacked(path) as file:
            about, size = parquet.read_metadata(file), file.seek(0, io.SEEK_END)
        groups = [about.row_group(group) for group in range(about.num_row_groups)]
        chunks = [group.column(column) for group in groups for column in range(group.num_columns)]
        check_table(about.num_rows, about.num_columns, path)
        CELLS.check(sum(chunk.num_values for chunk in chunks), path)  # a cell may hold a list
        check_growth(size, sum(chunk.total_uncompressed_size for chunk in chunks), path)
        # As a dictionary, a text that every row repeats is held once.
        texts = list({chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"})
        content = pyarrow.BufferReader(read_bytes(path))
        frame = parquet.read_table(content, use_threads=False, read_dictionary=texts).to_pandas()
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a Parquet file ({error}).") from None
    return sheet_of_frame(frame, str(path))


def sheet_of_frame(frame: "pd.DataFrame", source: str) -> Sheet:
    import pandas as pd

    frame = flat_frame(frame)
    columns = [
        series.to_numpy(float, na_value=np.nan)
        if pd.api.types.is_float_dtype(series)
        else text_column(series.astype(object).where(series.notna(), None))
        for _, series in frame.items()
    ]
    return Sheet(source, [composed(str(name).strip()) for name in frame.columns], columns, range(1, len(frame) + 1))


def flat_frame(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Flatten the frame: a telling index becomes columns, and so does each number of a vector."""
    import pandas as pd

    if isinstance(frame.columns, pd.MultiIndex):
        frame = frame.set_axis([" ".join(map(str, levels)).strip() for levels in frame.columns], axis=1)
    if isinstance(frame.index, pd.MultiIndex):
        ids = ["/".join(map(str, levels)) for levels in frame.index]  # its levels name the rows, and are no features
        frame = frame.set_axis(pd.Index(ids, name="id"))
    if frame.index.name or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.rename_axis(frame.index.name or "id").reset_index(allow_duplicates=True)
    vectors = [
        spread_vectors(str(name), cells.tolist()) if cells.dtype == object else [] for name, cells in frame.items()
    ]
    if not any(vectors):
        return frame
    parts = [
        pd.DataFrame(dict(spread), index=frame.index) if spread else frame.iloc[:, [column]]
        for column, spread in enumerate(vectors)
    ]
    return pd.concat(parts, axis=1)


def spread_vectors(name: str, cells: Sequence[Any]) -> list[tuple[str, np.ndarray]]:
    """Named columns, if the cells are lists of numbers of one length. A cell that holds no list gives gaps."""
    rows = [row for row, cell in enumerate(cells) if isinstance(cell, list | tuple | np.ndarray)]
    if 2 * len(rows) <= len(cells) or len({len(cells[row]) for row in rows}) > 1:
        return []
    try:
        vectors = np.array([cells[row] for row in rows], dtype=float)
    except (ValueError, TypeError, OverflowError):
        return []
    if vectors.ndim != 2:
        return []
    matrix = np.full((len(cells), vectors.shape[1]), np.nan)
    matrix[rows] = vectors
    return [(f"{name} {index}", column) for index, column in enumerate(matrix.T)]


def _unpacked(path: Path) -> IO[bytes]:
    """A file is not read before its header has been held against the limits, unless it is gzip's."""
    with path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    return io.BytesIO(read_bytes(path)) if is_packed else path.open("rb")


def read_numpy(content: IO[bytes], source: Path) -> dict[str, np.ndarray]:
    """Read the arrays of an .npz file. The array of an .npy file is named X."""
    is_archive = content.read(2) == b"PK"
    check_archive(content, source)
    if not is_archive:
        return {"X": _read_npy(content, source)}
    with zipfile.ZipFile(content) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        return {name.removesuffix(".npy"): _read_npy(archive.open(name), source) for name in names}


def _read_npy(file: IO[bytes], source: Path) -> np.ndarray:
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    check_array(read_header(file)[0], source)
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _read_matlab(content: IO[bytes], source: Path) -> dict[str, np.ndarray]:
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import matfile_version

    if matfile_version(content)[0] == 1:
        check_matlab(content, source)
    for _, shape, _ in whosmat(content):  # a sparse matrix counts as the dense one that it becomes
        check_array(shape, source)
    stored = {name: value for name, value in loadmat(content).items() if not name.startswith("__")}
    arrays = {name: value.toarray() if hasattr(value, "toarray") else value for name, value in stored.items()}
    unwrap = np.vectorize(lambda cell: str(np.ravel(cell)[0]) if np.size(cell) else "", otypes=[object])
    return {name: unwrap(array) if array.dtype == object else array for name, array in arrays.items()}


def _sheet_of_arrays(source: str, arrays: Mapping[str, np.ndarray]) -> Sheet:
    matrix_name = _find_matrix(source, arrays)
    if not arrays[matrix_name].size:
        raise InputError(f"{source} has no rows of data.")
    matrix = arrays[matrix_name].reshape(len(arrays[matrix_name]), -1)
    others = [
        (_OTHER_SPELLINGS.get(name.lower(), name), array.squeeze())
        for name, array in arrays.items()
        if name not in (matrix_name, *_NAMES)
    ]
    label_counts = {len(array) for name, array in others if array.ndim and name == "label"}
    if label_counts and len(matrix) not in label_counts:
        if matrix.shape[1] not in label_counts:
            raise InputError(f"{source} has {len(matrix)} rows of numbers but {label_counts.pop()} labels.")
        matrix = matrix.T
    n_rows, n_columns = matrix.shape
    given_names = next((arrays[name].ravel() for name in _NAMES if name in arrays), np.empty(0))
    names = list(text_column(given_names.astype(str) if len(given_names) == n_columns else range(n_columns)))
    columns = list(matrix.T)
    annotations = []
    for name, array in others:
        if array.ndim in (1, 2) and len(array) == n_rows:
            annotations += [name] if array.ndim == 1 else [f"{name} {index}" for index in range(array.shape[1])]
            columns += map(_column, array.reshape(n_rows, -1).T)
    has_header = bool(annotations) or len(given_names) > 0
    return Sheet(source, names + annotations, columns, range(1, n_rows + 1), has_header, annotations=set(annotations))


def _find_matrix(source: str, arrays: Mapping[str, np.ndarray]) -> str:
    """Return the name of the features' matrix: a usual one, else that of the only matrix that is not a vector."""
    numeric = [name for name, array in arrays.items() if array.ndim >= 2 and array.dtype.kind in "biuf"]
    matrices = [name for name in numeric if name.lower() in _MATRICES]
    if not matrices:
        matrices = [name for name in numeric if min(arrays[name].shape) > 1]
    if len(matrices) != 1:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items()) or "nothing"
        raise InputError(f"{source} must hold one matrix of numbers, or name it X. It holds {shapes}.")
    return matrices[0]


def _column(array: np.ndarray) -> np.ndarray:
    return array if array.dtype.kind in "iuf" else text_column(array.astype(str).tolist())
