"""The default networks, converted for ONNX Runtime.

A network is converted once, and kept beside the hub's cache. From then on it needs no torch, which is slow to import.
Items go through it one at a time, so that none is padded, or changes how another is rounded.
"""

import io
import shutil
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pipelines.io.keys import content_key
from pipelines.io.records import Record, as_array, find_record, write_record
from pipelines.media.extraction import available_threads
from pipelines.media.medium import Recipe

if TYPE_CHECKING:
    import torch

CONVERTED: Recipe = {"version": 2}


class Original(NamedTuple):
    """A network to convert."""

    network: "torch.nn.Module"
    forward: Callable[["torch.Tensor"], Sequence["torch.Tensor"]]
    example: np.ndarray  # a batch of one
    varying_axes: list[int]
    settings: dict[str, Any]  # what it takes to prepare an input
    in_eight_bits: bool


def converted_if_default(recipe: Recipe, default: str, named: str) -> Recipe:
    """Only the default backbone is known to convert well, and on a GPU it is faster as it is."""
    return recipe | CONVERTED if recipe.get("backbone") == default and not named and not _has_gpu() else recipe


def _has_gpu() -> bool:
    return shutil.which("nvidia-smi") is not None  # asking torch would slow every rerun down


def is_converted(recipe: Recipe) -> bool:
    return CONVERTED.items() <= recipe.items()


class ConvertedNetwork:
    """`load_original` is called only if the recipe's network has not been converted before."""

    def __init__(self, recipe: Recipe, load_original: Callable[[], Original]) -> None:
        import onnxruntime
        from huggingface_hub import constants

        path = Path(constants.HF_ASSETS_CACHE) / "mlcore-pipelines" / f"{content_key(recipe)}.safetensors"
        converted = find_record(path)
        if converted is None:
            original = load_original()
            converted = Record(original.settings, {"onnx": as_array(_as_onnx(original))})
            with suppress(OSError):  # the hub's cache may be read-only
                write_record(path, *converted)
        self.settings = converted.data
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the items are shared among threads instead
        options.log_severity_level = 3  # errors only
        model = converted.arrays["onnx"].tobytes()
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return each of the network's outputs, with a row for each input."""
        with ThreadPoolExecutor(available_threads()) as pool:
            outputs = pool.map(lambda one: self._session.run(None, {"input": one[None]}), inputs)
            return [np.concatenate(rows) for rows in zip(*outputs, strict=True)]


def _as_onnx(original: Original) -> bytes:
    import torch

    from pipelines.media.quantising import quantised

    class Wrapper(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = original.network

        def forward(self, batch: torch.Tensor) -> tuple[torch.Tensor, ...]:
            return tuple(original.forward(batch))

    file: Any = io.BytesIO()
    example = (torch.from_numpy(original.example),)
    varying = {"input": original.varying_axes}
    with warnings.catch_warnings(action="ignore"):  # tracing warns of every `if` on a shape
        torch.onnx.export(
            Wrapper().eval(), example, file, input_names=["input"], dynamic_axes=varying, opset_version=20, dynamo=False
        )
    return quantised(file.getvalue()) if original.in_eight_bits else file.getvalue()
