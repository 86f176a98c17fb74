"""Items as vectors, and the recipe that says how they were computed."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypedDict

import numpy as np

Matrix: TypeAlias = Any  # an array, or a sparse one in CSR form; scipy has no types to check


class Recipe(TypedDict, total=False):
    """All that settles what is computed. Saved models hold such vectors, so a change needs a new `version`."""

    medium: str
    name: str
    version: int
    backbone: str
    revision: str
    companions: str  # a hash of the backbone's settings and external weights
    layers: str
    size: int
    language: str
    faces: str
    pixels: str
    framing: list[float]
    window: float
    rate: float
    channels: list[str]
    timed: bool
    encoding: str


GIVEN: Recipe = {"name": "embeddings"}  # the user's own vectors


@dataclass
class Features:
    """A vector for each item that has one, and a reason for each that has none."""

    rows: list[int]  # the indices of the former among the items
    vectors: Matrix
    blocks: list[int]  # the widths of the descriptors that lie side by side in a vector
    failures: dict[int, str]
    names: list[str] = field(default_factory=list)  # of the words or events, where the vectors are counts
    notes: dict[int, str] = field(default_factory=dict)
    # For recordings, which have several vectors an item: each one's index in `rows`, its start and its end.
    windows: np.ndarray | None = None

    @property
    def owners(self) -> np.ndarray:
        """For each vector, its item's index in `rows`."""
        return np.arange(len(self.rows)) if self.windows is None else self.windows[:, 0].astype(int)

    @property
    def spans(self) -> np.ndarray:
        """Each vector's start and end in seconds, or NaN."""
        return np.full((len(self.rows), 2), np.nan) if self.windows is None else self.windows[:, 1:]
