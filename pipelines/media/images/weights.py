"""Finding a backbone's weights, on disk or on the Hugging Face hub, without loading torch."""

import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError, safe_open

from pipelines._errors import InputError
from pipelines.io.keys import content_key, file_digest

_WEIGHTS = "model.safetensors"
_SECONDS_TO_ANSWER = {False: 3, True: 30}  # by whether the user insists on this backbone
_SECONDS_TO_DOWNLOAD = {False: 40, True: None}

# A child process, because the hub client's retries and time-outs cannot be cut short from within.
_DOWNLOAD = """
import sys
from huggingface_hub import errors, get_hf_file_metadata, hf_hub_download, hf_hub_url
name, revision = sys.argv[1], sys.argv[2] or None
print(flush=True)
get_hf_file_metadata(hf_hub_url(name, "model.safetensors", revision=revision))
print(flush=True)
try:
    hf_hub_download(name, "preprocessor_config.json", revision=revision)
except errors.EntryNotFoundError:
    pass
for file in ("config.json", "model.safetensors"):
    hf_hub_download(name, file, revision=revision)
"""


class Weights(NamedTuple):
    name: str  # the hub name, or an absolute path
    revision: str  # the hub's commit, or a hash of the files
    path: Path


def find_weights(name: str, *, revision: str = "", insist: bool = True) -> Weights:
    """Locate a hub model, a folder in the hub's layout, or an ONNX file. `revision` must match, if given."""
    local = Path(name).expanduser()
    if local.is_file():
        if local.suffix.lower() != ".onnx":
            raise InputError(f"The backbone {name} must be a hub name, a folder or an .onnx file.")
        weights = Weights(str(local.absolute()), file_digest(local), local)
    elif local.is_dir():
        _check_folder(name, local)
        files = [local / _WEIGHTS, *sorted(local.glob("*config.json"))]
        weights = Weights(str(local.absolute()), content_key(list(map(file_digest, files))), local)
    elif local.is_absolute() or name.startswith(".") or name.count("/") > 1 or local.suffix == ".onnx":
        raise InputError(f"The backbone {name} does not exist. If it has moved, say where with --backbone.")
    else:
        folder = _cached(name, revision) or _download(name, revision, insist)
        _check_folder(name, folder)
        weights = Weights(name, folder.name, folder)
    if revision and weights.revision != revision:
        raise InputError(f"The backbone {name} is not the revision that the model was built on ({revision}).")
    return weights


def _check_folder(name: str, folder: Path) -> None:
    if not ((folder / "config.json").is_file() and (folder / _WEIGHTS).is_file()):
        raise InputError(f"The backbone {name} needs config.json and {_WEIGHTS}; pickled weights are never read.")
    try:
        with safe_open(folder / _WEIGHTS, framework="numpy"):
            return
    except SafetensorError:
        raise InputError(f"The backbone {name} is damaged: {folder / _WEIGHTS} cannot be read.") from None


def _cached(name: str, revision: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        found = [try_to_load_from_cache(name, file, revision=revision or None) for file in (_WEIGHTS, "config.json")]
    except ValueError:
        raise InputError(f"The backbone {name!r} is not a file, a folder or a hub name.") from None
    return Path(found[0]).parent if all(isinstance(path, str) for path in found) else None


def _download(name: str, revision: str, insist: bool) -> Path:
    command = [sys.executable, "-c", _DOWNLOAD, name, revision]
    environment = {**os.environ, "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as child:
        assert child.stdout is not None
        child.stdout.readline()  # the imports are done
        deadline = threading.Timer(_SECONDS_TO_ANSWER[insist], child.kill)
        deadline.start()
        answered = child.stdout.readline()
        deadline.cancel()
        try:
            if answered:
                print(f"Downloading {name}, once.", file=sys.stderr)
            child.wait(_SECONDS_TO_DOWNLOAD[insist])
        except subprocess.TimeoutExpired:
            raise InputError(f"The backbone {name} is slow to download; --features pretrained waits.") from None
        finally:
            child.kill()
    if folder := _cached(name, revision):
        return folder
    raise InputError(f"The backbone {name} cannot be downloaded: the hub is out of reach or has no such model.")
