"""What can be imported without loading scikit-learn."""

from mlcore._parallel import map_blocks, row_blocks
from mlcore._storable import storable

__all__ = ["map_blocks", "row_blocks", "storable"]
