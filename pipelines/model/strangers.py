"""Items that belong to none of the known classes.

The distance to the nearest labelled item tells them far better than a class's probability does. It is taken before
any learned metric, which draws every item towards some class.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from mlcore import toolkit
from pipelines.datasets.counts import with_width
from pipelines.datasets.features import Matrix
from pipelines.model.answers import Answer

UNKNOWN = "unknown"

_SHARE_TOO_REMOTE = 0.03  # of the items that do belong to a class
_MOST_MEASURED = 3000
_FEWEST_MEASURED = 10


@toolkit.storable("Boundary")
@dataclass(frozen=True, eq=False)
class Boundary:
    """An item is as likely unknown as not when its nearest labelled one lies at `limit`."""

    limit: float
    softness: float

    @classmethod
    def around(cls, points: Matrix, groups: np.ndarray, margin: float = 1.0) -> Self | None:
        """Measure each labelled item against those outside its group. Return None if they are too few."""
        some = np.arange(0, points.shape[0], math.ceil(points.shape[0] / _MOST_MEASURED))
        if len(set(groups[some])) < _FEWEST_MEASURED:
            return None
        distances = np.sort(nearest_distances(points[some], points, (groups[some], groups)))
        # Allow for chance, or a small sample's remotest items would be passed too often.
        expected = _SHARE_TOO_REMOTE * len(distances)
        n_beyond = max(int(expected - math.sqrt(expected)), 0)
        limit = distances[-n_beyond] if n_beyond else distances[-1] + distances.std() / 2
        return cls(margin * float(limit) + 1e-4, float(distances.std()) / 4 + 1e-6)

    def chances(self, distances: np.ndarray) -> np.ndarray:
        return scipy.special.expit((distances - self.limit) / self.softness)


def nearest_distances(
    queries: Matrix, points: Matrix, groups: tuple[np.ndarray, np.ndarray] | None = None
) -> np.ndarray:
    """Return each query's distance to the nearest point. With the `groups` of both, to the nearest of another group."""
    own_squares, squares = ((rows * rows).sum(axis=1) for rows in (queries, points))
    if scipy.sparse.issparse(queries):  # words that the points lack count towards a query's length alone
        queries = with_width(queries, points.shape[1])
    found = []
    for block in toolkit.row_blocks(queries.shape[0], max(2**22 // points.shape[0], 1)):
        products = queries[block] @ points.T
        distances = squares - 2 * (products.toarray() if scipy.sparse.issparse(products) else products)
        if groups:
            distances[groups[0][block, None] == groups[1]] = np.inf
        found.append(distances.min(axis=1) + own_squares[block])
    return np.sqrt(np.concatenate(found).clip(0))


def led_by_unknown(answers: Sequence[Answer], chance: float, n_columns: int) -> list[Answer]:
    """Put `unknown` first. The classes share what is left of the chance."""
    known = [one._replace(score=one.score and one.score * (1 - chance)) for one in answers if one.prediction != UNKNOWN]
    return [Answer(UNKNOWN, chance, ("",) * n_columns, "it is unlike every labelled item", is_measured=False), *known]
