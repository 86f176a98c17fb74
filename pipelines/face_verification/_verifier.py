"""Faces under one similarity, which is calibrated into the odds of a match."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.linear_model import LogisticRegression

from mlcore._parallel import row_blocks
from mlcore._storable import storable
from mlcore.distances.euclidean import unit_rows
from pipelines.study.reduction import Reduction
from pipelines.study.space import Space

STRANGERS_TURNED_AWAY = 0.9


@storable("Verifier")
@dataclass
class Verifier:
    reduction: Reduction
    space: Space
    points: np.ndarray  # the known faces
    codes: np.ndarray
    trained: np.ndarray  # the people whom the fit saw
    bar: float = 0.0  # the similarity to one of those that few strangers reach
    spread: float = 1.0
    slope: float = 1.0
    intercept: float = 0.0

    def reduce(self, vectors: np.ndarray) -> np.ndarray:
        reduced = self.reduction.apply(vectors).astype(np.float64)
        return unit_rows(reduced) if self.space.cosine else reduced

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        return self.space.embed(self.reduce(vectors))

    def paired_odds(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The log odds that embedded faces match, row by row, where matches and others are equally common."""
        scores = np.einsum("ij,ij->i", left, right) if self.space.cosine else -np.linalg.norm(left - right, axis=1)
        return self.slope * scores + self.intercept

    def odds(self, queries: np.ndarray, gallery: np.ndarray) -> np.ndarray:
        return self.slope * self.space.scores(queries, gallery) + self.intercept

    def calibrated(self, scores: np.ndarray, same: np.ndarray) -> Self:
        if len(set(same)) < 2:
            return self
        mean, spread = scores.mean(), scores.std() or 1
        model = LogisticRegression(C=10, class_weight="balanced").fit((scores[:, None] - mean) / spread, same)
        slope = float(model.coef_[0, 0] / spread)
        return replace(self, slope=slope, intercept=float(model.intercept_[0] - slope * mean))

    def best_scores(self, queries: np.ndarray) -> np.ndarray:
        blocks = row_blocks(len(queries), 2**21 // len(self.points))
        return np.concatenate([self.space.scores(queries[rows], self.points).max(axis=1) for rows in blocks])

    def barred(self, strangers_best: np.ndarray) -> Self:
        bar, spread = np.quantile(strangers_best, STRANGERS_TURNED_AWAY), strangers_best.std() / 2
        return replace(self, bar=float(bar), spread=float(spread) or 1.0)

    def identities(self, queries: np.ndarray, n_people: int) -> np.ndarray:
        """Each person's share of the belief and, last, a stranger's.

        The fit spreads its own people apart, so the odds of pairs, which are calibrated on strangers, do not hold
        for them: they must pass the bar. People enrolled later go by those odds, against a stranger who
        beforehand is as likely as all known people together.
        """
        scores, people = self.space.scores(queries, self.points), np.unique(self.codes)
        evidence = np.full((len(queries), n_people + 1), -np.inf)
        for code, was_trained in zip(people, np.isin(people, self.trained), strict=True):
            own = scores[:, self.codes == code]
            if was_trained:
                evidence[:, code] = (own.max(axis=1) - self.bar) / self.spread
            else:
                evidence[:, code] = logsumexp(self.slope * own + self.intercept, axis=1) - np.log(
                    own.shape[1] * len(people)
                )
        evidence[:, -1] = 0
        return softmax(evidence, axis=1)
