"""Adam (Kingma and Ba, ICLR 2015)."""

import math
from collections.abc import Sequence

import numpy as np

_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.999
_EPSILON = 1e-8


class Adam:
    """Changes `weights` in place."""

    def __init__(self, weights: Sequence[np.ndarray]) -> None:
        self._weights = weights
        self._means = [np.zeros_like(one) for one in weights]
        self._squares = [np.zeros_like(one) for one in weights]
        self._n_steps = 0

    def step(self, gradients: Sequence[np.ndarray], learning_rate: float) -> None:
        self._n_steps += 1
        mean_bias = 1 - _MEAN_DECAY**self._n_steps
        root_bias = math.sqrt(1 - _SQUARE_DECAY**self._n_steps)
        for weights, mean, square, gradient in zip(self._weights, self._means, self._squares, gradients, strict=True):
            mean += (1 - _MEAN_DECAY) * (gradient - mean)
            square += (1 - _SQUARE_DECAY) * (gradient * gradient - square)
            weights -= (learning_rate * root_bias / mean_bias) * mean / (np.sqrt(square) + _EPSILON * root_bias)
