"""What the encoders of pictures share."""

from pipelines.datasets.examples import Subset
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import DIRECTIONS, Transformer, principal_directions
from pipelines.options.setup import Choice, Setup

MIDDLE_QUARTERS = (1, 2, 3)  # how far through a network its middle layers are
MIDDLE_LAYERS = Choice("middle_layers", 0, 1)  # 0 leaves their features out


class ImageEncoder(Encoder):
    """Takes Pillow's RGB pictures. A metric sees the leading principal directions of their features."""

    def fit_head(self, train: Subset, setup: Setup) -> list[Transformer]:
        # The middle layers can hurt an unlearned distance, so validation also tries leaving them out.
        if setup.get(MIDDLE_LAYERS) == 0 and "layers" in train.examples.recipe:
            n_blocks = len(train.examples.features.blocks) - len(MIDDLE_QUARTERS)
            return [train.shared(principal_directions, n_blocks).leading(setup.get(DIRECTIONS))]
        return [train.shared(principal_directions).leading(setup.get(DIRECTIONS))]
