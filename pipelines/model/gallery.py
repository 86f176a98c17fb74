"""The known items, with which new ones are compared."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import scipy

from mlcore import toolkit
from pipelines.datasets.dataset import Item
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Matrix
from pipelines.media.counts import with_width


@toolkit.storable("Gallery")
@dataclass(frozen=True, eq=False, kw_only=True)
class Gallery:
    """Every field but `classes` has a row an entry. An entry is an item, or one window of a recording."""

    classes: list[str]  # the names of the classes, tags or targets
    ids: np.ndarray
    digests: np.ndarray  # what copies share: a hash of the content, or else the id
    rows: np.ndarray  # in the data of the run, or -1 for an entry that was added later
    labels: Matrix  # indices into `classes` (-1 for none), or a column for each tag or target
    points: np.ndarray  # in the predictor's space
    # What only some predictors need.
    counts: Matrix | None = None  # of words or rare events, which are compared as they are
    errors: np.ndarray | None = None  # each entry's own, when its targets are predicted from the others
    tracks: np.ndarray | None = None  # what the files of one piece of music share
    paths: np.ndarray | None = None
    artists: np.ndarray | None = None
    titles: np.ndarray | None = None

    @classmethod
    def of(cls, subset: Subset, points: np.ndarray | None = None) -> Self:
        """The subset's items with their classes."""
        examples, rows = subset.examples, subset.owners
        return cls(
            classes=examples.classes,
            ids=examples.ids[rows],
            digests=examples.digests[rows],
            rows=rows,
            labels=subset.codes,
            points=np.empty((len(rows), 0)) if points is None else points,
        )

    @classmethod
    def of_new(cls, items: Sequence[Item], classes: list[str], labels: Matrix) -> Self:
        """Entries that have no points yet."""
        return cls(
            classes=classes,
            ids=text_array([item.id for item in items]),
            digests=text_array([item.digest or item.id for item in items]),
            rows=np.full(len(items), -1),
            labels=labels,
            points=np.empty((len(items), 0)),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def class_name(self, code: int) -> str:
        return self.classes[code] if code >= 0 else ""

    def take(self, entries: np.ndarray) -> Self:
        return replace(self, **{name: column[entries] for name, column in self._columns().items()})

    def followed_by(self, added: Self) -> Self:
        """`added` may know more classes, tags or words, after those that are known here."""
        theirs = added._columns()
        joined = {name: _stacked(column, theirs[name]) for name, column in self._columns().items()}
        return replace(self, classes=added.classes, **joined)

    def _columns(self) -> dict[str, Matrix]:
        columns = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "classes"}
        return {name: column for name, column in columns.items() if column is not None}


def text_array(texts: Sequence[str]) -> np.ndarray:
    return np.array(texts, dtype=object)


def _stacked(upper: Matrix, lower: Matrix) -> Matrix:
    if scipy.sparse.issparse(upper):
        return scipy.sparse.vstack([with_width(upper, lower.shape[1]), lower], format="csr")
    return np.concatenate([upper, lower])
