"""Further numbers from the columns that are no use as they stand: free text, dates, and categories with many values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

import mlcore
from mlcore import toolkit
from pipelines.datasets.counts import frequencies, inverse_frequencies
from pipelines.datasets.examples import Subset
from pipelines.datasets.features import Matrix
from pipelines.datasets.schema import Columns
from pipelines.encoders.tables.cells import TERMS_A_TEXT, named_values
from pipelines.encoders.tables.encoding import MOST_LEVELS
from pipelines.encoders.text.weighting import sublinear_tf_idf

_DAY = 86_400  # seconds
_PERIODS = _DAY * np.array([365.2425, 7, 1])
_N_FOLDS = 5
_MOST_CLASSES = 30
_MOST_TERMS = 100_000
_N_DIRECTIONS = 16
_RIDGE_FOR_TEXT, _RIDGE_FOR_CATEGORY = 2.0, 10.0


@toolkit.storable("DateParts")
@dataclass(frozen=True, eq=False)
class DateParts:
    """The day, held within those of training; where it falls in the year, the week and the day; and the weekend."""

    column: int
    span: list[float] | None  # None where the rows are tested in order of time, so that no later day is ever seen
    periods: list[float]

    def apply(self, vectors: Matrix, values: np.ndarray) -> np.ndarray:
        seconds = values[:, self.column, None]
        angles = 2 * np.pi * seconds / np.array(self.periods)
        is_weekend = np.where(np.isnan(seconds), np.nan, (seconds // _DAY + 3) % 7 >= 5)  # 1970 began on a Thursday
        years = [(seconds.clip(self.span[0], self.span[1]) - self.span[0]) / _PERIODS[0]] if self.span else []
        return np.hstack([*years, np.sin(angles), np.cos(angles), is_weekend])


@toolkit.storable("TermScores")
@dataclass(frozen=True, eq=False)
class TermScores:
    """What a text's terms, or a category's value, say of the label. Without labels, their leading directions."""

    column: int
    start: int | None  # of a text's counts in a row, or None for a category
    terms: np.ndarray
    idf: np.ndarray
    weights: np.ndarray  # (terms, scores)

    def apply(self, vectors: Matrix, values: np.ndarray) -> np.ndarray:
        counts = _counts(vectors, values, self.column, self.start)
        return sublinear_tf_idf(counts[:, self.terms], self.idf) @ self.weights


@toolkit.storable("Widening")
@dataclass(frozen=True, eq=False)
class Widening:
    """Gives the table's own columns, and then what each part makes of one of them."""

    parts: list[DateParts | TermScores]
    sources: np.ndarray  # for each output, the table's column that it comes from
    width: int

    def apply(self, vectors: Matrix) -> np.ndarray:
        values = named_values(vectors, self.width)
        return np.hstack([values, *(part.apply(vectors, values) for part in self.parts)])


def needs_widening(columns: Columns) -> bool:
    return bool(columns.texts or columns.dates or any(len(own) > MOST_LEVELS for own in columns.levels.values()))


def fit_widening(train: Subset, *, may_see_labels: bool) -> tuple[Widening, np.ndarray]:
    """Return also the training rows, widened. No row's scores there come from a fit that saw its label."""
    columns, vectors = train.examples.dataset.schema.features, train.vectors
    width, targets = len(columns.names), _targets(train) if may_see_labels else None
    values = named_values(vectors, width)
    parts: list[DateParts | TermScores] = []
    outputs = []
    for column, name in enumerate(columns.names):
        if name in columns.dates and not np.isnan(values[:, column]).all():
            parts.append(_date_parts(column, values[:, column], has_trend=columns.dates[name]["has_trend"]))
            outputs.append(parts[-1].apply(vectors, values))
        elif name in columns.texts or len(columns.levels.get(name, ())) > MOST_LEVELS:
            start = width + TERMS_A_TEXT * columns.texts.index(name) if name in columns.texts else None
            if found := _fit_scores(train, column, start, _counts(vectors, values, column, start), targets):
                parts.append(found[0])
                outputs.append(found[1])
    sources = [*range(width), *(part.column for part, own in zip(parts, outputs, strict=True) for _ in own.T)]
    return Widening(parts, np.array(sources), width), np.hstack([values, *outputs])


def _date_parts(column: int, seconds: np.ndarray, *, has_trend: bool) -> DateParts:
    first, last = float(np.nanmin(seconds)), float(np.nanmax(seconds))
    periods = _PERIODS if np.nanmax(seconds % _DAY) else _PERIODS[:2]
    return DateParts(
        column, [first, last] if has_trend else None, [float(one) for one in periods if one <= last - first]
    )


def _counts(vectors: Matrix, values: np.ndarray, column: int, start: int | None) -> scipy.sparse.csr_array:
    if start is not None:
        return vectors[:, start : start + TERMS_A_TEXT]
    rows = np.flatnonzero(values[:, column] >= 0)
    entries = np.ones(len(rows)), (rows, values[rows, column].astype(int) % TERMS_A_TEXT)
    return scipy.sparse.csr_array(entries, shape=(len(values), TERMS_A_TEXT))


def _targets(train: Subset) -> np.ndarray | None:
    """Return a column for each common class or each numeric target, or None for other labels."""
    labels = [item.label for item in train.items]
    if all(isinstance(label, str) for label in labels):
        sizes = np.bincount(train.codes)
        n_columns = 1 if np.count_nonzero(sizes) <= 2 else min(np.count_nonzero(sizes), _MOST_CLASSES)
        return (train.codes[:, None] == np.argsort(-sizes, kind="stable")[:n_columns]).astype(float)
    if all(isinstance(label, list) and label and not isinstance(label[0], str) for label in labels):
        return np.array(labels, float) / (np.std(labels, axis=0) + 1e-300)
    return None


def _fit_scores(
    train: Subset, column: int, start: int | None, counts: scipy.sparse.csr_array, targets: np.ndarray | None
) -> tuple[TermScores, np.ndarray] | None:
    from sklearn.linear_model import Ridge
    from sklearn.utils.extmath import randomized_svd

    uses, seed, groups = frequencies(counts), train.examples.seed, train.examples.groups[train.rows]
    shared = np.flatnonzero(uses > 1)
    terms = np.sort(shared[np.argsort(-uses[shared], kind="stable")[:_MOST_TERMS]])
    if len(terms) < 2:
        return None
    idf = inverse_frequencies(counts[:, terms])
    X = sublinear_tf_idf(counts[:, terms], idf)
    if targets is None or len(set(groups)) < _N_FOLDS:
        directions = randomized_svd(X, min(_N_DIRECTIONS, *X.shape), random_state=seed)[2].T
        scores = TermScores(column, start, terms, idf, directions)
        return (scores, X @ directions) if start is not None else None

    def fit(rows: np.ndarray) -> np.ndarray:
        # All fits share one mean. A fold's own would differ by its held-out labels, and so give those away.
        ridge = Ridge(
            _RIDGE_FOR_CATEGORY if start is None else _RIDGE_FOR_TEXT, fit_intercept=False, solver="sparse_cg"
        )
        return np.atleast_2d(ridge.fit(X[rows], targets[rows] - targets.mean(axis=0)).coef_).T

    weights, held_out_scores = np.zeros((len(terms), targets.shape[1])), np.empty(targets.shape)
    for known, held_out in mlcore.evaluation.group_folds(groups, _N_FOLDS, random_state=seed):
        own = fit(known)
        held_out_scores[held_out] = X[held_out] @ own
        weights += own / _N_FOLDS
    return TermScores(column, start, terms, idf, weights), held_out_scores
