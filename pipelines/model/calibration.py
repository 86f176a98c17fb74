"""From a vote's shares to probabilities that hold on items which the model has not seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from mlcore import toolkit

_SMOOTHING = 1e-3
_SMALLEST_BAND = 15


def log_shares(shares: np.ndarray) -> np.ndarray:
    """Finite, as no vote is ever quite sure. NaN, for a class that cannot be named, stays."""
    return np.log(shares + _SMOOTHING / shares.shape[1])


@toolkit.storable("ClassCalibration")
@dataclass(frozen=True, eq=False)
class ClassCalibration:
    """A class's probability is in proportion to exp(slope · log share + its bias) (Alexandari et al., ICML 2020)."""

    slope: float
    biases: np.ndarray

    @classmethod
    def none(cls) -> Self:
        return cls(1.0, np.zeros(0))

    @classmethod
    def fit(cls, shares: np.ndarray, truth: np.ndarray) -> Self:
        """Maximise the likelihood, under a prior that leaves the shares as they are."""
        nameable = ~np.isnan(shares[np.arange(len(truth)), truth])
        logs, is_true = log_shares(shares[nameable]), np.eye(shares.shape[1], dtype=bool)[truth[nameable]]
        unchanged = np.append(1.0, np.zeros(shares.shape[1]))

        def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
            logits = np.nan_to_num(values[0] * logs + values[1:], nan=-np.inf)
            log_probabilities = scipy.special.log_softmax(logits, axis=1)
            errors, change = np.exp(log_probabilities) - is_true, values - unchanged
            gradient = np.append(np.nansum(errors * logs), errors.sum(axis=0))
            return change @ change / 2 - log_probabilities[is_true].sum(), gradient + change

        # A slope below 0 would name the class with the fewest votes.
        bounds = [(0, None), *[(None, None)] * shares.shape[1]]
        found = scipy.optimize.minimize(objective, unchanged, jac=True, method="L-BFGS-B", bounds=bounds).x
        return cls(float(found[0]), found[1:])

    def apply(self, shares: np.ndarray) -> np.ndarray:
        """A class that was added since has no bias."""
        logits = self.slope * log_shares(shares) + np.pad(self.biases, (0, shares.shape[1] - len(self.biases)))
        odds = np.exp(logits - np.nanmax(logits, axis=1, keepdims=True))
        return odds / np.nansum(odds, axis=1, keepdims=True)


@toolkit.storable("ChanceCurve")
@dataclass(frozen=True, eq=False)
class ChanceCurve:
    """From a suggested label's score to the probability that it is right: straight lines between rising points."""

    scores: list[float]
    chances: list[float]

    @classmethod
    def identity(cls) -> Self:
        return cls([0.0, 1.0], [0.0, 1.0])

    @property
    def is_identity(self) -> bool:
        return self.scores == self.chances == [0.0, 1.0]

    @classmethod
    def fit(cls, scores: np.ndarray, hits: np.ndarray) -> Self:
        """Isotonic regression on bands of equally many scores, with a point at the centre of each level."""
        order = np.argsort(scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]
        if not len(order):
            return cls([0.0], [0.5])
        band_size = max(_SMALLEST_BAND, int(np.sqrt(len(order))))
        # Equal scores share a band.
        edges = np.unique(scores[order][band_size : len(order) - band_size + 1 : band_size])
        _, bands = np.unique(np.searchsorted(edges, scores[order], side="right"), return_inverse=True)
        sizes, n_hits, totals = (np.bincount(bands, weights) for weights in (None, hits[order], scores[order]))
        starts = scipy.optimize.isotonic_regression(n_hits / sizes, weights=sizes).blocks[:-1]
        sizes, n_hits, totals = (np.add.reduceat(part, starts) for part in (sizes, n_hits, totals))
        chances = np.maximum.accumulate((n_hits + 0.5) / (sizes + 1))  # never quite sure
        return cls((totals / sizes).tolist(), chances.tolist())

    def __call__(self, scores: ArrayLike | list[float | None]) -> np.ndarray:
        scores = np.asarray(scores, dtype=float)
        return np.where(np.isnan(scores), np.nan, np.interp(scores, self.scores, self.chances))


# For scores that no held-out item has checked. It stays under one half, so that none of them counts as likely.
UNMEASURED = ChanceCurve([0.0, 0.5, 1.0], [0.0, 0.35, 0.49])


def reliability(chances: np.ndarray, truth: np.ndarray, weights: np.ndarray, n_bins: int) -> list[list[float]]:
    """Return the mean stated chance and the true share, for each band of chances that has any."""
    bins = _bands(chances, n_bins)
    return [
        [float(np.average(values[bins == band], weights=weights[bins == band])) for values in (chances, truth)]
        for band in np.unique(bins)
    ]


def band_sizes(chances: np.ndarray, n_bins: int) -> list[int]:
    """Return how many chances lie behind each of `reliability`'s points."""
    return np.unique(_bands(chances, n_bins), return_counts=True)[1].tolist()


def _bands(chances: np.ndarray, n_bins: int) -> np.ndarray:
    return np.minimum(chances * n_bins, n_bins - 1).astype(int)
