"""A table's values as a full matrix of numbers, from what its training rows show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mlcore import toolkit
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Features
from pipelines.datasets.schema import Columns
from pipelines.encoders.encoder import Encoder
from pipelines.encoders.heads import Transformer
from pipelines.options.setup import Setup

_MOST_LEVELS = 40


class TableEncoder(Encoder):
    """Takes rows of numbers, with a code for each category. Its head fills the gaps and spreads the categories."""

    def encode(self, rows: Sequence[np.ndarray]) -> Features:
        values = np.asarray(rows)
        return Features(list(range(len(values))), values, [values.shape[1]], {})

    def fit_head(self, train: Subset, setup: Setup) -> list[Transformer]:
        return [Encoding.fit(train.vectors, train.examples.dataset.schema.features)]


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
            if columns.names and columns.names[index] in columns.levels:
                counts = np.bincount(known.astype(int), minlength=1)
                common = np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, np.count_nonzero(counts))]
                sources += [index] * len(common)
                levels += common.tolist()
                fills += (counts[common] / max(len(known), 1)).tolist()
            elif len(known):
                sources.append(index)
                levels.append(-1)
                fills.append(np.median(known))
        return cls(np.array(sources, dtype=int), np.array(levels, dtype=int), np.array(fills))

    def apply(self, values: np.ndarray) -> np.ndarray:
        picked = values[:, self.sources]
        return np.where(np.isnan(picked), self.fills, np.where(self.levels < 0, picked, picked == self.levels))
