"""From a photo to a vector for its main face, or for each of its faces."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.datasets.features import Recipe
from pipelines.media.extraction import Extractor, Prepared
from pipelines.media.faces.cascades import FRAMING, CascadeFinder
from pipelines.media.faces.descriptors import describe_face
from pipelines.media.faces.finding import Finder, find_faces
from pipelines.media.faces.recipes import build_aligner, build_network
from pipelines.media.images.decoding import encode_thumbnail, quiet_decoders
from pipelines.media.images.recipes import build_backbone

_PIXELS = {"signed": (0.5, 0.5), "unit": (0.0, 1.0), "bytes": (0.0, 1 / 255)}


class FaceExtractor(Extractor):
    """By a face network, by any other backbone, or by the classic descriptors."""

    def __init__(self, recipe: Recipe) -> None:
        self._mode, self._every = recipe["faces"], recipe.get("every_face", False)
        self._network = build_network(recipe) if "network" in recipe else None
        self._backbone = build_backbone(recipe) if "backbone" in recipe and not self._network else None
        self._finder: Finder = self._network or CascadeFinder(recipe.get("framing", FRAMING))
        if self._backbone and recipe["pixels"] in _PIXELS:
            self._backbone.mean, self._backbone.deviation = np.array(_PIXELS[recipe["pixels"]])
        if self._backbone and "aligner" in recipe:
            self._finder = build_aligner(recipe, self._backbone.size)

    def working(self) -> AbstractContextManager[object]:
        return quiet_decoders()

    def prepare(self, path: Path) -> Prepared:
        faces = find_faces(path, self._finder, self._mode, every=self._every)
        pictures = [face.picture for face in (faces if self._every else faces[:1])]
        # A network runs in `describe`, on one thread at a time.
        inputs = pictures if self._network or self._backbone else list(map(describe_face, pictures))
        preview = encode_thumbnail(pictures[0], side=96)
        if self._every:
            return Prepared(inputs, preview, boxes=np.array([face.box for face in faces]))
        return Prepared(inputs, preview, f"the most prominent of {len(faces)} faces was used" if faces[1:] else "")

    def describe(self, prepared: Sequence[Any]) -> Sequence[Sequence[np.ndarray]]:
        photos = [self._blocks_of_faces(inputs) for inputs in prepared]
        if self._every:
            return [[np.stack(block) for block in zip(*faces, strict=True)] for faces in photos]
        return [faces[0] for faces in photos]

    def _blocks_of_faces(self, inputs: Sequence[Any]) -> Sequence[Sequence[np.ndarray]]:
        if self._network:
            return [[self._network.describe(face)] for face in inputs]
        if self._backbone:
            return self._backbone.describe([self._backbone.planes(face) for face in inputs])
        return inputs
