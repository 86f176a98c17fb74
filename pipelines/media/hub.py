"""Fetching a pretrained model's files from the Hugging Face hub, within a time limit."""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pipelines._errors import InputError

WEIGHTS, CONFIG, SHARD_INDEX = "model.safetensors", "config.json", "model.safetensors.index.json"
SHARDED = f"is split into shards, and only a single {WEIGHTS} is read. Save it as one file, and name that folder"
_SECONDS_TO_ANSWER = {False: 3, True: 30}  # by whether the user insists on this backbone
_SECONDS_TO_DOWNLOAD = {False: 40, True: None}
_REFUSALS = {
    "gated": "is gated: accept its terms on the hub, and log in with `hf auth login`",
    "unknown": "cannot be downloaded: the hub has no such model, or it is private",
    "absent": "cannot be downloaded: it no longer has the file",
    "sharded": SHARDED,
    "pickled": f"has no {WEIGHTS}; pickled weights are never read",
    "offline": "cannot be downloaded, as HF_HUB_OFFLINE is set, and the cache does not hold all of it",
}

# A child process, because the hub client's retries and time-outs cannot be cut short from within.
_DOWNLOAD = f"""
import sys
from huggingface_hub import errors, file_exists, get_hf_file_metadata, hf_hub_download, hf_hub_url, list_repo_files
name, revision, files = sys.argv[1], sys.argv[2] or None, sys.argv[3:]
print(flush=True)
try:
    get_hf_file_metadata(hf_hub_url(name, files[-1], revision=revision))
except errors.OfflineModeIsEnabled:
    sys.exit(print("offline"))
except errors.GatedRepoError:
    sys.exit(print("gated"))
except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
    sys.exit(print("unknown"))
except errors.EntryNotFoundError:
    if files[-1] != "{WEIGHTS}":
        sys.exit(print("absent"))
    sys.exit(print("sharded" if file_exists(name, "{SHARD_INDEX}", revision=revision) else "pickled"))
print("found", flush=True)
listed = list_repo_files(name, revision=revision)
for file in files:
    try:
        hf_hub_download(name, file, revision=revision)  # asking for one that is absent lets the cache remember so
    except Exception:
        if file in listed:
            raise
"""


class Companions(NamedTuple):
    """The files beside the weights on which a model's vectors depend. It need not have them all."""

    settings: tuple[str, ...] = ()  # without which it would run all the same, and give other vectors
    others: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.others, *self.settings)


def snapshot(name: str, revision: str, companions: Companions, *, insist: bool) -> Path:
    """The model's folder in the hub's cache, where another program may have left the weights without the settings."""
    if folder := _cached(name, revision, companions.settings):
        return folder
    _download(name, revision, (*companions.names, CONFIG, WEIGHTS), insist)
    if folder := _cached(name, revision, ()):
        return folder
    raise InputError(f"The backbone {name} cannot be downloaded: it has no {CONFIG}.")


def one_file(name: str, file: str, *, insist: bool) -> Path:
    """A file of a model, in the hub's cache."""
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(try_to_load_from_cache(name, file), str):
        _download(name, "", [file], insist)
    return Path(str(try_to_load_from_cache(name, file)))


def _cached(name: str, revision: str, companions: Sequence[str]) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        weights, config, *others = (
            try_to_load_from_cache(name, file, revision=revision or None) for file in (WEIGHTS, CONFIG, *companions)
        )
    except ValueError:
        raise InputError(f"The backbone {name!r} is not a file, a folder or a hub name.") from None
    # For a file that the model is known to lack, the cache answers with a marker instead of None.
    return Path(weights).parent if isinstance(weights, str) and isinstance(config, str) and all(others) else None


def _download(name: str, revision: str, files: Sequence[str], insist: bool) -> None:
    """The last of the files holds the weights."""
    command = [sys.executable, "-c", _DOWNLOAD, name, revision, *files]
    environment = {**os.environ, "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as child:
        assert child.stdout is not None
        child.stdout.readline()  # the imports are done
        deadline = threading.Timer(_SECONDS_TO_ANSWER[insist], child.kill)
        deadline.start()
        answer = child.stdout.readline().decode().strip()
        deadline.cancel()
        try:
            if answer in _REFUSALS:
                raise InputError(f"The backbone {name} {_REFUSALS[answer]}.")
            if answer:
                print(f"Downloading {name}, once.", file=sys.stderr)
            if child.wait(_SECONDS_TO_DOWNLOAD[insist]):
                raise InputError(f"The backbone {name} cannot be downloaded: the hub is out of reach, or refuses.")
        except subprocess.TimeoutExpired:
            raise InputError(f"The backbone {name} is slow to download; --features pretrained waits.") from None
        finally:
            child.kill()
