"""Pretrained networks as encoders of pictures: transformers models through torch, or ONNX files."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from PIL import Image

from pipelines._errors import InputError
from pipelines.datasets.features import Features, Recipe
from pipelines.encoders.encoder import Described, available_threads, features_of
from pipelines.encoders.hub import Companions
from pipelines.encoders.images.encoder import MIDDLE_QUARTERS, ImageEncoder
from pipelines.encoders.running import run_in_batches
from pipelines.encoders.weights import Weights, cannot_run, load_network, weights_of

IMAGE_COMPANIONS = Companions(settings=("preprocessor_config.json",))
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
TUNABLE_TYPES = ("dinov2", "vit")
_USUAL_SIDE = 224
_PICTURES_A_BATCH = 8
_DINO_SIDE = 154  # 11 patches a side: under half the cost of the usual 224 pixels


class Backbone(ImageEncoder):
    """Describes the whole picture, without cropping, by the network's last layer and perhaps some earlier ones.

    `pixels` may hold an `image_mean` and an `image_std` in place of the network's own.
    """

    def __init__(self, recipe: Recipe, pixels: Mapping[str, Sequence[float]] | None = None) -> None:
        self._recipe = recipe
        self._pixels = pixels or {}

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height that pictures are resized to."""
        side = self._recipe.get("size")
        return (side, side) if side else self._network.size

    def encode(self, pictures: Sequence[Image.Image]) -> Features:
        return features_of([Described(blocks) for blocks in self.describe(pictures)])

    def describe(self, pictures: Sequence[Image.Image]) -> list[Sequence[np.ndarray]]:
        """Return each picture's blocks."""
        network = self._network
        try:
            pixels = np.stack(self._processor(list(pictures), input_data_format="channels_last")["pixel_values"])
            layers = network.run(pixels.astype(np.float32), self._recipe.get("layers") == "middle")
        except Exception as error:  # each runtime has error types of its own
            raise cannot_run(self._recipe["backbone"], "images", error) from error
        # Saved galleries hold these means, so the network's own pooled output cannot take their place.
        if layers[0].ndim == 3:  # a transformer: its class token, and the mean of each layer's patches
            blocks = [layers[0][:, 0], *(tokens[:, 1:].mean(axis=1) for tokens in layers)]
        else:
            blocks = [maps.reshape(*maps.shape[:2], -1).mean(axis=2) for maps in layers]
        return list(zip(*blocks, strict=True))

    @cached_property
    def _network(self) -> "_TorchNetwork | _OnnxNetwork":
        return load_image_network(weights_of(self._recipe, IMAGE_COMPANIONS))

    @cached_property
    def _processor(self) -> Any:
        from transformers import ViTImageProcessorPil

        width, height = self.size
        scaling = {**_IMAGENET, **self._network.scaling, **self._pixels}
        return ViTImageProcessorPil(
            size={"width": width, "height": height}, resample=Image.Resampling.BICUBIC, **scaling
        )


def pixel_scaling(weights: Weights) -> dict[str, Sequence[float]]:
    path = weights.path / "preprocessor_config.json"
    settings = json.loads(path.read_bytes()) if path.is_file() else {}
    return {name: settings.get(name, usual) for name, usual in _IMAGENET.items()}


@lru_cache(maxsize=1)
def load_image_network(weights: Weights) -> "_TorchNetwork | _OnnxNetwork":
    try:
        return _TorchNetwork(weights) if weights.path.is_dir() else _OnnxNetwork(weights)
    except InputError:
        raise
    except Exception as error:
        raise cannot_run(weights.name, "images", error) from error


class _TorchNetwork:
    def __init__(self, weights: Weights) -> None:
        network = load_network(weights)
        self._network: Any = getattr(network, "vision_model", network).float().eval()
        config = self._network.config
        side = _DINO_SIDE if config.model_type.startswith("dinov2") else getattr(config, "image_size", _USUAL_SIDE)
        self.size = (side, side)
        self.scaling = pixel_scaling(weights)

    def run(self, pixels: np.ndarray, with_middle_layers: bool) -> list[np.ndarray]:
        """Return the last layer's output, and then any middle layers'."""
        import torch

        def run_on(rows: slice, device: str) -> list[np.ndarray]:
            batch = torch.from_numpy(pixels[rows]).to(device)
            outputs = self._network(pixel_values=batch, output_hidden_states=with_middle_layers)
            layers = [outputs.last_hidden_state]
            if with_middle_layers:  # state 0 is the input's
                depth = len(outputs.hidden_states) - 1
                layers += [outputs.hidden_states[depth * quarters // 4] for quarters in MIDDLE_QUARTERS]
            return [layer.float().cpu().numpy() for layer in layers]

        batches = run_in_batches(self._network, run_on, len(pixels), _PICTURES_A_BATCH)
        return list(map(np.concatenate, zip(*batches, strict=True)))


class _OnnxNetwork:
    def __init__(self, weights: Weights) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = available_threads()
        options.log_severity_level = 4  # fatal errors only
        self._session = onnxruntime.InferenceSession(weights.path, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0]
        self._channels_last = self._input.shape[-1] == 3
        height, width = self._input.shape[1:3] if self._channels_last else self._input.shape[2:]
        is_fixed = isinstance(height, int) and isinstance(width, int)
        self.size = (width, height) if is_fixed else (_USUAL_SIDE, _USUAL_SIDE)
        self.scaling: dict[str, Sequence[float]] = {}

    def run(self, pixels: np.ndarray, with_middle_layers: bool) -> list[np.ndarray]:
        batch = pixels.transpose(0, 2, 3, 1) if self._channels_last else pixels
        # One at a time, since many exports fix the batch size at 1.
        return [np.concatenate([self._session.run(None, {self._input.name: one[None]})[0] for one in batch])]
