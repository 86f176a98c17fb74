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
    prompts: str  # "e5" for the prefixes that those encoders need
    network: str  # one that was trained on faces
    aligner: str  # a hash of the detector that aligns faces for an ONNX model
    every_face: bool
    faces: str
    pixels: str
    framing: list[float]
    window: float
    rate: float
    channels: list[str]
    timed: bool
    orientation: str
    reader: int  # the version of a reader whose results are cached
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
    # Where an item has several vectors: each one's index in `rows`, then a window's start and end or a face's box.
    windows: np.ndarray | None = None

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
