"""Made-up data for every kind of problem, in which a better metric exists until the labels are shuffled.

The labels depend on three hidden columns. The others are noise, of which some is louder than the signal. All are
then mixed by a random rotation, so that no scaling of the columns can bring the signal out.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from pipelines.datasets.dataset import GALLERY, Dataset, Item
from pipelines.datasets.examples import Examples
from pipelines.datasets.features import GIVEN, Features
from pipelines.datasets.schema import Schema
from pipelines.domain_adaptation.reading import SOURCE, TARGET

_SIGNALS = 3
_LOUD_COLUMNS = 3
_LOUDNESS = 3.0
_SCATTER = 0.35  # of a class about its centre
_COPIES = 3


class Shape(NamedTuple):
    rows: int
    columns: int


SMALL, WIDE = Shape(90, 8), Shape(120, 90)


@dataclass
class Draw:
    """One seed's data, in one condition."""

    seed: int
    shape: Shape
    shuffled: bool
    copied: bool = False

    def __post_init__(self) -> None:
        self.random = np.random.default_rng(self.seed)
        self._rotation = scipy.stats.ortho_group.rvs(self.shape.columns, random_state=self.random)

    def classes(self, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's class, and its signal."""
        codes = np.arange(self.shape.rows) % n_classes
        centres = self.random.normal(size=(n_classes, _SIGNALS))
        centres = (centres - centres.mean(axis=0)) / centres.std(axis=0)
        return codes, centres[codes] + _SCATTER * self.random.normal(size=(len(codes), _SIGNALS))

    def vectors(self, signal: np.ndarray) -> np.ndarray:
        """Shuffling these is shuffling the labels."""
        noise = self.random.normal(size=(len(signal), self.shape.columns - _SIGNALS))
        noise[:, :_LOUD_COLUMNS] *= _LOUDNESS
        noise[:, _LOUD_COLUMNS:] *= _SCATTER
        vectors = np.hstack([signal, noise]) @ self._rotation
        return self.random.permutation(vectors) if self.shuffled else vectors

    def examples(self, vectors: np.ndarray, dataset: Dataset) -> Examples:
        """Copies have ids of their own, so that only their vectors and labels give them away."""
        rows, items = list(range(len(vectors))), list(dataset.items)
        for copy in range(1, _COPIES if self.copied else 1):
            for row, item in enumerate(dataset.items):
                if item.split != GALLERY:
                    rows.append(row)
                    items.append(replace(item, id=f"{item.id}, copy {copy}"))
        features = Features(list(range(len(rows))), vectors[rows], [self.shape.columns], {})
        return Examples(replace(dataset, items=items), features, GIVEN)


Maker = Callable[[Draw], Examples]


def classes(draw: Draw) -> Examples:
    codes, signal = draw.classes(5)
    return draw.examples(draw.vectors(signal), Dataset(_items(map(str, codes)), counts={"classes": 5}))


def people(draw: Draw) -> Examples:
    codes, signal = draw.classes(draw.shape.rows // 6)
    items = [Item(str(row), str(code), group=str(code)) for row, code in enumerate(codes)]
    return draw.examples(draw.vectors(signal), Dataset(items))


def numbers(draw: Draw) -> Examples:
    signal = draw.random.normal(size=(draw.shape.rows, _SIGNALS))
    targets = signal.sum(axis=1, keepdims=True) + _SCATTER * draw.random.normal(size=(len(signal), 1))
    return draw.examples(draw.vectors(signal), Dataset(_items(targets.tolist()), schema=Schema(["target"])))


def tags(draw: Draw) -> Examples:
    """Each photo has five of its topic's seven tags."""
    topics, signal = draw.classes(5)
    labels = [[f"{topic}.{tag}" for tag in sorted(draw.random.permutation(7)[:5])] for topic in topics]
    return draw.examples(draw.vectors(signal), Dataset(_items(labels)))


def judgements(draw: Draw) -> Examples:
    """Every other row of a topic is a query, to which the topic's other rows are relevant."""
    topics, signal = draw.classes(10)
    is_query = np.arange(len(topics)) // 10 % 2 == 1
    items = [Item(str(row), split=GALLERY) for row in range(len(topics))]
    for row in np.flatnonzero(is_query):
        relevant = np.flatnonzero((topics == topics[row]) & ~is_query)
        items[row] = Item(str(row), {str(document): 1 for document in relevant})
    return draw.examples(draw.vectors(signal), Dataset(items, schema=Schema(judged=True)))


def two_domains(draw: Draw) -> Examples:
    """The same classes in both, but the source's noise is its own."""
    codes, signal = draw.classes(5)
    source = [Item(f"{SOURCE}{row}", str(code), split=GALLERY) for row, code in enumerate(codes)]
    target = [Item(f"{TARGET}{row}", str(code)) for row, code in enumerate(codes)]
    source_signal = np.array([draw.random.permutation(signal[codes == code])[0] for code in codes])
    vectors = np.vstack([draw.vectors(source_signal), draw.vectors(signal)])
    return draw.examples(vectors, Dataset([*source, *target], counts={"source": len(source)}))


def _items(labels: Iterable[object]) -> list[Item]:
    return [Item(str(row), label) for row, label in enumerate(labels)]
