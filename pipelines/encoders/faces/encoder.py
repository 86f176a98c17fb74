"""Faces as vectors: by a face network, by any other backbone, or by classic descriptors."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from PIL import Image

from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features, Recipe
from pipelines.encoders.encoder import Described, Encoder, encode_each
from pipelines.encoders.faces.cascades import FRAMING, CascadeFinder
from pipelines.encoders.faces.descriptors import describe_face
from pipelines.encoders.faces.finding import Face, Finder
from pipelines.encoders.faces.networks import FaceNetwork
from pipelines.encoders.faces.recipes import build_aligner, build_network
from pipelines.encoders.heads import DIRECTIONS, WHITEN, Projection, Transformer, UnitLength, few_principal_directions
from pipelines.encoders.images.backbones import Backbone
from pipelines.options.setup import Setup

_PIXELS = {"signed": (0.5, 0.5), "unit": (0.0, 1.0), "bytes": (0.0, 1 / 255)}  # the mean and the deviation
_FEWEST_DIRECTIONS = 250
_FACES_A_DIMENSION = 3
_SHRINKAGE = 0.5


class FaceEncoder(Encoder):
    """Takes a face that its `finder` has cut out, or a list of all the faces of a photo."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe

    @cached_property
    def finder(self) -> Finder:
        if self._network:
            return self._network
        if self._backbone and "aligner" in self._recipe:
            return build_aligner(self._recipe, self._backbone.size)
        return CascadeFinder(self._recipe.get("framing", FRAMING))

    def encode(self, photos: Sequence[Face | list[Face]]) -> Features:
        return encode_each(self._describe, photos, threaded=not (self._network or self._backbone))

    def fit_head(self, train: Subset, setup: Setup) -> list[Transformer]:
        if "network" in self._recipe or "aligner" in self._recipe:
            return _steps_after_network(train, setup)
        count = setup.get(DIRECTIONS) or _FEWEST_DIRECTIONS
        principal, spreads = train.shared(few_principal_directions, max(count, _FEWEST_DIRECTIONS))
        if not setup.get(WHITEN):
            return [principal.leading(count)]
        # Whitening magnifies the faintest directions, which few faces leave as noise.
        count = min(count, max(len(train) // _FACES_A_DIMENSION, 2))
        return [Projection(principal.mean, (principal.matrix / spreads)[:, :count].astype(np.float32)), UnitLength()]

    def _describe(self, faces: Face | list[Face]) -> Described:
        if isinstance(faces, Face):
            return Described(self._blocks([faces.picture])[0])
        blocks = self._blocks([face.picture for face in faces])
        return Described([np.stack(block) for block in zip(*blocks, strict=True)], np.array([one.box for one in faces]))

    def _blocks(self, pictures: Sequence[Image.Image]) -> Sequence[Sequence[np.ndarray]]:
        if self._network:
            return [[self._network.describe(picture)] for picture in pictures]
        return self._backbone.describe(pictures) if self._backbone else list(map(describe_face, pictures))

    @cached_property
    def _network(self) -> FaceNetwork | None:
        return build_network(self._recipe) if "network" in self._recipe else None

    @cached_property
    def _backbone(self) -> Backbone | None:
        if "backbone" not in self._recipe or self._network:
            return None
        if self._recipe["pixels"] not in _PIXELS:
            return Backbone(self._recipe)
        mean, deviation = _PIXELS[self._recipe["pixels"]]
        return Backbone(self._recipe, {"image_mean": [mean] * 3, "image_std": [deviation] * 3})


def _steps_after_network(train: Subset, setup: Setup) -> list[Transformer]:
    """Keep every direction, since a face network needs those too in which a few people happen not to vary."""
    from sklearn.covariance import shrunk_covariance

    if not setup.get(WHITEN):
        return [] if "network" in train.examples.recipe else [UnitLength()]  # ONNX face models compare by cosine
    variances, directions = np.linalg.eigh(shrunk_covariance(np.cov(train.vectors.T), _SHRINKAGE))
    return [Projection(train.vectors.mean(axis=0), (directions / np.sqrt(variances)).astype(np.float32)), UnitLength()]
