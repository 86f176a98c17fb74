"""A run's usable items with their features, and the subsets of them that are trained and tested on."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, TypeVarTuple

import numpy as np
import scipy

import mlcore
from mlcore import toolkit
from pipelines.datasets.dataset import GALLERY, Dataset, Item, Link
from pipelines.datasets.features import GIVEN, Features, Matrix, Recipe
from pipelines.datasets.words import Words

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


def item_groups(items: Sequence[Item]) -> np.ndarray:
    """Return each item's group. An item without one is alone, and copies always stay together."""
    return mlcore.evaluation.merge_groups(
        [f"={item.group}" if item.group else str(row) for row, item in enumerate(items)],
        [item.digest or str(row) for row, item in enumerate(items)],
        [item.copy_of or str(row) for row, item in enumerate(items)],
    )


@dataclass(eq=False)
class Examples:
    """Every item has a vector here, or for a recording several. A row is an item's index."""

    dataset: Dataset
    features: Features
    recipe: Recipe = field(default_factory=Recipe)
    seed: int = 0
    words: Words | None = None  # the names of the labels, if the encoder and the problem can use them
    earlier_classes: Sequence[str] = ()  # those of an earlier fit, which keep their numbers

    @classmethod
    def of_arrays(cls, vectors: Matrix, labels: Sequence[object], dataset: Dataset | None = None) -> Examples:
        """Take labelled rows as if they were the user's embeddings. `dataset` may bring items of its own."""
        dataset = dataset or Dataset([Item(str(row), label) for row, label in enumerate(labels)])
        return cls(dataset, Features(list(range(len(dataset.items))), vectors, [vectors.shape[1]], {}), GIVEN)

    @property
    def items(self) -> list[Item]:
        return self.dataset.items

    @property
    def vectors(self) -> Matrix:
        return self.features.vectors

    @cached_property
    def ids(self) -> np.ndarray:
        return np.array([item.id for item in self.items], dtype=object)

    @cached_property
    def digests(self) -> np.ndarray:
        """What copies share: a hash of the content, or else the id."""
        return np.array([item.digest or item.id for item in self.items], dtype=object)

    @cached_property
    def groups(self) -> np.ndarray:
        return item_groups(self.items)

    @cached_property
    def row_hashes(self) -> np.ndarray:
        """Equal for equal vectors."""
        if scipy.sparse.issparse(self.vectors) or not np.isnan(self.vectors).any():
            return toolkit.row_hashes(self.vectors)
        return toolkit.row_hashes(np.where(np.isnan(self.vectors), np.inf, self.vectors))  # NaN has many bit patterns

    @cached_property
    def classes(self) -> list[str]:
        """Only a numbering, and empty unless the labels are classes."""
        present = {item.label for item in self.items if isinstance(item.label, str)}
        return [*self.earlier_classes, *sorted(present.difference(self.earlier_classes))]

    @cached_property
    def codes(self) -> np.ndarray:
        """Each item's index in `classes`, or -1."""
        code_of = {name: code for code, name in enumerate(self.classes)}
        return np.array([code_of[item.label] if isinstance(item.label, str) else -1 for item in self.items])

    @cached_property
    def targets(self) -> np.ndarray:
        """(items, targets), where the labels are numbers."""
        return np.array([item.label for item in self.items])

    @cached_property
    def gallery_rows(self) -> np.ndarray:
        """The items that every fold may use and none tests."""
        return np.flatnonzero([item.split == GALLERY for item in self.items])

    @cached_property
    def pairs(self) -> mlcore.Pairs | None:
        """The pairs that the user listed, if any, among the items that are left."""
        if not self.dataset.links:
            return None
        row_of = {name: row for row, name in enumerate(self.ids)}
        usable: list[Link] = [link for link in self.dataset.links if link.left in row_of and link.right in row_of]
        indices = np.array([(row_of[link.left], row_of[link.right]) for link in usable], dtype=int).reshape(-1, 2)
        return mlcore.Pairs(indices, np.array([link.same for link in usable], dtype=bool), n_samples=len(self.ids))

    def subset(self, rows: Sequence[int] | np.ndarray) -> Subset:
        return Subset(self, np.asarray(rows, dtype=int))

    @cached_property
    def everything(self) -> Subset:
        return self.subset(np.arange(len(self.items)))


@dataclass(eq=False)
class Subset:
    """Some of the examples. It remembers the work that the candidates fitted on it have in common."""

    examples: Examples
    rows: np.ndarray
    _shared_seconds: dict[int, float] = field(default_factory=dict)  # by thread
    _done: dict[Hashable, Any] = field(default_factory=dict)
    _locks: dict[Hashable, threading.Lock] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def items(self) -> list[Item]:
        return [self.examples.items[row] for row in self.rows]

    @cached_property
    def _vector_indices(self) -> np.ndarray:
        features = self.examples.features
        return self.rows if features.windows is None else np.flatnonzero(np.isin(features.owners, self.rows))

    @cached_property
    def vectors(self) -> Matrix:
        return self.examples.vectors[self._vector_indices]

    @cached_property
    def owners(self) -> np.ndarray:
        """The row of each vector. It is `rows`, unless items have several windows."""
        return self.examples.features.owners[self._vector_indices]

    @property
    def codes(self) -> np.ndarray:
        """The class of each vector."""
        return self.examples.codes[self.owners]

    @property
    def targets(self) -> np.ndarray:
        return self.examples.targets[self.owners]

    def mean_by_item(self, values: np.ndarray) -> np.ndarray:
        """Average the rows of each item's vectors, giving a row for each of `rows`."""
        items, index = np.unique(self.owners, return_inverse=True)
        averaging = scipy.sparse.csr_array((1 / np.bincount(index)[index], (index, np.arange(len(index)))))
        return (averaging @ values)[np.searchsorted(items, self.rows)]

    def shared(self, compute: Callable[[Subset, *Arguments], Result], *arguments: *Arguments) -> Result:
        """`compute(self, *arguments)`, done once."""
        return self.once((compute, arguments), lambda: compute(self, *arguments))

    def once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._done:
                self._done[key] = compute()
        return self._done[key]

    def forget(self) -> None:
        """Let go of the shared work, which may refer to this subset and so outlive it."""
        self._done.clear()

    @contextmanager
    def sharing(self) -> Iterator[None]:
        """Around work that serves many candidates, whose time counts towards none of them."""
        started = time.perf_counter()
        yield
        self._shared_seconds[threading.get_ident()] = self.shared_seconds + time.perf_counter() - started

    @property
    def shared_seconds(self) -> float:
        """How long this thread has spent `sharing`."""
        return self._shared_seconds.get(threading.get_ident(), 0.0)
