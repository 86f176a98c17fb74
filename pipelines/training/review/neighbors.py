"""The items that a model finds most like an item: those behind a suggestion, and a search by example."""

import numpy as np

from mlcore import toolkit
from pipelines.datasets.features import Matrix
from pipelines.model.predictor import Predictor, best_first

_N_NEIGHBORS = 8


def most_alike(predictor: Predictor, queries: Matrix, own_numbers: np.ndarray) -> list[list[int]]:
    """Return the `rows` of each query's nearest entries. Its own entry, given in `own_numbers`, is left out."""
    rows = predictor.gallery.rows

    def search(block: slice) -> list[list[int]]:
        scores = np.where(rows == own_numbers[block, None], np.nan, predictor.scores(queries[block]))
        return [rows[best_first(own, _N_NEIGHBORS)].tolist() for own in scores]

    blocks = toolkit.map_blocks(search, len(own_numbers), max(2**21 // len(rows), 16))
    return [found for block in blocks for found in block]
