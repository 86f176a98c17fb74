"""A vision transformer in two parts: a stem that stays frozen, and a tail of its last blocks that is tuned."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from PIL import Image

from pipelines._errors import InputError
from pipelines.datasets.features import Recipe
from pipelines.encoders.images.backbones import IMAGE_COMPANIONS, TUNABLE_TYPES, pixel_scaling
from pipelines.encoders.running import rounding, run_in_batches
from pipelines.encoders.weights import load_network, weights_of

_PICTURES_A_BATCH = 8
_SHARE_KEPT = 0.5  # of the patches in a step of training, which is quicker and augments


def grid_for(size: tuple[int, int], n_patches: int) -> tuple[int, int]:
    """Return the columns and rows of at most so many patches that keep the picture's aspect."""
    short = int(np.clip(round(math.sqrt(n_patches * min(size) / max(size))), 1, math.isqrt(n_patches)))
    long = n_patches // short if size[0] != size[1] else short
    return (long, short) if size[0] > size[1] else (short, long)


class Tail(torch.nn.Module):
    """Maps the stem's tokens, padded with zeros, to the class token and the mean patch."""

    def __init__(self, blocks: torch.nn.ModuleList, norm: torch.nn.Module) -> None:
        super().__init__()
        self.blocks, self.norm = blocks, norm

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        is_token = tokens.any(dim=2)
        counts = is_token.sum(dim=1)
        if self.training:
            lots = torch.rand(is_token.shape).to(tokens.device) - 2.0 * ~is_token
            lots[:, 0] = 2
            kept = lots.topk(min(1 + round(_SHARE_KEPT * (tokens.shape[1] - 1)), int(counts.min())), dim=1).indices
            with rounding(self):
                return self._vectors(tokens.take_along_dim(kept[..., None], dim=1))
        vectors = tokens.new_empty(len(tokens), 2 * tokens.shape[2])
        for count in counts.unique().tolist():
            vectors[counts == count] = self._vectors(tokens[counts == count, :count])
        return vectors

    def _vectors(self, tokens: torch.Tensor) -> torch.Tensor:
        for block in self.blocks:
            tokens = block(tokens)
        tokens = self.norm(tokens).float()
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)


class TunableNetwork:
    """`recipe` names the weights, and has the number of `patches` a picture and of `blocks` in the tail."""

    def __init__(self, recipe: Recipe) -> None:
        weights = weights_of(recipe, IMAGE_COMPANIONS)
        self._whole: Any = load_network(weights).float().eval().requires_grad_(False)
        lists = [own for own in self._whole.modules() if isinstance(own, torch.nn.ModuleList)]
        if self._whole.config.model_type not in TUNABLE_TYPES or len(lists) != 1:
            raise InputError(f"Only a DINOv2 or ViT network can be tuned, and {weights.name} is neither.")
        self._stem, self._n_patches = lists[0][: -recipe["blocks"]], recipe["patches"]
        self.tail = Tail(lists[0][-recipe["blocks"] :], self._whole.layernorm).requires_grad_(True).eval()
        self._scaling = pixel_scaling(weights)

    def tokens(self, pictures: Sequence[Image.Image]) -> np.ndarray:
        """Return the stem's output, in 16 bits."""

        def run(rows: slice, device: str) -> np.ndarray:
            return self._run_stem(pictures[rows], device)

        return np.vstack(run_in_batches(self._whole, run, len(pictures), _PICTURES_A_BATCH))

    def vectors(self, tokens: np.ndarray) -> np.ndarray:
        def run(rows: slice, device: str) -> np.ndarray:
            return self.tail.eval()(torch.from_numpy(tokens[rows]).to(device).float()).cpu().numpy()

        return np.vstack(run_in_batches(self._whole, run, len(tokens), _PICTURES_A_BATCH))

    def changed_weights(self) -> bytes:
        """Return the tail's weights as safetensors, under their names in the whole network."""
        tuned = {name: own for name, own in self._whole.named_parameters() if own.requires_grad}
        return safetensors.torch.save({name: own.detach().cpu().contiguous() for name, own in tuned.items()})

    def take_weights(self, changed: bytes) -> None:
        tuned, given = dict(self._whole.named_parameters()), safetensors.torch.load(changed)
        if given.keys() != {name for name, own in tuned.items() if own.requires_grad}:
            raise InputError("The model's tuned weights do not fit its backbone.")
        self._whole.load_state_dict(given, strict=False)

    def save(self, folder: Path) -> None:
        """Write the whole network, with a processor that gives a square picture its size."""
        from transformers import ViTImageProcessorPil

        side = math.isqrt(self._n_patches) * self._whole.config.patch_size
        size, resample = {"height": side, "width": side}, Image.Resampling.BICUBIC
        ViTImageProcessorPil(size=size, resample=resample, **self._scaling).save_pretrained(folder)
        self._whole.save_pretrained(folder)

    def _run_stem(self, pictures: Sequence[Image.Image], device: str) -> np.ndarray:
        config, by_grid = self._whole.config, defaultdict(list)
        for index, picture in enumerate(pictures):
            by_grid[grid_for(picture.size, self._n_patches)].append(index)
        padded = np.zeros((len(pictures), 1 + self._n_patches, config.hidden_size), np.float16)
        options = {"interpolate_pos_encoding": True} if config.model_type == "vit" else {}
        for grid, indices in by_grid.items():
            size = (grid[0] * config.patch_size, grid[1] * config.patch_size)
            pixels = np.array([pictures[index].resize(size, Image.Resampling.BICUBIC) for index in indices]) / 255
            pixels = (pixels - self._scaling["image_mean"]) / self._scaling["image_std"]
            tokens = self._whole.embeddings(torch.tensor(pixels).permute(0, 3, 1, 2).to(device).float(), **options)
            for block in self._stem:
                tokens = block(tokens)
            padded[indices, : tokens.shape[1]] = tokens.float().clamp(-6e4, 6e4).cpu().numpy()
        return padded
