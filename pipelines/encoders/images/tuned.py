"""A tuned network's features, in a block after those of the run's own encoder.

The recipe's `tuned` names that network. The frozen features stay as they were, so a search by words does too.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from pipelines.datasets.examples import Examples, Subset
from pipelines.datasets.features import Features, Recipe
from pipelines.encoders.encoder import Encoder, KnowsWords
from pipelines.encoders.heads import ColumnRange, Transformer, UnitLength
from pipelines.options.setup import Choice, Setup

if TYPE_CHECKING:
    from pipelines.encoders.images.tunable import TunableNetwork

TUNED = Choice("tuned", 0, 1)  # 1 takes the tuned features, in place of the frozen ones


class WithTuned(Encoder):
    def __init__(self, frozen: Encoder, recipe: Recipe) -> None:
        self.frozen, self._recipe = frozen, recipe
        self.weights = b""  # the changed ones, which whoever opens a model hands over

    def encode(self, items: Sequence[Any]) -> Features:
        features = self.frozen.encode(items)
        pictures = [picture for row in features.rows for picture in pictures_in(items[row])]
        return with_tuned(features, self.network.vectors(self.network.tokens(pictures))) if pictures else features

    def fit_head(self, train: Subset, setup: Setup) -> list[Transformer]:
        *frozen, tuned = train.examples.features.blocks
        if setup.get(TUNED):
            return [ColumnRange(sum(frozen), sum(frozen) + tuned), UnitLength()]
        return [ColumnRange(0, sum(frozen)), *self.frozen.fit_head(train.shared(frozen_part), setup)]

    @cached_property
    def network(self) -> "TunableNetwork":
        from pipelines.encoders.images.tunable import TunableNetwork

        own = self._recipe["tuned"]
        is_the_backbone = own["revision"] == self._recipe.get("revision")  # which --backbone may have moved
        network = TunableNetwork(own | {"backbone": self._recipe["backbone"]} if is_the_backbone else own)
        network.take_weights(self.weights)
        return network


class _WithTunedAndWords(WithTuned):
    def encode_words(self, phrases: Sequence[str]) -> np.ndarray:
        assert isinstance(self.frozen, KnowsWords)
        return self.frozen.encode_words(phrases)


def beside_tuned(frozen: Encoder, recipe: Recipe) -> Encoder:
    """Return the encoder with the tuned network after it, if the recipe has one."""
    if "tuned" not in recipe:
        return frozen
    return (_WithTunedAndWords if isinstance(frozen, KnowsWords) else WithTuned)(frozen, recipe)


def frozen_recipe(recipe: Recipe) -> Recipe:
    return {name: value for name, value in recipe.items() if name != "tuned"}


def pictures_in(decoded: Any) -> list[Image.Image]:
    """An item is decoded as a picture, a face, or a list of faces."""
    parts = decoded if isinstance(decoded, list) else [decoded]
    return [part if isinstance(part, Image.Image) else part.picture for part in parts]


def with_tuned(features: Features, tuned: np.ndarray) -> Features:
    if not features.rows:
        return features
    return replace(features, vectors=np.hstack([features.vectors, tuned]), blocks=[*features.blocks, tuned.shape[1]])


def without_tuned(features: Features) -> Features:
    if not features.rows:
        return features
    return replace(features, vectors=features.vectors[:, : -features.blocks[-1]], blocks=features.blocks[:-1])


def frozen_examples(examples: Examples) -> Examples:
    return replace(examples, features=without_tuned(examples.features), recipe=frozen_recipe(examples.recipe))


def frozen_part(train: Subset) -> Subset:
    return frozen_examples(train.examples).subset(train.rows) if "tuned" in train.examples.recipe else train
