"""The `model/` folder: `model.json`, and the parts that it lists with their checksums.

Parts are named by their content and `model.json` is replaced last, so the folder holds one whole model at
every moment. Other files in it are left alone.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pipelines._errors import InputError
from pipelines.storage.atomic import write_together

FORMAT_VERSION = 1
MANIFEST = "model.json"
_FORMAT = "mlcore-pipelines model"
_PART_FILE = re.compile(r"[a-z_]+-[0-9a-f]{12}\.safetensors")


def model_files(description: Mapping[str, Any], parts: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the folder's files by name, the manifest last."""
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in parts.items()}
    manifest = {"format": _FORMAT, "format_version": FORMAT_VERSION, **description, "parts": checksums}
    files = {_part_file(name, checksums[name]): content for name, content in parts.items()}
    return {**files, MANIFEST: json.dumps(manifest, indent=1).encode()}


def write_model(folder: Path, files: Mapping[str, bytes], along_with: Mapping[Path, bytes] | None = None) -> None:
    """Replace the model in `folder`, and other files that must change with it."""
    earlier = check_replaceable(folder)
    write_together({**{folder / name: content for name, content in files.items()}, **(along_with or {})})
    for name in earlier - set(files):
        (folder / name).unlink(missing_ok=True)


def check_replaceable(folder: Path) -> set[str]:
    """Refuse a place that holds something of the user's. Return the part files of the model there."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and the model needs a folder of that name. Move it first.")
    if not (folder / MANIFEST).exists():
        return set()
    if _FORMAT.encode() not in (folder / MANIFEST).read_bytes()[:100]:
        raise InputError(f"{folder / MANIFEST} was not written by this program and would be lost. Move it first.")
    try:
        return {_part_file(*part) for part in _read_manifest(folder)["parts"].items()}
    except InputError:
        return set()


def read_model(folder: Path) -> tuple[dict[str, Any], dict[str, Path]]:
    """Return the manifest and the path of each part, all checked."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a model: it has no {MANIFEST}. Name the model folder of a run.")
    manifest = _read_manifest(folder)
    paths = {name: folder / _part_file(name, checksum) for name, checksum in manifest["parts"].items()}
    for name, path in paths.items():
        if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != manifest["parts"][name]:
            raise InputError(f"{path} is missing, damaged or altered, so the model cannot be used.")
    return manifest, paths


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        ours, version = manifest["format"] == _FORMAT, int(manifest["format_version"])
        if ours and version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, newer than this release reads ({FORMAT_VERSION}). "
                "Upgrade mlcore-pipelines."
            )
        if ours and all(_PART_FILE.fullmatch(_part_file(*part)) for part in manifest["parts"].items()):
            return manifest
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise InputError(f"{path} is damaged, or does not describe a model.")


def _part_file(name: str, checksum: str) -> str:
    return f"{name}-{checksum[:12]}.safetensors"
