"""The known items, with which new ones are compared."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from mlcore import toolkit
from pipelines.datasets.catalogue import MOST_COLUMNS_KEPT
from pipelines.datasets.counts import with_width
from pipelines.datasets.dataset import Dataset, Item
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Matrix
from pipelines.encoders.tables.cells import named_values
from pipelines.io.sheets.sheet import text_column
from pipelines.model.nearest import PointIndex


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
    paths: np.ndarray | None = None  # of the files, where answers name them
    extras: dict[str, Matrix] = field(default_factory=dict)  # what else a predictor keeps, by its own names
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # the items' own, as numbers or as text

    @classmethod
    def of(cls, subset: Subset, points: np.ndarray | None = None) -> Self:
        """Make an entry of each of the subset's vectors, with its class."""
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
        """Make entries that have no points yet."""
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

    @property
    def has_named_labels(self) -> bool:
        """Whether the labels are classes or tags, rather than numbers."""
        return bool(self.classes) and (self.labels.ndim == 1 or scipy.sparse.issparse(self.labels))

    def has_any(self, codes: Sequence[int]) -> np.ndarray:
        """Return for each entry whether it has any of these classes or tags."""
        return np.isin(self.labels, codes) if self.labels.ndim == 1 else self.labels[:, codes].sum(axis=1) > 0

    @cached_property
    def index(self) -> PointIndex:
        return PointIndex(self.points)

    def take(self, entries: np.ndarray) -> Self:
        arrays = {name: array[entries] for name, array in self._arrays().items()}
        extras, columns = ({name: one[entries] for name, one in own.items()} for own in (self.extras, self.columns))
        return replace(self, **arrays, extras=extras, columns=columns)

    def followed_by(self, added: Self) -> Self:
        """`added` may know more classes, tags or words, after those that are known here, and have other columns."""
        theirs = added._arrays()
        arrays = {name: _stacked(array, theirs[name]) for name, array in self._arrays().items()}
        extras = {name: _stacked(array, added.extras[name]) for name, array in self.extras.items()}
        columns = {name: _joined(self._column(name), added._column(name)) for name in self.columns | added.columns}
        return replace(self, classes=added.classes, **arrays, extras=extras, columns=columns)

    def _column(self, name: str) -> np.ndarray:
        return self.columns.get(name, np.full(len(self), np.nan))

    def _arrays(self) -> dict[str, Matrix]:
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        return {name: value for name, value in values.items() if hasattr(value, "shape")}


def columns_of(items: Sequence[Item], dataset: Dataset, values: Matrix | None = None) -> dict[str, np.ndarray]:
    """Return the own columns of some of the dataset's items. `values` holds their features, if those are a table's."""
    lines, features = [item.line for item in items], dataset.schema.features
    columns = {name: np.append(cells, "")[lines] for name, cells in dataset.columns.items()}  # -1 takes the empty one
    if values is not None and len(features.names) <= MOST_COLUMNS_KEPT:
        for name, column in zip(features.names, named_values(values, len(features.names)).T, strict=False):
            if name in features.texts or name in features.dates:
                continue
            is_category = name in features.levels
            codes = np.nan_to_num(column, nan=-1).astype(int) if is_category else []
            columns[name] = text_array([*features.levels[name], ""])[codes] if is_category else column.copy()
    return columns


def text_array(texts: Sequence[str]) -> np.ndarray:
    return np.array(texts, dtype=object)


def _stacked(upper: Matrix, lower: Matrix) -> Matrix:
    if scipy.sparse.issparse(upper):
        return scipy.sparse.vstack([with_width(upper, lower.shape[1]), lower], format="csr")
    return np.concatenate([upper, lower])


def _joined(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    if upper.dtype == lower.dtype:
        return np.concatenate([upper, lower])
    return text_column([*upper.tolist(), *lower.tolist()])
