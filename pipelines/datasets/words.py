"""Words as a network understands them, where it puts items and words into one space."""

from dataclasses import dataclass

import numpy as np

from pipelines.io.records import Record

_ENOUGH_ITEMS = 2000


@dataclass(frozen=True, eq=False)
class Words:
    """All vectors have unit length. Those of items are called their meanings."""

    names: list[str]
    vectors: np.ndarray  # a row for each name
    everyday: np.ndarray  # of the built-in words, which show how well any word fits an item
    unlabelled: np.ndarray  # the meanings of some unlabelled items, which show how well a word fits any item

    @property
    def width(self) -> int:
        return self.everyday.shape[1]

    def vectors_of(self, names: list[str]) -> np.ndarray:
        """Return a row for each name, with zeros for one that was not described."""
        row_of = {name: row for row, name in enumerate(self.names)}
        padded = np.vstack([self.vectors, np.zeros(self.width, np.float32)])
        return padded[[row_of.get(name, -1) for name in names]]

    def to_record(self) -> Record:
        return Record(self.names, {name: getattr(self, name) for name in ("vectors", "everyday", "unlabelled")})


def some_meanings(meanings: np.ndarray) -> np.ndarray:
    """Return enough rows to tell how well a word fits any item, in an order in which any first few will do too."""
    return meanings[np.random.default_rng(0).permutation(len(meanings))[:_ENOUGH_ITEMS]]
