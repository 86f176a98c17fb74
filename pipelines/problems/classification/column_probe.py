"""Which of a row's values make it like its neighbours."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mlcore import toolkit
from pipelines.datasets.schema import Columns
from pipelines.model.space import Space

_N_STAND_INS = 4
_N_NAMED = 3
_LEAST_EFFECT = 0.15  # of the largest


@toolkit.storable("ColumnProbe")
@dataclass(frozen=True, eq=False)
class ColumnProbe:
    """A value matters as far as the row moves away from its neighbours when ordinary values take its place."""

    features: Columns
    columns: np.ndarray  # those that are tried
    stand_ins: np.ndarray  # (stand-ins, len(columns)): each one's values at even quantiles

    @classmethod
    def fit(cls, features: Columns, columns: np.ndarray, values: np.ndarray) -> Self:
        ranks = (np.arange(_N_STAND_INS) + 0.5) / _N_STAND_INS * len(values)
        return cls(features, columns, np.sort(values[:, columns], axis=0)[ranks.astype(int)])

    def altered_points(self, rows: np.ndarray, space: Space) -> np.ndarray:
        """Return an array of shape (rows, stand-ins, columns, dimensions)."""
        altered = np.tile(rows[:, None, None, :], (1, *self.stand_ins.shape, 1))
        altered[:, :, np.arange(len(self.columns)), self.columns] = self.stand_ins
        return space.embed(altered.reshape(-1, rows.shape[1])).reshape(*altered.shape[:3], -1)

    def explain(
        self, row: np.ndarray, point: np.ndarray, altered: np.ndarray, neighbors: np.ndarray, sources: np.ndarray
    ) -> str:
        """Name the values that matter most. `altered` is this row's part of `altered_points`.

        `sources` holds the user's column behind each of the row's.
        """
        centre = neighbors.mean(axis=0)
        effects = ((altered - centre) ** 2).sum(axis=2).mean(axis=0) - ((point - centre) ** 2).sum()
        effects[np.isnan(row[self.columns])] = 0  # a gap is no likeness
        effects = np.bincount(sources[self.columns], effects)
        best = np.argsort(-effects, kind="stable")[:_N_NAMED]
        named = best[(effects[best] > max(_LEAST_EFFECT * effects.max(), 1e-12)) & ~np.isnan(row[best])]
        return "; ".join(self.features.written(column, row[column]) for column in named)
