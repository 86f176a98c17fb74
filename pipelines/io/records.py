"""A record is JSON data and named arrays in one safetensors file, with a checksum."""

import json
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from pipelines.io.atomic import write_atomically

_CSR = ("#data", "#indices", "#indptr", "#shape")


class Record(NamedTuple):
    data: Any
    arrays: dict[str, Any]  # dense, or sparse in CSR form


class DamagedRecord(OSError):
    """The bytes are not a whole record."""


def pack(data: object, arrays: Mapping[str, Any] | None = None) -> bytes:
    # safetensors writes the buffer as it lies, so anything but C order would come back scrambled.
    tensors = {name: np.ascontiguousarray(array) for name, array in _spread(arrays or {})}
    tensors["_json"] = as_array(json.dumps(data).encode())
    return safetensors.numpy.save({**tensors, "_crc32": np.array([_checksum(tensors)], dtype=np.int64)})


def unpack(content: bytes) -> Record:
    try:
        tensors = safetensors.numpy.load(content)
        stored = tensors.pop("_crc32").tolist()
        if stored == [_checksum(tensors)]:
            return Record(json.loads(tensors.pop("_json").tobytes()), _gathered(tensors))
    except (SafetensorError, KeyError, ValueError, TypeError, OverflowError, RecursionError):
        pass
    raise DamagedRecord("a stored record is damaged")


def write_record(path: Path, data: object, arrays: Mapping[str, Any] | None = None) -> None:
    write_atomically(path, pack(data, arrays), durable=False)


def read_record(path: Path) -> Record:
    return unpack(path.read_bytes())


def find_record(path: Path) -> Record | None:
    """Read a cache entry. One that is damaged is as good as absent, and will be made again."""
    try:
        return read_record(path)
    except OSError:
        return None


def as_array(content: bytes) -> np.ndarray:
    return np.frombuffer(content, dtype=np.uint8)


def _spread(arrays: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, array in arrays.items():
        if hasattr(array, "indptr"):
            yield from ((name + part, getattr(array, part[1:])) for part in _CSR)
        else:
            yield name, array


def _gathered(tensors: dict[str, Any]) -> dict[str, Any]:
    for name in [name.removesuffix("#shape") for name in tensors if name.endswith("#shape")]:
        from scipy import sparse

        *parts, shape = (tensors.pop(name + part) for part in _CSR)
        tensors[name] = sparse.csr_array(tuple(parts), shape=tuple(shape))
        tensors[name].check_format(full_check=True)
    return tensors


def _checksum(tensors: Mapping[str, np.ndarray]) -> int:
    checksum = 0
    for name, array in sorted(tensors.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)
    return checksum
