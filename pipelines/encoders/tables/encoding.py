"""A table's numbers and categories as a full matrix."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mlcore import toolkit
from pipelines.datasets.schema import Columns

MOST_LEVELS = 40


@toolkit.storable("Encoding")
@dataclass(frozen=True, eq=False)
class Encoding:
    """Output j comes from column `sources[j]`: its value, or where `levels[j]` is not -1, whether it is that level.

    A gap is filled by the median, or for a category by its levels' shares.
    """

    sources: np.ndarray
    levels: np.ndarray
    fills: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, columns: Columns) -> Self:
        sources, levels, fills = [], [], []
        for index, column in enumerate(values.T):
            known = column[~np.isnan(column)]
            name = columns.names[index] if index < len(columns.names) else None
            if name in columns.levels:
                counts = np.bincount(known.astype(int), minlength=1)
                common = np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(counts))]
                sources += [index] * len(common)
                levels += common.tolist()
                fills += (counts[common] / max(len(known), 1)).tolist()
            elif len(known) and name not in columns.dates:  # a date counts by its parts, which come later
                sources.append(index)
                levels.append(-1)
                fills.append(np.median(known))
        return cls(np.array(sources, dtype=int), np.array(levels, dtype=int), np.array(fills))

    def apply(self, values: np.ndarray) -> np.ndarray:
        picked = values[:, self.sources]
        return np.where(np.isnan(picked), self.fills, np.where(self.levels < 0, picked, picked == self.levels))
