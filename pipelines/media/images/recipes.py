"""The choice among the ways of describing images."""

import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING

from pipelines._errors import InputError
from pipelines.datasets.features import Recipe
from pipelines.media.converted import CONVERTED, is_converted
from pipelines.media.extraction import Extractor
from pipelines.media.hub import Companions
from pipelines.media.weights import find_weights, weights_of

if TYPE_CHECKING:
    from pipelines.media.images.backbones import Backbone

DEFAULT_BACKBONE = "facebook/dinov2-small"
_COMPANIONS = Companions(settings=("preprocessor_config.json",))
MIDDLE_QUARTERS = (1, 2, 3)  # how far through the network its middle layers are
# Saved models hold vectors of these versions: a change to what is computed needs a new one beside the old.
_CLASSIC: Recipe = {"medium": "image", "name": "classic", "version": 1}
_PRETRAINED: Recipe = {"medium": "image", "name": "pretrained", "version": 1}


def choose_image_recipe(features: str, backbone: str) -> Recipe:
    """Settle `--features` and `--backbone`. Only the default backbone, under `auto`, may be given up."""
    if features not in ("auto", "classic", "pretrained"):
        raise InputError(f"--features must be auto, classic or pretrained; got {features!r}.")
    if features == "classic":
        if backbone:
            raise InputError("--backbone has no use with --features classic. Leave one of them out.")
        return _CLASSIC
    insist = features == "pretrained" or bool(backbone)
    try:
        if not insist and not (find_spec("torch") and find_spec("transformers")):
            raise InputError("torch or transformers is not installed.")
        weights = find_weights(backbone or DEFAULT_BACKBONE, _COMPANIONS, insist=insist)
    except InputError as error:
        if insist:
            raise
        print(f"Using classic features. {error}", file=sys.stderr)
        return _CLASSIC
    return _PRETRAINED | weights.recipe


def build_image_extractor(recipe: Recipe) -> Extractor:
    """Build exactly what the recipe says, or fail: other features would not match a model's gallery."""
    if recipe == _CLASSIC:
        from pipelines.media.images.classic import ClassicImageExtractor

        return ClassicImageExtractor()
    if not any(known.items() <= recipe.items() for known in (_PRETRAINED, _PRETRAINED | CONVERTED)):
        raise InputError(f"This release does not know the features {recipe}. Upgrade mlcore-pipelines.")
    return build_backbone(recipe)


def build_backbone(recipe: Recipe) -> "Backbone":
    from pipelines.media.images.backbones import EightBitBackbone, OnnxBackbone, TorchBackbone

    weights = weights_of(recipe, _COMPANIONS)
    kind = EightBitBackbone if is_converted(recipe) else TorchBackbone if weights.path.is_dir() else OnnxBackbone
    return kind(weights, recipe)
