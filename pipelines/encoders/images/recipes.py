"""The choice among the ways of encoding pictures."""

import sys

from pipelines._errors import InputError
from pipelines.datasets.features import GIVEN, Recipe
from pipelines.encoders.encoder import Encoder, unknown_recipe
from pipelines.encoders.hub import Unavailable
from pipelines.encoders.images.backbones import IMAGE_COMPANIONS, Backbone
from pipelines.encoders.images.two_towers import TOWER_COMPANIONS, TwoTowers, has_two_towers
from pipelines.encoders.weights import find_weights, is_pretrained

DEFAULT_BACKBONE = "facebook/dinov2-small"
WORDS_BACKBONE = "google/siglip2-base-patch16-224"  # the default where items are to be named, or found by words
CLASSIC_IMAGES: Recipe = {"medium": "image", "name": "classic", "version": 1}
LAYOUT: Recipe = {"medium": "layout", "name": "classic", "version": 1}
_PRETRAINED: Recipe = {"medium": "image", "name": "pretrained", "version": 1}


def choose_image_recipe(features: str, backbone: str, default: str = DEFAULT_BACKBONE) -> Recipe:
    """Settle `--features` and `--backbone`. Under auto, classic features stand in for a default that is offline."""
    if features == "classic":
        if backbone:
            raise InputError("--backbone has no use with --features classic. Leave one of them out.")
        return CLASSIC_IMAGES
    try:
        return network_recipe(backbone or default)
    except Unavailable as error:
        if features == "pretrained" or backbone:
            raise
        print(f"Using classic features. {error}", file=sys.stderr)
        return CLASSIC_IMAGES


def network_recipe(backbone: str) -> Recipe:
    weights = find_weights(backbone, IMAGE_COMPANIONS)
    if has_two_towers(weights):
        return _PRETRAINED | find_weights(backbone, TOWER_COMPANIONS).recipe | {"towers": 2}
    return _PRETRAINED | weights.recipe


def image_encoder(recipe: Recipe) -> Encoder:
    """Return exactly what the recipe names, as other features would not match a model's gallery."""
    if recipe in (CLASSIC_IMAGES, GIVEN):
        from pipelines.encoders.images.classic import ClassicImageEncoder

        return ClassicImageEncoder()
    if recipe == LAYOUT:
        from pipelines.encoders.images.layout import LayoutEncoder

        return LayoutEncoder()
    if not is_pretrained(recipe):
        raise unknown_recipe(recipe)
    return TwoTowers(recipe) if "towers" in recipe else Backbone(recipe)
