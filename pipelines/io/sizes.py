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
_MATLAB_HEADER_BYTES = 128
_MATLAB_COMPRESSED = 15  # the type of a compressed variable
_MATLAB_PIECE = 2**12  # small, since it may grow a thousandfold
_CELL_BYTES = 32  # what the workbook's reader allocates for a cell, empty or not
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]{0,200}?\br="([A-Z]{1,7})([0-9]{1,10})"[^<>]{0,200}(?<!/)>')


def pieces_of(path: Path) -> Iterator[bytes]:
    """Yield the content in pieces, unpacked if it is gzip's."""
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        packed = path.stat().st_size
        unpacked = 0
        try:
            while piece := stream.read(_PIECE):
                unpacked += len(piece)
                check_growth(packed, unpacked, path)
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
    """Hold a zip file, such as a workbook, to the limits. Other files pass. The file is left at its start."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            check_growth(file.seek(0, io.SEEK_END), sum(member.file_size for member in members), source)
            for member in members:
                for n_rows, n_columns in _worksheet_extents(archive, member):
                    check_table(n_rows, n_columns, source)
                    check_growth(0, _CELL_BYTES * n_rows * n_columns, source)
    file.seek(0)


def check_matlab(file: IO[bytes], source: object) -> None:
    """Unpack each variable to measure it, as none states its size. The file is left at its start."""
    size = file.seek(0, io.SEEK_END)
    file.seek(_MATLAB_HEADER_BYTES - 2)
    byte_order = {b"IM": "<", b"MI": ">"}.get(file.read(2))
    unpacked = 0
    while byte_order and file.tell() + 8 <= size:
        kind, length = struct.unpack(f"{byte_order}II", file.read(8))
        end = min(file.tell() + length, size)
        inflater = zlib.decompressobj()
        while kind == _MATLAB_COMPRESSED and file.tell() < end:
            unpacked += len(inflater.decompress(file.read(min(_MATLAB_PIECE, end - file.tell()))))
            check_growth(size, unpacked, source)
        file.seek(end)
    file.seek(0)


def _worksheet_extents(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[tuple[int, int]]:
    """Numbers of rows and columns, if the member holds worksheets."""
    if member.filename == "content.xml":
        with archive.open(member) as content:
            yield from _ods_extents(content)
    elif "worksheets/" in member.filename and member.filename.endswith(".xml"):
        with archive.open(member) as sheet:
            yield _xlsx_extent(sheet)


def _ods_extents(content: IO[bytes]) -> Iterator[tuple[int, int]]:
    """Yield a sheet's size so far, at each filled row. A few bytes can repeat a cell or a row at will."""
    n_rows = n_columns = 0
    for _, element in ElementTree.iterparse(content):
        if element.tag == f"{_ODS}table-row":
            n_rows += int(element.get(f"{_ODS}number-rows-repeated", 1))
            column = last_filled = 0
            for cell in element:
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
                if any(name.endswith(("value", "value-type")) for name in cell.attrib):
                    last_filled = column
            element.clear()
            if last_filled:
                n_columns = max(n_columns, last_filled)
                yield n_rows, n_columns
        elif element.tag == f"{_ODS}table":
            n_rows = n_columns = 0


def _xlsx_extent(sheet: IO[bytes]) -> tuple[int, int]:
    """One stray cell in a far corner makes the workbook's reader allocate every cell up to it."""
    n_rows = 0
    names: set[bytes] = set()
    tail = b""  # a cell's tag may straddle two pieces
    while piece := sheet.read(_PIECE):
        cells = _FILLED_CELL.findall(tail + piece)
        tail = piece[-512:]
        names.update(name for name, _ in cells)
        n_rows = max(n_rows, max((int(row) for _, row in cells), default=0))
    return n_rows, max(map(_column_number, names), default=0)


def _column_number(name: bytes) -> int:
    """1 for A, and 27 for AA."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(name)))
