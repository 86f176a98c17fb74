"""The default networks with their weights in 8 bits, run by ONNX Runtime.

A network is converted once, and kept beside the hub's cache. From then on it needs no torch, which is slow to import.
Items go through it one at a time, so that none changes how another is rounded.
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

EIGHT_BIT: Recipe = {"version": 2}
# Processors without VNNI add two products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 63


class Original(NamedTuple):
    """A network to convert."""

    network: "torch.nn.Module"
    forward: Callable[["torch.Tensor"], Sequence["torch.Tensor"]]
    example: np.ndarray  # a batch of one
    varying_axes: list[int]
    settings: dict[str, Any]  # what it takes to prepare an input


def in_eight_bits(recipe: Recipe, default: str, named: str) -> Recipe:
    """Only the default backbone is known to lose nothing by rounding, and on a GPU it is faster as it is."""
    has_gpu = shutil.which("nvidia-smi") is not None  # asking torch would slow every rerun down
    return recipe | EIGHT_BIT if recipe.get("backbone") == default and not named and not has_gpu else recipe


def is_eight_bit(recipe: Recipe) -> bool:
    return EIGHT_BIT.items() <= recipe.items()


class EightBitNetwork:
    """`load_original` is called only if the recipe's network has not been converted before."""

    def __init__(self, recipe: Recipe, load_original: Callable[[], Original]) -> None:
        import onnxruntime
        from huggingface_hub import constants

        path = Path(constants.HF_ASSETS_CACHE) / "mlcore-pipelines" / f"{content_key(recipe)}.safetensors"
        converted = find_record(path)
        if converted is None:
            original = load_original()
            converted = Record(original.settings, {"onnx": as_array(_with_rounded_weights(_exported(original)))})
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


def _exported(original: Original) -> bytes:
    import torch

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
        torch.onnx.export(Wrapper().eval(), example, file, input_names=["input"], dynamic_axes=varying, dynamo=False)
    return file.getvalue()


def _with_rounded_weights(exported: bytes) -> bytes:
    import onnx
    from onnx import helper, numpy_helper

    model = onnx.load_from_string(exported)
    constants = {constant.name: constant for constant in model.graph.initializer}
    products = [node for node in model.graph.node if node.op_type == "MatMul" and node.input[1] in constants]
    for name in dict.fromkeys(node.input[1] for node in products):
        weights = numpy_helper.to_array(constants[name])
        steps = np.maximum(np.abs(weights).max(axis=0), np.float32(1e-12)) / _LARGEST_WEIGHT
        constants[name].CopyFrom(numpy_helper.from_array(np.rint(weights / steps).astype(np.int8), name))
        model.graph.initializer.append(numpy_helper.from_array(steps, f"{name} steps"))
    for node in products:
        node.op_type, node.domain = "DynamicQuantizeMatMul", "com.microsoft"
        node.input.append(f"{node.input[1]} steps")
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model.SerializeToString()
