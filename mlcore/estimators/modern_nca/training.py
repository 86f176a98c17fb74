"""The training of one of ModernNCA's networks, against rows that it holds out."""

import math
from typing import NamedTuple

import numpy as np

from mlcore._parallel import row_blocks
from mlcore.estimators.modern_nca.network import PeriodicNetwork
from mlcore.objectives.soft_vote import answer_losses, distances_between, vote_loss, vote_shares
from mlcore.solvers.adam import Adam

_BATCH = 768  # a third of them are queries, and the rest their candidates
_FEWEST_STEPS, _MOST_STEPS = 10, 100  # in an epoch
_WEIGHT_DECAY = 0.01
_DROPOUT = 0.1
_INPUTS_AT_FULL_RATE = 100
_MOST_HELD_OUT = 2000
_CANDIDATES_TO_VALIDATE, _CANDIDATES_TO_SHARPEN = 1500, 30_000
# More candidates than a batch has bear a sharper vote.
_SHARPNESS_TO_VALIDATE = (1.0, 1.6, 2.5)
_SHARPNESS = (1.0, 1.3, 1.6, 2.0, 2.5)
_SMOOTHING = 1e-3  # or one surely wrong answer would decide when to stop


class Table(NamedTuple):
    """float32 throughout."""

    inputs: np.ndarray
    targets: np.ndarray  # indicators of the classes, or standardised numbers
    weights: np.ndarray
    classify: bool


class Training:
    """Steps by AdamW. What is judged and kept is a running mean of the weights, which is steadier."""

    def __init__(
        self,
        network: PeriodicNetwork,
        table: Table,
        held_out: np.ndarray,
        learning_rate: float,
        random: np.random.Generator,
    ) -> None:
        self._network, self._mean, self._best = network, network.copy(), network.copy()
        self._table, self._random = table, random
        self._held_out = random.permutation(held_out)[:_MOST_HELD_OUT]
        self._trained = random.permutation(np.setdiff1d(np.arange(len(table.inputs)), self._held_out))
        self._adam = Adam(network.weights)
        # Adam moves each weight alike, so the outputs of a wider layer would move faster.
        self._learning_rate = learning_rate * min(1, math.sqrt(_INPUTS_AT_FULL_RATE / len(network.linear)))
        self._n_steps = int(np.clip(3 * len(self._trained) // _BATCH, _FEWEST_STEPS, _MOST_STEPS))
        self.best_loss = math.inf
        self.epochs_without_gain = 0

    def run_epoch(self, tol: float) -> None:
        for _ in range(self._n_steps):
            self._step()
        loss = min(self._held_out_losses(self._mean, _CANDIDATES_TO_VALIDATE, _SHARPNESS_TO_VALIDATE))
        self.epochs_without_gain = 0 if loss < (1 - tol) * self.best_loss else self.epochs_without_gain + 1
        if loss < self.best_loss:
            self.best_loss, self._best = loss, self._mean.copy()

    def result(self) -> PeriodicNetwork:
        """The best epoch's network, scaled so that exp(−distance) is the vote that suits the held-out rows best."""
        losses = self._held_out_losses(self._best, _CANDIDATES_TO_SHARPEN, _SHARPNESS)
        return self._best.times(_SHARPNESS[int(np.argmin(losses))])

    def _step(self) -> None:
        table = self._table
        rows = self._random.choice(self._trained, min(_BATCH, len(self._trained)), replace=False)
        draws = self._random.random((len(rows), len(self._network.bias)), np.float32)
        points, backward = self._network.forward(table.inputs[rows], (draws >= _DROPOUT) / np.float32(1 - _DROPOUT))
        n_queries = math.ceil(len(rows) / 3)
        _, in_points = vote_loss(points, table.targets[rows], table.weights[rows], n_queries, classify=table.classify)
        self._adam.step(backward(in_points), self._learning_rate)
        for weights, mean in zip(self._network.weights, self._mean.weights, strict=True):
            weights *= 1 - self._learning_rate * _WEIGHT_DECAY
            mean += (weights - mean) / self._n_steps

    def _held_out_losses(self, network: PeriodicNetwork, n_candidates: int, sharpness: tuple[float, ...]) -> np.ndarray:
        """The mean loss with the distances multiplied by each `sharpness`."""
        table, candidates = self._table, self._trained[:n_candidates]
        gallery = np.vstack(
            [network.apply(table.inputs[candidates[part]]) for part in row_blocks(len(candidates), 512)]
        )
        targets, weights = table.targets[candidates], table.weights[candidates]
        totals = np.zeros(len(sharpness))
        for part in row_blocks(len(self._held_out), max(2**18 // len(candidates), 32)):
            rows = self._held_out[part]
            distances = distances_between(network.apply(table.inputs[rows]), gallery)
            for index, factor in enumerate(sharpness):
                answers = vote_shares(factor * distances, weights) @ targets
                if table.classify:
                    answers = (answers + _SMOOTHING) / (1 + 2 * _SMOOTHING)
                losses, _ = answer_losses(answers, table.targets[rows], classify=table.classify)
                totals[index] += table.weights[rows] @ losses
        return totals / table.weights[self._held_out].sum()
