"""Running a torch network as fast as the machine allows."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakSet

from pipelines.encoders.encoder import available_threads
from pipelines.encoders.weights import first_line

if TYPE_CHECKING:
    import torch

Result = TypeVar("Result")
_BATCH_ON_A_GPU = 32
_FEWEST_WEIGHTS_TO_ROUND = 5_000_000  # a smaller network gains nothing from bfloat16
_failed_on_gpu: "WeakSet[torch.nn.Module]" = WeakSet()


def _on_best_device(network: "torch.nn.Module", work: Callable[[str], Result]) -> Result:
    """Call `work` with the name of the device that the network is on: the GPU, or the CPU once the GPU has failed.

    torch finds GPUs that it then cannot use, such as one that is too old for its build, or whose memory is full.
    """
    import torch

    if network not in _failed_on_gpu and torch.cuda.is_available():
        try:
            network.to("cuda")
            return work("cuda")
        except (RuntimeError, AssertionError) as error:
            _failed_on_gpu.add(network)
            print(f"Using the CPU, as the GPU failed: {first_line(error)}", file=sys.stderr)
    if network in _failed_on_gpu:
        network.to("cpu")
    return work("cpu")


def run_in_batches(
    network: "torch.nn.Module", work: Callable[[slice, str], Result], n_items: int, batch_size: int
) -> list[Result]:
    """Call `work` with each batch's rows and the device, without gradients. A GPU takes larger batches.

    On a CPU each core takes a small batch of its own, which stays in its cache and waits for no other core.
    """
    import torch

    def run_on(device: str) -> list[Result]:
        size = batch_size if device == "cpu" else _BATCH_ON_A_GPU
        batches = [slice(start, start + size) for start in range(0, n_items, size)]
        if device == "cpu" and len(batches) > 1:
            return _side_by_side(network, work, batches)
        with torch.inference_mode():
            return [work(batch, device) for batch in batches]

    return _on_best_device(network, run_on)


def has_bfloat16() -> bool:
    """Return True if the CPU has instructions for it. Without them it is slower than float32."""
    import torch

    return torch.cpu._is_avx512_bf16_supported()


def rounding(network: "torch.nn.Module") -> "torch.autocast":
    """Return a context in which the CPU multiplies in bfloat16, if that makes this network quicker."""
    import torch

    is_large = sum(own.numel() for own in network.parameters()) >= _FEWEST_WEIGHTS_TO_ROUND
    return torch.autocast("cpu", torch.bfloat16, enabled=is_large and has_bfloat16())


def with_unrounded_pooling(network: "torch.nn.Module") -> "torch.nn.Module":
    """Keep torch's own attention layer, with which SigLIP pools, in float32. In bfloat16 it is many times slower."""
    import torch

    def unrounded(forward: Callable[..., Result], *inputs: "torch.Tensor", **options: object) -> Result:
        with torch.autocast("cpu", enabled=False):
            return forward(*(one.float() for one in inputs), **options)

    for layer in network.modules():
        if isinstance(layer, torch.nn.MultiheadAttention):
            layer.forward = partial(unrounded, layer.forward)
    return network


def _side_by_side(
    network: "torch.nn.Module", work: Callable[[slice, str], Result], batches: list[slice]
) -> list[Result]:
    import torch

    def run(batch: slice) -> Result:
        with torch.inference_mode(), rounding(network):
            return work(batch, "cpu")

    n_threads, before = available_threads(), torch.get_num_threads()
    n_workers = min(n_threads, len(batches))
    pool = ThreadPoolExecutor(n_workers, initializer=torch.set_num_threads, initargs=(n_threads // n_workers,))
    try:
        return list(pool.map(run, batches))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)
