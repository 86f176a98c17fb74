"""The model file: safetensors, whose metadata holds the version, the structure as JSON, and a checksum."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialize
from sklearn.base import BaseEstimator

from mlcore.persistence.codec import MissingObjectError, decode, encode

FORMAT_VERSION = 1


def save(metric: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write an estimator of this package to one file, with no pickle inside.

    The file at `path` is replaced whole or not at all. Your own losses, kernels and subclasses are stored
    by name only: see `load`.

    Parameters
    ----------
    metric : estimator
        A method, a `MetricKNN` or a `NeighborIndex`.
    path : str or path-like
        The file to write. Missing folders are created.
    """
    arrays: dict[str, np.ndarray] = {}
    structure = encode(metric, arrays)
    if not (isinstance(structure, dict) and "estimator" in structure):
        raise ValueError(f"save takes one of mlcore's estimators; got {type(metric).__name__}.")
    text = json.dumps(structure, allow_nan=False)
    metadata = {"format": "mlcore", "format_version": str(FORMAT_VERSION), "model": text}
    content = _in_fixed_order(serialize(arrays, {**metadata, "sha256": _checksum(text, arrays)}))

    destination = Path(path)
    destination.parent.mkdir(parents=True, exist_ok=True)
    draft = destination.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(destination)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str], *, custom_objects: Mapping[str, Any] | None = None) -> Any:
    """Read an estimator written by `save`. No code from the file is run.

    Parameters
    ----------
    path : str or path-like
        The file to read.
    custom_objects : dict, default=None
        Your own functions, objects and subclasses that the model holds, by their function's or class's name.

    Returns
    -------
    estimator
        As it was when it was saved.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, comes from a newer format, or needs a custom object.
    """
    Path(path).open("rb").close()  # a missing file or a folder gets Python's usual error
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            _check_format(path, metadata)
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
    except (SafetensorError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is damaged, or is not an mlcore model ({error}).") from None
    if metadata.get("sha256") != _checksum(metadata.get("model", ""), arrays):
        raise ValueError(f"{path} is damaged or was altered: its checksum does not match.")
    try:
        structure = json.loads(metadata["model"])
        if not (isinstance(structure, dict) and "estimator" in structure):
            raise ValueError("it holds no estimator")
        return decode(structure, arrays, custom_objects or {})
    except (MissingObjectError, MemoryError):
        raise
    except Exception as error:  # whoever altered it may have renewed the checksum, so it can fail in any way
        raise ValueError(f"{path} does not describe a valid model ({error!r:.300}).") from None


def _in_fixed_order(content: bytes) -> bytes:
    """safetensors shuffles the metadata, and equal models should give equal files."""
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.dumps(json.loads(content[8:end]), sort_keys=True, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    return b"".join([len(header).to_bytes(8, "little"), header, memoryview(content)[end:]])


def _check_format(path: object, metadata: Mapping[str, str]) -> None:
    version = metadata.get("format_version", "")
    if metadata.get("format") != "mlcore" or not re.fullmatch("[1-9][0-9]{0,8}", version):
        raise ValueError(f"{path} is not an mlcore model.")
    if int(version) > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, newer than this release reads ({FORMAT_VERSION}). "
            "Upgrade mlcore-pipelines."
        )


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype.str} {arrays[name].shape}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
