"""Measuring a file against the limits, a piece at a time, before a library loads it whole."""

import gzip
import io
import math
import re
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from defusedxml import ElementTree

from pipelines._errors import InputError
from pipelines.io.limits import CELLS, COLUMNS, ROWS, check_growth, check_table

_PIECE = 2**20
_DEFLATE_RATIO = 1032  # the most that deflate can shrink anything
_MATLAB_HEADER, _MATLAB_COMPRESSED = 128, 15
_CELL_BYTES = 32  # what the workbook's reader allocates for a cell, empty or not
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]{0,200}?\br="([A-Z]{1,7})([0-9]{1,10})"[^<>]{0,200}(?<!/)>')


def pieces_of(path: Path) -> Iterator[bytes]:
    """The content, unpacked if it is gzip's."""
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        packed, unpacked = path.stat().st_size, 0
        try:
            while piece := stream.read(_PIECE):
                check_growth(packed, unpacked := unpacked + len(piece), path)
                yield piece
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise InputError(f"{path} is a gzip file that is damaged or cut off.") from None


def check_delimited(path: Path) -> None:
    """Count line ends and the commonest delimiter. Those within quotes count too."""
    if path.stat().st_size * _DEFLATE_RATIO <= min(ROWS.value, COLUMNS.value, CELLS.value):
        return
    counts: Counter[str] = Counter()
    for piece in pieces_of(path):
        counts.update({mark: piece.count(mark.encode()) for mark in "\n\r\t;,|" if ord(mark) in piece})
        n_rows = max(counts["\n"], counts["\r"])
        n_cells = n_rows + max(counts[mark] for mark in "\t;,|")
        CELLS.check(n_cells, path)
        ROWS.check(n_rows, path)
        COLUMNS.check(n_cells // (n_rows + 1), path)


def check_array(shape: Sequence[int], source: object) -> None:
    check_table(int(shape[0]) if len(shape) else 1, math.prod(map(int, shape[1:])), source)


def check_archive(file: IO[bytes], source: object) -> None:
    """A zip file, as workbooks and .npz files are. Any other passes. The file is left at its start."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            check_growth(file.seek(0, io.SEEK_END), sum(member.file_size for member in members), source)
            for member in members:
                is_ods = member.filename == "content.xml"
                if is_ods or ("worksheets/" in member.filename and member.filename.endswith(".xml")):
                    with archive.open(member) as sheet:
                        for n_rows, n_columns in _ods_extents(sheet) if is_ods else [_extent(sheet)]:
                            check_table(n_rows, n_columns, source)
                            check_growth(0, _CELL_BYTES * n_rows * n_columns, source)
    file.seek(0)


def check_matlab(content: bytes, source: object) -> None:
    """Each variable is compressed by itself, and does not say how large it is."""
    form, place, unpacked = "<II" if content[126:128] == b"IM" else ">II", _MATLAB_HEADER, 0
    while content[126:128] in (b"IM", b"MI") and place + 8 <= len(content):
        kind, length = struct.unpack_from(form, content, place)
        start, place, inflater = place + 8, min(place + 8 + length, len(content)), zlib.decompressobj()
        for at in range(start, place, 2**12) if kind == _MATLAB_COMPRESSED else ():
            unpacked += len(inflater.decompress(content[at : min(at + 2**12, place)]))
            check_growth(len(content), unpacked, source)


def _ods_extents(content: IO[bytes]) -> Iterator[tuple[int, int]]:
    """A sheet's rows and columns so far, at each filled row. A few bytes can repeat a cell or a row at will."""
    n_rows = n_columns = 0
    for _, element in ElementTree.iterparse(content):
        if element.tag == f"{_ODS}table-row":
            n_rows, column, filled = n_rows + int(element.get(f"{_ODS}number-rows-repeated", 1)), 0, 0
            for cell in element:
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
                filled = column if any(name.endswith(("value", "value-type")) for name in cell.attrib) else filled
            element.clear()
            if filled:
                yield n_rows, (n_columns := max(n_columns, filled))
        elif element.tag == f"{_ODS}table":
            n_rows = n_columns = 0


def _extent(sheet: IO[bytes]) -> tuple[int, int]:
    """One stray cell in a far corner makes the workbook's reader allocate every cell up to it."""
    n_rows, names, tail = 0, set[bytes](), b""
    while piece := sheet.read(_PIECE):
        cells, tail = _FILLED_CELL.findall(tail + piece), piece[-512:]
        names.update(name for name, _ in cells)
        n_rows = max(n_rows, max((int(row) for _, row in cells), default=0))
    numbers = (sum((letter - 64) * 26**place for place, letter in enumerate(name[::-1])) for name in names)
    return n_rows, max(numbers, default=0)
