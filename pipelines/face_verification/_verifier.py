"""Faces under one similarity, which is calibrated into the odds of a match."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.linear_model import LogisticRegression

from mlcore._storable import storable
from mlcore.distances.euclidean import unit_rows
from pipelines.study.reduction import Reduction
from pipelines.study.space import Space


@storable
@dataclass
class Verifier:
    reduction: Reduction
    space: Space
    points: np.ndarray  # the known faces
    codes: np.ndarray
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

    def identities(self, queries: np.ndarray, n_people: int) -> np.ndarray:
        """Each person's probability and, last, a stranger's, who beforehand is as likely as all of them together.

        The more people are known, the closer a match must then be.
        """
        odds, people = self.odds(queries, self.points), np.unique(self.codes)
        evidence = np.full((len(queries), n_people + 1), -np.inf)
        for code in people:
            own = odds[:, self.codes == code]
            evidence[:, code] = logsumexp(own, axis=1) - np.log(own.shape[1] * len(people))
        evidence[:, -1] = 0
        return softmax(evidence, axis=1)
