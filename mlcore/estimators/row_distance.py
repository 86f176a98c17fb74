"""A fitted metric as a plain function of two rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class RowDistance:
    """scikit-learn calls it for each pair of rows, so it checks no more than their length. It can be pickled."""

    squared_distance: Callable[[np.ndarray], float]  # of an array of two rows
    n_features: int

    def __call__(self, u: ArrayLike, v: ArrayLike, squared: bool = False) -> float:
        first, second = np.ravel(u), np.ravel(v)
        if not len(first) == len(second) == self.n_features:
            raise ValueError(f"The metric takes two rows of {self.n_features}; got {len(first)} and {len(second)}.")
        square = max(self.squared_distance(np.array([first, second], dtype=np.float64)), 0.0)
        return square if squared else square**0.5
