"""Early stopping, for the methods that could fit anything."""

from typing import Protocol

import numpy as np

from mlcore._checks import check_number
from mlcore.constraints import Constraints, Pairs
from mlcore.constraints.labels import Classes
from mlcore.constraints.sampling import random_pairs
from mlcore.estimators.selection import Holdout, hold_out
from mlcore.evaluation.agreement import agreement

_MOST_HELD_OUT = 1000


class EarlyStopping:
    """Holds out a share of the rows or constraints, and follows how well an embedding does on them.

    `rows` and `supervision` are what is left to fit on. With too little to hold out, it judges by that too.
    """

    def __init__(self, whole: Constraints, share: float, patience: int, random: np.random.RandomState) -> None:
        self.scores: list[float] = []
        self.best_step = 0
        self._patience = patience
        held = hold_out(whole, min(share, _MOST_HELD_OUT / whole.n_constraints), random)
        if held is None:
            held = Holdout(np.arange(whole.n_samples), whole, whole, None)
        self.rows = held.rows
        self.supervision = held.supervision
        self._judge = held.judge
        self._pairs = None
        if isinstance(whole, Classes):
            queries = self.rows if held.queries is None else held.queries
            pairs = random_pairs(whole.codes, 2 * max(whole.n_samples, 5000), random)
            kept = np.isin(pairs.indices[:, 0], queries)
            assert pairs.similar is not None
            self._pairs = Pairs(pairs.indices[kept], pairs.similar[kept], n_samples=whole.n_samples)

    def improved(self, embedded: np.ndarray, tol: float) -> bool:
        """Score all rows' embedding. With labels, a class should be close as a whole, not only among neighbours."""
        score = self._judge(embedded)
        if self._pairs is not None:
            score = (4 * score + agreement(embedded, self._pairs)) / 5
        self.scores.append(score)
        better = len(self.scores) == 1 or score > self.scores[self.best_step] + tol
        if better:
            self.best_step = len(self.scores) - 1
        return better

    @property
    def exhausted(self) -> bool:
        return len(self.scores) - 1 - self.best_step >= self._patience


class StoppingParameters(Protocol):
    """The parameters of a method that takes steps until it stops early."""

    validation_fraction: float
    patience: int
    learning_rate: float


def check_stopping(method: StoppingParameters) -> None:
    check_number("validation_fraction", method.validation_fraction, 0, 0.5)
    check_number("patience", method.patience, 1, whole=True)
    check_number("learning_rate", method.learning_rate, 0, 1e100, above=True)
