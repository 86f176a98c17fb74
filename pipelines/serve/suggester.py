"""Suggestions that answer each decision at once.

The last fit's probabilities S are corrected by kernel ridge regression on the items that were decided since:
S + k(K + λI)⁻¹(Y − S). That takes milliseconds, and holds until the next fit has taken those decisions in.
"""

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from mlcore import toolkit
from pipelines.datasets.dataset import CLASSES
from pipelines.model.strangers import UNKNOWN
from pipelines.serve.ledger import Ledger
from pipelines.training.review.pool import Guesses

MOST_CORRECTING = 1000  # items

_LATEST = 200  # of those, which always count
_RIDGE_ALONE, _RIDGE_OVER_A_FIT = 0.1, 0.5
_FEW = 5  # counterexamples
_LEAST, _MOST = 1e-3, 0.99  # of a probability


class Fit(NamedTuple):
    """What a fit gave, and the state of the ledger that it saw."""

    points: np.ndarray
    guesses: Guesses
    labels: Mapping[str, Sequence[str]] | None  # None if the guesses owe nothing to the labels
    version: int


class _Correction(NamedTuple):
    rows: np.ndarray
    labels: list[str]  # those that it touches
    weights: np.ndarray  # (rows, labels)
    drift: np.ndarray  # what it would add to an unrelated item, where no counterexamples hold a label in check
    settled: scipy.sparse.csr_array  # (items, labels): those that an item has, or that were rejected for it


class Suggester:
    def __init__(self, ids: Sequence[str], fit: Fit) -> None:
        self.ids, self.fit = ids, fit
        self.row_of = {name: row for row, name in enumerate(ids)}
        centred = (fit.points - fit.points.mean(axis=0)).astype(np.float32)
        n_known = sum(map(bool, fit.labels.values())) if fit.labels else 0
        self._ridge = _RIDGE_OVER_A_FIT if n_known else _RIDGE_ALONE
        self.points = centred / _reach(centred, share=float(np.clip(3 / (n_known + 1), 0.001, 0.02)))
        self._squares = np.einsum("ij,ij->i", self.points, self.points)
        width = max(map(len, fit.guesses.values()), default=0)
        self._names, self._chances = np.full((len(ids), width), "", object), np.zeros((len(ids), width), np.float32)
        for name, own in fit.guesses.items():
            if own and name in self.row_of:
                row = self.row_of[name]
                self._names[row, : len(own)], self._chances[row, : len(own)] = zip(*own, strict=True)
        self.labels = set(self._names.ravel()) - {"", UNKNOWN}  # that the fit suggests
        self._corrections: dict[int, _Correction] = {}  # the last one, by the ledger's version

    def best(self, ledger: Ledger, rows: np.ndarray, count: int, only: str = "") -> tuple[np.ndarray, np.ndarray]:
        """Return (rows, count): the likeliest labels that each item may lack, and their probabilities or 0."""
        if ledger.version not in self._corrections:
            self._corrections = {ledger.version: self._correct(ledger)}
        correction, found = self._corrections[ledger.version], []
        for block in toolkit.row_blocks(len(rows), 2000) or [slice(0)]:
            names, chances = self._corrected(correction, rows[block], count)
            if ledger.decides == CLASSES:
                chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1)
                chances[np.array([bool(ledger.labels[self.ids[row]]) for row in rows[block]], bool)] = 0
            chances = np.where(names == only, chances, 0) if only else chances
            order = np.argsort(-chances, axis=1, kind="stable")[:, :count]
            found.append([np.take_along_axis(own, order, axis=1) for own in (names, chances)])
        names, chances = map(np.vstack, zip(*found, strict=True))
        return names, chances

    def nearest(self, name: str, among: Sequence[str], count: int) -> list[str]:
        rows = np.array([self.row_of[other] for other in among], int)
        distances = self._squares[rows] - 2 * (self.points[rows] @ self.points[self.row_of[name]])
        return [among[index] for index in np.argsort(distances, kind="stable")[:count]]

    def _corrected(self, correction: _Correction, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the fit's labels that no decision touches, then the touched ones, then `count` blanks."""
        names, chances = self._names[rows], self._chances[rows]
        touched = self._kernel(rows, correction.rows) @ correction.weights - correction.drift
        column_of = {label: column for column, label in enumerate(correction.labels)}
        columns = np.array([column_of.get(name, -1) for name in names.ravel()], int).reshape(names.shape)
        places = np.nonzero(columns >= 0)
        touched[places[0], columns[places]] += chances[places]
        touched = np.where(touched < _LEAST, 0, np.minimum(touched, _MOST))
        touched[places[0], columns[places]] = touched[places[0], columns[places]].clip(_LEAST)
        touched[correction.settled[rows].nonzero()] = 0
        chances[places] = 0
        labels = np.array([*correction.labels, *[""] * count], object)
        all_names = np.hstack([names, np.broadcast_to(labels, (len(rows), len(labels)))])
        return all_names, np.hstack([chances, touched, np.zeros((len(rows), count), np.float32)])

    def _correct(self, ledger: Ledger) -> _Correction:
        fit = self.fit
        pending = [name for name, version in ledger.changed.items() if version > fit.version]
        if fit.labels is None:
            known = (name for name, own in ledger.labels.items() if own or name in ledger.decided)
            pending = [*(name for name in known if ledger.changed.get(name, 0) <= fit.version), *pending]
        errors = {name: self._errors(ledger, name) for name in pending if name in self.row_of}
        labels = list({label: None for own in errors.values() for label in own})
        column_of, names = {label: column for column, label in enumerate(labels)}, [n for n in errors if errors[n]]
        earlier = sorted(names[:-_LATEST], key=lambda name: zlib.crc32(name.encode()))[: MOST_CORRECTING - _LATEST]
        names = [*earlier, *names[-_LATEST:]]

        residuals = np.zeros((len(names), len(labels)), np.float32)
        for index, name in enumerate(names):
            residuals[index, [column_of[label] for label in errors[name]]] = list(errors[name].values())
        rows = np.array([self.row_of[name] for name in names], int)
        weights = np.linalg.solve(self._kernel(rows, rows) + self._ridge * np.eye(len(rows), dtype="f4"), residuals)
        n_against = np.sum(residuals <= 0 if ledger.decides == CLASSES else residuals < 0, axis=0)
        drift = np.exp(-2 * self._squares.mean()) * weights.sum(axis=0).clip(0) * _FEW / (_FEW + n_against)
        return _Correction(rows, labels, weights, drift.astype(np.float32), self._settled(ledger, column_of))

    def _errors(self, ledger: Ledger, name: str) -> dict[str, float]:
        """Return by how much the fit misses each label that is now known to be right or wrong for the item."""
        has, had = ledger.labels[name], (self.fit.labels or {}).get(name, ())
        is_exclusive = ledger.decides == CLASSES
        expected = dict(() if is_exclusive and had else self.fit.guesses.get(name, ())) | dict.fromkeys(had, 1.0)
        wrong = [*ledger.rejected(name), *(expected if is_exclusive and has else ())]
        truth = dict.fromkeys(wrong, 0.0) | dict.fromkeys(has, 1.0)
        return {label: value - expected.get(label, 0.0) for label, value in truth.items()}

    def _settled(self, ledger: Ledger, column_of: Mapping[str, int]) -> scipy.sparse.csr_array:
        pairs = [(name, one.label) for name, own in ledger.decided.items() for one in own.values()]
        if column_of and ledger.decides != CLASSES:
            pairs += [(name, label) for name, own in ledger.labels.items() for label in own]
        places = [
            (self.row_of[name], column_of[one]) for name, one in pairs if one in column_of and name in self.row_of
        ]
        rows, columns = np.array(places, int).reshape(-1, 2).T
        return scipy.sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(self.ids), len(column_of)))

    def _kernel(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        exponents = self.points[rows] @ (2 * self.points[others].T)
        exponents -= self._squares[rows, None]
        exponents -= self._squares[others]
        return np.exp(np.clip(exponents, -30, 0, out=exponents), out=exponents)


def _reach(points: np.ndarray, share: float) -> np.float32:
    """Return the distance within which this share of the pairs lie. The more a fit knows, the nearer it should be."""
    some = points[np.random.default_rng(0).permutation(len(points))[:1000]]
    distances = toolkit.pairwise_euclidean(some, some)
    distances = distances[distances > 1e-3 * distances.max()]
    return np.float32(np.quantile(distances, share) if len(distances) else 1)
