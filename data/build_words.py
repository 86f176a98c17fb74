"""Describe the built-in words with the default network for photos. Run it when either changes.

python data/build_words.py
"""

import numpy as np

from pipelines.encoders.images.recipes import WORDS_BACKBONE, network_recipe
from pipelines.encoders.images.two_towers import TwoTowers
from pipelines.io.records import write_record
from pipelines.labels.everyday_words import EVERYDAY_WORDS
from pipelines.media.words import BUILT_IN, caption_of


def main() -> None:
    recipe, captions = network_recipe(WORDS_BACKBONE), list(map(caption_of, EVERYDAY_WORDS))
    vectors = TwoTowers(recipe).encode_words(captions).astype(np.float16)
    write_record(BUILT_IN, {"revision": recipe["revision"], "captions": captions}, {"vectors": vectors})


if __name__ == "__main__":
    main()
