"""What the adapter makes of any supervision: queries, the candidates that they rank, and which of those are right."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

MOST_HELD_OUT = 1000


class Batch(NamedTuple):
    queries: np.ndarray  # rows of X
    candidates: np.ndarray  # rows of X; the very same array where the queries rank each other
    grades: np.ndarray  # (queries, candidates), above 0 for a positive

    @property
    def is_mutual(self) -> bool:
        return self.candidates is self.queries

    @property
    def is_itself(self) -> np.ndarray:
        return self.queries[:, None] == self.candidates


class Batches(ABC):
    """A source of batches."""

    @abstractmethod
    def draw(self, size: int, random: np.random.Generator) -> Iterator[Batch]:
        """Yield batches without end."""

    @abstractmethod
    def hold_out(self, share: float, random: np.random.Generator) -> tuple[Self, Batch] | None:
        """Return what is left to train on and one batch to validate on, unless there is too little for both."""

    @abstractmethod
    def sample(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        """Return about this many of the rows, with their classes if they have any."""
