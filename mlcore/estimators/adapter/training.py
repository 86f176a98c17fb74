"""Steps of Adam on the contrastive loss, and the score of held-out queries."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from mlcore.estimators.adapter.batches import Batch
from mlcore.estimators.adapter.network import Network
from mlcore.estimators.adapter.starts import Inputs
from mlcore.objectives.contrastive import contrastive_loss
from mlcore.solvers.adam import Adam


@dataclass(frozen=True)
class Objective:
    adapts_candidates: bool
    temperature: float
    alpha: float  # the weight of ‖linear − origin‖² + ‖output‖²
    dropout: float
    origin: np.ndarray

    def of_batch(
        self, network: Network, inputs: Inputs, batch: Batch, random: np.random.Generator
    ) -> tuple[float, list[np.ndarray]]:
        """Return the objective and its gradient in the network's weights."""
        is_itself = batch.is_itself
        targets = np.where(is_itself, 0, batch.grades)
        targets /= np.maximum(targets.sum(axis=1, keepdims=True), 1e-30)
        queries, backward = network.forward(inputs(batch.queries), self.dropout, random)
        if not self.adapts_candidates:
            candidates = inputs(batch.candidates)
            loss, slopes = contrastive_loss(queries @ candidates.T, targets, is_itself, self.temperature)
            gradients = backward(slopes @ candidates)
        elif batch.is_mutual:
            loss, slopes = contrastive_loss(queries @ queries.T, targets, is_itself, self.temperature)
            gradients = backward((slopes + slopes.T) @ queries)
        else:
            candidates, backward_too = network.forward(inputs(batch.candidates), self.dropout, random)
            loss, slopes = contrastive_loss(queries @ candidates.T, targets, is_itself, self.temperature)
            both = zip(backward(slopes @ candidates), backward_too(slopes.T @ queries), strict=True)
            gradients = [first + second for first, second in both]
        if self.alpha:
            change = network.linear - self.origin
            loss += self.alpha * float(np.vdot(change, change) + np.vdot(network.output, network.output))
            gradients[0] += 2 * self.alpha * change
            gradients[-1] += 2 * self.alpha * network.output
        return loss, gradients


class Training:
    """A network that learns on one start's inputs, and the best state that validation has seen of it."""

    def __init__(self, network: Network, objective: Objective, inputs: Inputs, validation: Batch, tol: float) -> None:
        self.network, self._optimiser = network, Adam(network.weights)
        self._objective, self._inputs, self._validation, self._tol = objective, inputs, validation, tol
        self.values: list[float] = []  # the mean objective of each iteration
        self.scores: list[float] = []  # the held-out score before the first, and after each
        self.best_iter = 0
        self._validate()

    @property
    def best_score(self) -> float:
        return self.scores[self.best_iter]

    def iterate(self, batches: Iterator[Batch], learning_rates: Iterable[float], random: np.random.Generator) -> None:
        self.values.append(float(np.mean(self._take_steps(batches, learning_rates, random))))
        self._validate()

    def finish(self, batches: Iterator[Batch], learning_rates: Iterable[float], random: np.random.Generator) -> None:
        """Go back to the best state, and take these last steps from there."""
        self.network, self._optimiser = self._best
        self._take_steps(batches, learning_rates, random)

    def _take_steps(
        self, batches: Iterator[Batch], learning_rates: Iterable[float], random: np.random.Generator
    ) -> list[float]:
        values = []
        for learning_rate in learning_rates:
            value, gradients = self._objective.of_batch(self.network, self._inputs, next(batches), random)
            self._optimiser.step(gradients, float(learning_rate))
            values.append(value)
        return values

    def _validate(self) -> None:
        batch = self._validation
        queries, candidates = self.network.apply(self._inputs(batch.queries)), self._inputs(batch.candidates)
        if self._objective.adapts_candidates:
            candidates = self.network.apply(candidates)
        by_query = query_scores(batch, queries, candidates)
        self.scores.append(float(by_query.mean()))
        if len(self.scores) == 1 or self.scores[-1] > self.best_score + self._tol:
            self.best_iter, self.best_by_query = len(self.values), by_query
            self._best = copy.deepcopy((self.network, self._optimiser))  # together, as they share the weights


def query_scores(batch: Batch, queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """How well each query that has a positive ranks, from 0 to 1, given unit vectors. Ties count against it.

    Where rows rank each other this is the average precision. With a positive or two in a corpus, that hangs on the
    first few places and is mostly noise, so there each positive loses by the log of the negatives before it.
    """
    cosines, is_itself = queries @ candidates.T, batch.is_itself
    cosines[is_itself] = -np.inf
    scores = []
    for own, is_positive in zip(cosines, (batch.grades > 0) & ~is_itself, strict=True):
        if not is_positive.any():
            continue
        positives = np.sort(own[is_positive])
        ranks = len(own) - np.searchsorted(np.sort(own), positives)
        ranks_among_positives = np.arange(len(positives), 0, -1)
        if batch.is_mutual:
            scores.append(np.mean(ranks_among_positives / ranks))
        else:
            scores.append(1 - np.log1p(ranks - ranks_among_positives).mean() / np.log1p(len(own)))
    return np.array(scores)


def is_clearly_better(scores: np.ndarray, reference: np.ndarray) -> bool:
    """By a standard error, over the same queries."""
    gains = scores - reference
    return len(gains) > 1 and bool(gains.mean() > gains.std() / np.sqrt(len(gains)))
