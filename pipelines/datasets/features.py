"""Items as vectors, and the recipe that says how they were computed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

Matrix: TypeAlias = Any  # an array, or a sparse one in CSR form; scipy has no types to check


# All that settles which vectors are computed: a `medium`, a `name`, a `version`, and the encoder's own settings.
# Saved models hold such vectors, so a change to what is computed needs a new version.
Recipe: TypeAlias = dict[str, Any]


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
    # Where an item has several vectors: each one's index in `rows`, then a window's start and end or a face's box.
    windows: np.ndarray | None = None
    windows_are_cases: bool = False  # whether each window is judged by itself, rather than an item by all its windows

    @property
    def owners(self) -> np.ndarray:
        """For each vector, its item's index in `rows`."""
        return np.arange(len(self.rows)) if self.windows is None else self.windows[:, 0].astype(int)

    @property
    def boxes(self) -> np.ndarray:
        """Each face's left, top, width and height in pixels, or NaN."""
        return np.full((len(self.rows), 4), np.nan) if self.windows is None else self.windows[:, 1:]

    @property
    def spans(self) -> np.ndarray:
        """Each vector's start and end in seconds, or NaN."""
        return np.full((len(self.rows), 2), np.nan) if self.windows is None else self.windows[:, 1:]


def in_rows(features: Features, rows: Sequence[int]) -> Features:
    """Renumber the features of some items by those items' `rows` among more."""
    return replace(
        features,
        rows=[rows[index] for index in features.rows],
        failures={rows[index]: reason for index, reason in features.failures.items()},
        notes={rows[index]: note for index, note in features.notes.items()},
    )
