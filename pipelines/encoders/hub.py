"""Fetching a pretrained model's files from the Hugging Face hub."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from pipelines._errors import InputError

WEIGHTS, CONFIG, SHARD_INDEX = "model.safetensors", "config.json", "model.safetensors.index.json"
SHARDED = f"is split into shards, and only a single {WEIGHTS} is read. Save it as one file, and name that folder"


class Unavailable(InputError):
    """The hub cannot be reached, or does not give out this model. Nothing of it has been downloaded."""


class Companions(NamedTuple):
    """The files beside the weights on which a model's vectors depend. It need not have them all."""

    settings: tuple[str, ...] = ()  # without which it would run all the same, and give other vectors
    others: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.others, *self.settings)


def snapshot(name: str, revision: str, companions: Companions) -> Path:
    """Return the model's folder in the hub's cache, and download whatever that lacks."""
    if folder := _cached(name, revision, companions.settings):
        return folder
    _download(name, revision, (*companions.names, CONFIG, WEIGHTS))
    if folder := _cached(name, revision, ()):
        return folder
    raise InputError(f"The backbone {name} cannot be downloaded: it has no {CONFIG}.")


def one_file(name: str, file: str) -> Path:
    """Return a file of a model in the hub's cache, and download it if need be."""
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(try_to_load_from_cache(name, file), str):
        _download(name, "", [file])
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


def _download(name: str, revision: str, files: Sequence[str]) -> None:
    """The last of the files holds the weights. The library shows the progress, and may take as long as it needs."""
    from huggingface_hub import hf_hub_download, list_repo_files, try_to_load_from_cache

    n_bytes = _size_on_hub(name, revision, files[-1])
    if not isinstance(try_to_load_from_cache(name, files[-1], revision=revision or None), str):
        print(f"Downloading {name} ({n_bytes / 1e6:,.0f} MB), once.", file=sys.stderr)
    try:
        listed = list_repo_files(name, revision=revision or None)
        for file in files:
            # Asking for a file that the model lacks lets the cache remember so.
            with nullcontext() if file in listed else suppress(Exception):
                hf_hub_download(name, file, revision=revision or None)
    except Exception as error:  # the hub's client and its transports each have error types of their own
        raise InputError(f"The download of {name} broke off ({error!s:.200}). Run again to resume it.") from None


def _size_on_hub(name: str, revision: str, weights: str) -> int:
    """Return the size of the weights, or raise `Unavailable` with the reason why they cannot be had."""
    from huggingface_hub import errors, file_exists, get_hf_file_metadata, hf_hub_url

    try:
        return get_hf_file_metadata(hf_hub_url(name, weights, revision=revision or None)).size or 0
    except errors.OfflineModeIsEnabled:
        cause = "cannot be downloaded, as HF_HUB_OFFLINE is set, and the cache does not hold all of it"
    except errors.GatedRepoError:
        cause = "is gated: accept its terms on the hub, and log in with `hf auth login`"
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
        cause = "cannot be downloaded: the hub has no such model, or it is private"
    except errors.EntryNotFoundError:
        cause = f"has no {weights}; pickled weights are never read"
        if file_exists(name, SHARD_INDEX, revision=revision or None):
            cause = SHARDED
    except Exception:  # each transport has error types of its own
        cause = "cannot be downloaded: the hub is out of reach, or refuses"
    raise Unavailable(f"The backbone {name} {cause}.")
