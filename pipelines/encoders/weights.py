"""Finding a backbone's weights, on disk or on the hub, and making sure that they are a saved model's."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from safetensors import SafetensorError, safe_open

from pipelines._errors import InputError
from pipelines.datasets.features import Recipe
from pipelines.encoders import hub
from pipelines.encoders.encoder import available_threads
from pipelines.io.keys import content_key, file_digest
from pipelines.io.text import abridged

if TYPE_CHECKING:
    import torch


class Weights(NamedTuple):
    name: str  # the hub name, or an absolute path
    revision: str  # the hub's commit, or a hash of the files
    path: Path
    companions: str  # a hash of the other files on which its vectors depend

    @property
    def recipe(self) -> Recipe:
        return {"backbone": self.name, "revision": self.revision, "companions": self.companions}


def find_weights(name: str, companions: hub.Companions, *, revision: str = "") -> Weights:
    """Locate a hub model, a folder in the hub's layout, or an ONNX file."""
    local = Path(name).expanduser()
    if local.is_file():
        if local.suffix.lower() != ".onnx":
            raise InputError(f"The backbone {name} must be a hub name, a folder or an .onnx file.")
        external = _hash_of_files(local.parent, _external_files(local) if companions.names else ())
        return Weights(str(local.absolute()), file_digest(local), local, external)
    if local.is_dir():
        _check_folder(name, local)
        files = [local / hub.WEIGHTS, *sorted(local.glob("*config.json"))]
        own_revision = content_key(list(map(file_digest, files)))
        return Weights(str(local.absolute()), own_revision, local, _hash_of_files(local, companions.names))
    if local.is_absolute() or name.startswith(".") or name.count("/") > 1 or local.suffix == ".onnx":
        raise InputError(f"The backbone {name} does not exist. If it has moved, say where with --backbone.")
    folder = hub.snapshot(name, revision, companions)
    _check_folder(name, folder)
    return Weights(name, folder.name, folder, _hash_of_files(folder, companions.names))


def weights_of(recipe: Recipe, companions: hub.Companions) -> Weights:
    """Return exactly the weights that the recipe names, as others would not match a model's gallery."""
    name, revision = recipe["backbone"], recipe["revision"]
    is_recorded = "companions" in recipe  # format 1 has no such record, and takes them as they are
    weights = find_weights(name, companions if is_recorded else hub.Companions(), revision=revision)
    if weights.revision != revision:
        raise InputError(f"The backbone {name} is not the revision that the model was built on ({revision}).")
    if is_recorded and weights.companions != recipe["companions"]:
        raise InputError(
            f"The backbone {name} is not the revision that the model was built on: its preprocessing settings or its "
            "external weights have changed."
        )
    return weights


def load_network(weights: Weights) -> "torch.nn.Module":
    """Refuse a network that lacks weights, which transformers would fill with random values."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(available_threads())
    network, loading = transformers.AutoModel.from_pretrained(
        weights.path, use_safetensors=True, trust_remote_code=False, local_files_only=True, output_loading_info=True
    )
    missing = sorted(key for key in loading["missing_keys"] if not key.startswith("pooler."))  # which is never used
    if missing:
        raise InputError(f"The backbone {weights.name} lacks {len(missing)} of its weights: {abridged(missing, 3)}")
    return network


def cannot_run(backbone: str, items: str, error: Exception) -> InputError:
    return InputError(f"The backbone {backbone} cannot describe {items}: {first_line(error)}")


def first_line(error: Exception) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def _check_folder(name: str, folder: Path) -> None:
    if (folder / hub.SHARD_INDEX).is_file() and not (folder / hub.WEIGHTS).is_file():
        raise InputError(f"The backbone {name} {hub.SHARDED}.")
    if not ((folder / hub.CONFIG).is_file() and (folder / hub.WEIGHTS).is_file()):
        raise InputError(f"The backbone {name} needs {hub.CONFIG} and {hub.WEIGHTS}; pickled weights are never read.")
    try:
        with safe_open(folder / hub.WEIGHTS, framework="numpy"):
            return
    except SafetensorError:
        raise InputError(f"The backbone {name} is damaged: {folder / hub.WEIGHTS} cannot be read.") from None


def _hash_of_files(folder: Path, names: Sequence[str]) -> str:
    return content_key([[name, file_digest(folder / name)] for name in names if (folder / name).is_file()])


def _external_files(path: Path) -> list[str]:
    """Return the files in which an ONNX model keeps its weights."""
    import onnx

    try:
        tensors = onnx.load(path, load_external_data=False).graph.initializer
    except Exception:  # protobuf's own error types
        raise InputError(f"The backbone {path} is damaged, or is no ONNX model.") from None
    return sorted({entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"})


def is_pretrained(recipe: Recipe) -> bool:
    """Recipes of version 2 name a network that ran in ONNX Runtime. The same network in torch serves them."""
    return recipe.get("name") == "pretrained" and recipe.get("version") in (1, 2)
