"""Judgements of how relevant items are to queries."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mlcore.constraints.base import Constraints, check_amounts, check_row_numbers


class Relevance(Constraints):
    """Graded judgements of items for queries. Both are rows of X.

    Parameters
    ----------
    queries : array of shape (m,)
        The row number of each judgement's query.
    items : array of shape (m,)
        The row number of each judgement's item.
    grades : array of shape (m,), default=None
        0 is irrelevant and higher is more relevant. The default is 1 throughout.
    n_samples : int
        The number of rows in X.
    """

    def __init__(
        self, queries: ArrayLike, items: ArrayLike, grades: ArrayLike | None = None, *, n_samples: int
    ) -> None:
        super().__init__(n_samples)
        self.queries = check_row_numbers("queries", queries, n_samples, None)
        self.items = check_row_numbers("items", items, n_samples, None)
        if len(self.queries) != len(self.items):
            raise ValueError(f"There are {len(self.queries)} queries but {len(self.items)} items.")
        checked = check_amounts("grades", grades, len(self.items))
        self.grades = np.ones(len(self.items)) if checked is None else checked

    @property
    def n_constraints(self) -> int:
        return len(self.queries)

    def _take(self, rows: np.ndarray) -> Self:
        indices, kept = self._renumber(np.column_stack([self.queries, self.items]), rows)
        return type(self)(indices[:, 0], indices[:, 1], self.grades[kept], n_samples=len(rows))

    def _contradictions(self, row_ids: np.ndarray) -> int:
        return int(((row_ids[self.queries] == row_ids[self.items]) & (self.grades == 0)).sum())
