"""Batches from labels or chunklets, in which rows rank each other."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from mlcore.constraints import Chunklets
from mlcore.constraints.labels import Classes
from mlcore.estimators.adapter.batches import MOST_HELD_OUT, Batch, Batches

_RUN = 4  # rows of one class that enter a batch together
_FEWEST_TO_DIVIDE = 4


@dataclass(frozen=True, eq=False)
class ByClass(Batches):
    rows: np.ndarray
    codes: np.ndarray  # of all rows of X: the class, or the likeliest chunklet
    memberships: np.ndarray | None  # of all rows of X, where chunklets are soft
    held_out: str  # "rows", "classes" or "auto"

    @classmethod
    def of(cls, supervision: Classes | Chunklets, held_out: str) -> Self:
        if isinstance(supervision, Classes):
            return cls(np.arange(supervision.n_samples), supervision.codes, None, held_out)
        memberships = supervision.memberships
        likeliest = np.asarray(memberships.argmax(axis=1)).ravel()
        soft = None if sparse.issparse(memberships) else memberships.astype(np.float32)
        batches = cls(np.flatnonzero(supervision.assigned), likeliest, soft, held_out)
        if not batches._can_teach(batches.rows):
            raise ValueError("The method needs at least two chunklets, one of them with two rows.")
        return batches

    def draw(self, size: int, random: np.random.Generator) -> Iterator[Batch]:
        while True:
            for rows in np.array_split(self._in_runs(random), math.ceil(len(self.rows) / size)):
                if self.memberships is None:
                    yield self._among(rows)
                else:
                    yield Batch(rows, rows, self.memberships[rows] @ self.memberships[rows].T)

    def hold_out(self, share: float, random: np.random.Generator) -> tuple[Self, Batch] | None:
        """Held-out rows rank each other: ranking the training rows would reward pulling those together."""
        members = self._members(random)
        wanted = min(share * len(self.rows), MOST_HELD_OUT)
        are_small = np.median([len(rows) for rows in members]) < _FEWEST_TO_DIVIDE
        if self.held_out == "classes" or (self.held_out == "auto" and are_small):
            parts = [rows[: MOST_HELD_OUT // 10] for rows in members if len(rows) > 1]
            chosen = _first_parts(parts, wanted)
            kept = self.rows[~np.isin(self.codes[self.rows], self.codes[chosen])]
        else:
            divisible = [rows for rows in members if len(rows) >= _FEWEST_TO_DIVIDE]
            parts = [rows[: max(2, round(len(rows) * wanted / len(self.rows)))] for rows in divisible]
            chosen = _first_parts(parts, MOST_HELD_OUT)
            kept = np.setdiff1d(self.rows, chosen)
        if not (self._can_teach(kept) and self._can_teach(chosen)):
            return None
        return replace(self, rows=kept), self._among(chosen)

    def sample(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        rows = self._in_runs(random)[:count]
        return rows, self.codes[rows]

    def _among(self, rows: np.ndarray) -> Batch:
        return Batch(rows, rows, (self.codes[rows, None] == self.codes[rows]).astype(np.float32))

    def _can_teach(self, rows: np.ndarray) -> bool:
        return 1 < len(np.unique(self.codes[rows])) < len(rows)

    def _sorted_by_class(self, random: np.random.Generator) -> np.ndarray:
        shuffled = random.permutation(self.rows)
        return shuffled[np.argsort(self.codes[shuffled], kind="stable")]

    def _members(self, random: np.random.Generator) -> list[np.ndarray]:
        """Each class's rows. Both are in random order."""
        rows = self._sorted_by_class(random)
        members = np.split(rows, np.flatnonzero(np.diff(self.codes[rows])) + 1)
        return [members[index] for index in random.permutation(len(members))]

    def _in_runs(self, random: np.random.Generator) -> np.ndarray:
        """All rows, in shuffled runs of one class, so that a batch has positives however many classes there are."""
        rows = self._sorted_by_class(random)
        codes = self.codes[rows]
        rank_in_class = np.arange(len(rows)) - np.searchsorted(codes, codes)
        run_of = np.cumsum(rank_in_class % _RUN == 0) - 1
        return rows[np.argsort(random.permutation(run_of[-1] + 1)[run_of], kind="stable")]


def _first_parts(parts: list[np.ndarray], enough: float) -> np.ndarray:
    """Join parts until they have `enough` rows, and at least two parts."""
    count = max(int(np.searchsorted(np.cumsum([len(rows) for rows in parts]), enough)) + 1, 2)
    return np.concatenate([np.empty(0, int), *parts[:count]])
