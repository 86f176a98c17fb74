"""What can be imported without loading scikit-learn."""

from mlcore._checks import embeds_both_sides
from mlcore._parallel import map_blocks, own_threads, row_blocks
from mlcore._storable import storable

__all__ = ["embeds_both_sides", "map_blocks", "own_threads", "row_blocks", "storable"]
