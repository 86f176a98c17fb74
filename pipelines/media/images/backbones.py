"""Pretrained networks as image descriptors: transformers models through torch, or ONNX files."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from pipelines._errors import InputError
from pipelines.media.converted import ConvertedNetwork, Original
from pipelines.media.extraction import Extractor, Prepared, available_threads
from pipelines.media.images.decoding import encode_for_review, encode_thumbnail, quiet_decoders, read_image
from pipelines.media.images.recipes import MIDDLE_QUARTERS
from pipelines.media.medium import Recipe
from pipelines.media.weights import Weights, cannot_run, load_network, run_on_best_device

if TYPE_CHECKING:
    import torch

_DINO_SIDE = 154  # 11 patches a side: under half the cost of the usual 224 pixels


class Backbone(Extractor):
    """Resizes the whole picture, without cropping, and pools the network's last layer and perhaps some earlier ones."""

    size = (224, 224)
    mean = np.array([0.485, 0.456, 0.406])
    deviation = np.array([0.229, 0.224, 0.225])

    def __init__(self, weights: Weights, recipe: Recipe) -> None:
        self._recipe = recipe
        try:
            self._load(weights)
            if side := recipe.get("size"):
                self.size = (side, side)
            self.describe([np.zeros((3, *self.size[::-1]), dtype=np.float32)])
        except InputError:
            raise
        except Exception as error:  # each runtime has error types of its own
            raise cannot_run(weights, "images", error) from error

    @abstractmethod
    def _load(self, weights: Weights) -> None: ...

    @abstractmethod
    def _run(self, pixels: np.ndarray) -> list[np.ndarray]:
        """The last layer's output, and then any middle layers'."""

    def working(self) -> AbstractContextManager[object]:
        return quiet_decoders()

    def prepare(self, path: Path) -> Prepared:
        picture = read_image(path)
        return Prepared(self.planes(picture), encode_thumbnail(picture), picture=encode_for_review(picture))

    def planes(self, picture: Image.Image) -> np.ndarray:
        pixels = np.asarray(picture.resize(self.size, Image.Resampling.BICUBIC)) / 255
        return ((pixels - self.mean) / self.deviation).transpose(2, 0, 1).astype(np.float32)

    def describe(self, prepared: Sequence[np.ndarray]) -> list[list[np.ndarray]]:
        layers = self._run(np.stack(prepared))
        if layers[0].ndim == 3:  # a transformer: its class token, and the mean of each layer's patches
            blocks = [layers[0][:, 0], *(tokens[:, 1:].mean(axis=1) for tokens in layers)]
        else:
            blocks = [maps.reshape(*maps.shape[:2], -1).mean(axis=2) for maps in layers]
        return [list(own) for own in zip(*blocks, strict=True)]


class TorchBackbone(Backbone):
    def _load(self, weights: Weights) -> None:
        network = load_network(weights)
        self._network: Any = getattr(network, "vision_model", network).float().eval()
        config = self._network.config
        side = _DINO_SIDE if config.model_type.startswith("dinov2") else getattr(config, "image_size", 224)
        self.size = (side, side)
        preprocessing = weights.path / "preprocessor_config.json"
        if preprocessing.is_file():
            settings = json.loads(preprocessing.read_bytes())
            self.mean = np.array(settings.get("image_mean", self.mean))
            self.deviation = np.array(settings.get("image_std", self.deviation))

    def _run(self, pixels: np.ndarray) -> list[np.ndarray]:
        import torch

        def run(device: str) -> list[np.ndarray]:
            with torch.inference_mode():
                return [layer.cpu().numpy() for layer in self._layers(torch.from_numpy(pixels).to(device))]

        return run_on_best_device(self._network, run)

    def _layers(self, pixels: "torch.Tensor") -> list["torch.Tensor"]:
        with_middle_layers = self._recipe.get("layers") == "middle"
        outputs = self._network(pixel_values=pixels, output_hidden_states=with_middle_layers)
        layers = [outputs.last_hidden_state]
        if with_middle_layers:  # state 0 is the input's
            depth = len(outputs.hidden_states) - 1
            layers += [outputs.hidden_states[depth * quarters // 4] for quarters in MIDDLE_QUARTERS]
        return layers

    def to_convert(self) -> Original:
        example = np.zeros((1, 3, *self.size[::-1]), dtype=np.float32)
        settings = {"size": list(self.size), "mean": self.mean.tolist(), "deviation": self.deviation.tolist()}
        return Original(self._network.cpu(), self._layers, example, [], settings, in_eight_bits=True)


class EightBitBackbone(Backbone):
    def _load(self, weights: Weights) -> None:
        self._network = ConvertedNetwork(self._recipe, lambda: TorchBackbone(weights, self._recipe).to_convert())
        settings = self._network.settings
        self.size = tuple(settings["size"])
        self.mean, self.deviation = np.array(settings["mean"]), np.array(settings["deviation"])

    def _run(self, pixels: np.ndarray) -> list[np.ndarray]:
        return self._network.run(list(pixels))


class OnnxBackbone(Backbone):
    def _load(self, weights: Weights) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = available_threads()
        options.log_severity_level = 4  # fatal errors only
        self._session = onnxruntime.InferenceSession(weights.path, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0]
        self._channels_last = self._input.shape[-1] == 3
        height, width = self._input.shape[1:3] if self._channels_last else self._input.shape[2:]
        if isinstance(height, int) and isinstance(width, int):
            self.size = (width, height)

    def _run(self, pixels: np.ndarray) -> list[np.ndarray]:
        batch = pixels.transpose(0, 2, 3, 1) if self._channels_last else pixels
        # One at a time, since many exports fix the batch size at 1.
        return [np.concatenate([self._session.run(None, {self._input.name: one[None]})[0] for one in batch])]
