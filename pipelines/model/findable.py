"""What a gallery keeps of its items only so that a search can find them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pipelines.datasets.dataset import Item
from pipelines.datasets.features import Matrix
from pipelines.io.listings import column_key
from pipelines.media.medium import Medium
from pipelines.model.gallery import Gallery

MEANINGS = "meanings"  # among a gallery's extras: the vectors that words are compared with


def made_findable(
    entries: Gallery, items: Sequence[Item], vectors: Matrix, columns: dict[str, np.ndarray], medium: Medium, width: int
) -> Gallery:
    """Give the entries their columns, and the first `width` features of each if words can be compared with those.

    The user's own `columns` overrule those that the medium finds in the files.
    """
    taken = set(map(column_key, columns))
    found = {name: cells for name, cells in medium.columns_in_files(items).items() if name not in taken}
    meanings = {MEANINGS: np.array(vectors[:, :width], np.float32)} if width else {}
    return replace(entries, columns=found | columns, extras=entries.extras | meanings)


def width_of_meanings(gallery: Gallery) -> int:
    return gallery.extras[MEANINGS].shape[1] if MEANINGS in gallery.extras else 0
