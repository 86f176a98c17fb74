"""How much to tune. It depends on the images and the device, and not on the clock, so that a rerun gives the same."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

FEWEST_TO_TUNE = 200  # labelled images, from which a run mentions it

_PATCHES = (36, 121)  # a picture: the fewest, and the most
_STEPS = (20, 200)
_PASSES = 9  # over the training images, at 64 a step
_WORK = 750  # the patches times the blocks that a step on a CPU can afford
_BLOCKS = (6, 10)  # a GPU trains the most
LEARNING_RATE = 4e-5  # the middle blocks are easily spoiled
_BYTES_OF_TOKENS = 10**9
_SECONDS_A_STEP, _SECONDS_AN_IMAGE = 1.8, 0.04  # for DINOv2-small, on two cores


class Budget(NamedTuple):
    patches: int
    blocks: int
    steps: int
    most_images: int

    @classmethod
    def of(cls, config: Mapping[str, Any], sizes: Sequence[tuple[int, int]], n_images: int, *, has_gpu: bool) -> Self:
        """`sizes` are those of some of the images, which are not enlarged unless they are tiny."""
        patches = int(np.clip(np.median(np.prod(sizes, axis=1)) // config["patch_size"] ** 2, *_PATCHES))
        blocks = max(_BLOCKS) if has_gpu else int(np.clip(_WORK // patches, *_BLOCKS))
        most_images = _BYTES_OF_TOKENS // (2 * (patches + 1) * config["hidden_size"])
        return cls(patches, min(blocks, config["num_hidden_layers"]), _steps_for(n_images), most_images)


def minutes_to_tune(n_labelled: int, n_items: int) -> int:
    return max(round((_SECONDS_A_STEP * _steps_for(round(0.7 * n_labelled)) + _SECONDS_AN_IMAGE * n_items) / 60), 1)


def _steps_for(n_images: int) -> int:
    return int(np.clip(_PASSES * n_images // 64, *_STEPS))
