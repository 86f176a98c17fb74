"""Searching a gallery by hashing, at several efforts, to see what that costs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipelines.datasets.examples import Subset
from pipelines.model.nearest import Neighbors, hashed_neighbors
from pipelines.model.predictors.predictor import Predictor
from pipelines.options import parsers
from pipelines.options.flags import Options, flag

# Results of hashing have a column for each of these shares of the gallery, and then one for --search-share.
SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
EXACT, CHOSEN = len(SHARES) - 1, len(SHARES)


class HashedSearches(NamedTuple):
    neighbors: list[Neighbors]
    searched: np.ndarray  # (queries, searches): the share of the gallery that was compared


@dataclass(frozen=True, kw_only=True)
class Hashing(Options):
    search_share: float = flag(
        "The share of the gallery that the hashed search of the results may compare.",
        parsers.number(1e-6, 1),
        default="0.1",
    )

    def search_by_hashing(self, predictor: Predictor, test: Subset, k: int) -> HashedSearches:
        queries, shares = predictor.space.embed(test.vectors), (*SHARES, self.search_share)
        searches = list(hashed_neighbors(predictor.gallery.points, queries, k, shares, test.examples.seed))
        searched = np.tile([share for _, share in searches], (len(test), 1))
        return HashedSearches([neighbors for neighbors, _ in searches], searched)
