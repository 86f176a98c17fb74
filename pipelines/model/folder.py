"""The `model/` folder: `model.json`, and the parts that it lists with their checksums.

Parts are named by their content and `model.json` is replaced last, so the folder holds one whole model at
every moment. Other files in it are left alone.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NotRequired, TypedDict, TypeVar

from pipelines._errors import InputError
from pipelines.datasets.features import Recipe
from pipelines.io.atomic import holds, write_together
from pipelines.io.locks import folder_lock

Result = TypeVar("Result")
FORMAT_VERSION = 3
MANIFEST = "model.json"
_FORMAT = "mlcore-pipelines model"
_PART_FILE = re.compile(r"[a-z_]{1,40}-[0-9a-f]{12}\.safetensors")
_DRAFT = re.compile(r"\.[0-9a-f]{32}\.tmp")
_FIELDS = {"application": str, "method": str, "features": dict, "n_features": int, "parts": dict}


class Manifest(TypedDict):
    format_version: int
    application: str
    method: str
    features: Recipe
    n_features: int
    n_added: NotRequired[int]
    library: NotRequired[str]  # the way from the model's folder to the one from which its gallery's paths count
    parts: dict[str, str]  # their checksums


def model_files(description: Mapping[str, object], parts: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the folder's files by name, the manifest last."""
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in parts.items()}
    manifest = {"format": _FORMAT, "format_version": FORMAT_VERSION, **description, "parts": checksums}
    files = {_part_file(name, checksums[name]): content for name, content in parts.items()}
    return {**files, MANIFEST: json.dumps({**manifest, "sha256": manifest_checksum(manifest)}, indent=1).encode()}


def with_library(files: Mapping[str, bytes], library: str) -> dict[str, bytes]:
    """Say in the manifest where the gallery's files lie, if it has any. That depends on where the model goes."""
    manifest = json.loads(files[MANIFEST])
    if "library" in manifest:
        manifest["library"] = library
        manifest["sha256"] = manifest_checksum(manifest)
    return {**files, MANIFEST: json.dumps(manifest, indent=1).encode()}


def manifest_checksum(manifest: Mapping[str, object]) -> str:
    """Hash the manifest's data rather than its bytes, so that a change of line ends does no harm."""
    content = {name: value for name, value in manifest.items() if name != "sha256"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def write_model(folder: Path, files: Mapping[str, bytes], along_with: Mapping[Path, bytes] | None = None) -> None:
    """Replace the model in `folder`, and the files that describe it.

    Those are written first under other names, and their old versions go just before the model changes. So a kill may
    leave a model without them, but never with another model's.
    """
    check_replaceable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    parts = {folder / name: content for name, content in files.items() if name != MANIFEST}
    with folder_lock(folder):
        try:
            write_together({path: content for path, content in parts.items() if not holds(path, content)})
            write_together({folder / MANIFEST: files[MANIFEST], **(along_with or {})}, exclusive=True)
        finally:
            _remove_leftovers(folder)
            for place in {path.parent for path in along_with or ()}:
                _remove_drafts(place)


def check_replaceable(folder: Path) -> None:
    """Refuse a path that holds something of the user's."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and the model needs a folder of that name. Move it first.")
    path = folder / MANIFEST
    is_ours = path.is_file() and _FORMAT.encode() in path.read_bytes()[:100]
    if path.exists() and not is_ours and not _own_parts(folder):
        raise InputError(f"{path} was not written by this program and would be lost. Move it first.")


def while_unchanged(folder: Path, read: Callable[[Path], Result]) -> Result:
    """Read a model that another process may be replacing. Where locks do not reach that one, read it again."""
    while True:
        before = _last_change(folder)
        try:
            with folder_lock(folder, to_read=True):
                return read(folder)
        except (InputError, OSError):
            if _last_change(folder) == before:
                raise


def count_additions(folder: Path) -> int | None:
    """Return how many items were added to the model since its run, or None for format 1, which does not say."""
    try:
        manifest = _read_manifest(folder) if (folder / MANIFEST).is_file() else None
    except InputError:
        return 0  # a rerun is how a damaged model is mended
    return manifest.get("n_added") if manifest else 0


def read_model(folder: Path) -> tuple[Manifest, dict[str, Path]]:
    """Return the manifest and the path of each part, all checked."""
    if not _inside(folder, MANIFEST).is_file():
        raise InputError(f"{folder} is not a model: it has no {MANIFEST}. Name the model folder of a run.")
    manifest = _read_manifest(folder)
    paths = {name: _inside(folder, _part_file(name, checksum)) for name, checksum in manifest["parts"].items()}
    for name, path in paths.items():
        if not path.is_file() or _digest(path) != manifest["parts"][name]:
            raise InputError(f"{path} is missing, damaged or altered, so the model cannot be used.")
    return manifest, paths


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        ours = manifest["format"] == _FORMAT
        version = manifest["format_version"]
        if ours and version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, newer than this release reads ({FORMAT_VERSION}). "
                "Upgrade mlcore-pipelines."
            )
        if ours and manifest["sha256"] != manifest_checksum(manifest):
            raise InputError(f"{path} is damaged or was altered: its checksum does not match.")
        if (
            ours
            and version in range(1, FORMAT_VERSION + 1)
            and all(type(manifest[name]) is kind for name, kind in _FIELDS.items())
            and isinstance(manifest["features"]["name"], str)
            and isinstance(manifest.get("library", ""), str)
            and all(_PART_FILE.fullmatch(_part_file(*part)) for part in manifest["parts"].items())
        ):
            return manifest
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise InputError(f"{path} is damaged, or does not describe a model.")


def _inside(folder: Path, name: str) -> Path:
    path = folder / name
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise InputError(f"{path} is a link out of the model's folder, and is not followed. Copy the file in.")
    return path


def _own_parts(folder: Path) -> list[Path]:
    """Ours are named after their content, which no file of the user's is."""
    named = [path for path in folder.iterdir() if _PART_FILE.fullmatch(path.name) and path.is_file()]
    return [path for path in named if path.stem.endswith(_digest(path)[:12])]


def _remove_leftovers(folder: Path) -> None:
    """Delete the drafts and parts that the model in the folder has no use for, a killed writer's among them."""
    try:
        listed = _read_manifest(folder)["parts"] if (folder / MANIFEST).exists() else {}
    except InputError:
        return  # it may be a newer release's
    unused = set(_own_parts(folder)) - {folder / _part_file(*part) for part in listed.items()}
    for path in unused:
        path.unlink(missing_ok=True)
    _remove_drafts(folder)


def _remove_drafts(folder: Path) -> None:
    for path in folder.iterdir():
        if _DRAFT.fullmatch(path.name):
            path.unlink(missing_ok=True)


def _last_change(folder: Path) -> tuple[int, int] | None:
    try:
        status = (folder / MANIFEST).stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _part_file(name: str, checksum: str) -> str:
    return f"{name}-{checksum[:12]}.safetensors"
