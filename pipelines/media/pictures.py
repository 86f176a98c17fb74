"""What the media share whose items may be pictures: a network can be tuned on them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipelines.datasets.dataset import Item
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import Recipe
from pipelines.media.medium import FileMedium, Medium
from pipelines.media.store import Decoded
from pipelines.options import parsers
from pipelines.options.flags import flag


@dataclass(frozen=True, kw_only=True)
class Tunable(Medium, ABC):
    tune: bool = flag("Also tune an image network on the labels, and use it if it validates best.", parsers.yes_or_no)
    tune_backbone: str = flag("The DINOv2 or ViT network to tune. Default: --backbone if it is one, else DINOv2-small.")

    @abstractmethod
    def picture_decoder(self, recipe: Recipe) -> Callable[[Item], Decoded]: ...

    def always_training(self, examples: Examples) -> np.ndarray:
        """Return the rows that teach the network besides a fold's own."""
        return np.arange(0)


@dataclass(frozen=True, kw_only=True)
class Pictures(Tunable, FileMedium, ABC):
    pictured = True

    def picture_decoder(self, recipe: Recipe) -> Callable[[Item], Decoded]:
        return self.decoder(recipe, self.encoder(recipe))
