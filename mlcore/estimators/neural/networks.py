"""The networks on offer, and where they run."""

import copy
import math

import numpy as np
import torch
from torch import nn


class Residual(nn.Module):
    """A linear map plus a branch that starts at zero, so that training starts from the unlearned metric."""

    def __init__(self, n_inputs: int, n_outputs: int, branch: list[nn.Module], width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(n_inputs, n_outputs, bias=False)
        self.branch = nn.Sequential(*branch, nn.Linear(width, n_outputs, bias=False))
        nn.init.zeros_(self.branch[-1].weight)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self.linear(rows) + self.branch(rows)

    def start_from(self, factor: np.ndarray) -> None:
        with torch.no_grad():
            self.linear.weight.copy_(torch.from_numpy(np.ascontiguousarray(factor)))


def build(
    network: str | nn.Module,
    n_inputs: int,
    n_outputs: int,
    hidden: tuple[int, ...],
    image_shape: tuple[int, ...] | None,
) -> nn.Module:
    """A new module. The user's own is copied, and never changed."""
    if not isinstance(network, str):
        module = network() if isinstance(network, type) else copy.deepcopy(network)
        if not isinstance(module, nn.Module):
            raise ValueError(f"network must be 'mlp', 'conv' or a torch module; got {network!r}.")
        return module
    layers: list[nn.Module] = []
    width = n_inputs
    if network == "conv":
        layers, width = _convolutions(image_shape or ())
    for size in hidden:
        layers += [nn.Linear(width, size), nn.ReLU()]
        width = size
    return Residual(n_inputs, n_outputs, layers, width)


def _convolutions(image_shape: tuple[int, ...]) -> tuple[list[nn.Module], int]:
    channels, height, width = (1, *image_shape)[-3:]
    layers: list[nn.Module] = [nn.Unflatten(1, (channels, height, width))]
    for depth, size in enumerate((16, 32, 64, 64, 64, 64)):
        if depth >= 2 and max(height, width) <= 7:
            break
        layers += [nn.Conv2d(channels, size, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2, ceil_mode=True)]
        channels = size
        height, width = math.ceil(height / 2), math.ceil(width / 2)
    return [*layers, nn.Flatten()], channels * height * width


def choose_device(device: str) -> torch.device:
    """With "auto", a CUDA GPU where there is one that torch can use."""
    name = device
    if device == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        chosen = torch.device(name)
        torch.ones(1, device=chosen)  # on a GPU that is too old for this torch, only running a kernel fails
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        if device == "auto":
            return torch.device("cpu")
        raise ValueError(f"device={device!r} cannot be used here: {str(error).splitlines()[0]}") from None
    return chosen


def apply(module: nn.Module, rows: torch.Tensor) -> np.ndarray:
    module.eval()
    with torch.no_grad():
        return np.concatenate([module(part).reshape(len(part), -1).cpu().numpy() for part in rows.split(1024)])


def weights_of(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def restore(module: nn.Module, weights: dict[str, np.ndarray]) -> nn.Module:
    try:
        module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    except RuntimeError as error:
        raise ValueError(f"The stored weights do not fit this network: {error}") from None
    return module
