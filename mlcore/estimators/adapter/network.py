"""The adapter's residual network, with its gradient."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from mlcore.distances.euclidean import squared_norms, unit_rows

Backward = Callable[[np.ndarray], list[np.ndarray]]


@dataclass(eq=False)
class Network:
    """z ↦ z·linear + relu(z·hidden + bias)·output, scaled to unit length. The hidden layer may have no units."""

    linear: np.ndarray  # (n_features, n_components)
    hidden: np.ndarray  # (n_features, n_hidden)
    bias: np.ndarray  # (n_hidden,)
    output: np.ndarray  # (n_hidden, n_components)

    @classmethod
    def starting_as(cls, linear: np.ndarray, n_hidden: int, random: np.random.Generator) -> Self:
        """The output weights are zero, so that the hidden layer adds nothing yet."""
        n_features, n_components = linear.shape
        reach = 1 / math.sqrt(n_features)
        hidden = random.uniform(-reach, reach, (n_features, n_hidden)).astype(np.float32)
        zeros = np.zeros(n_hidden, np.float32), np.zeros((n_hidden, n_components), np.float32)
        return cls(linear.astype(np.float32), hidden, *zeros)

    @property
    def weights(self) -> list[np.ndarray]:
        return [self.linear, self.hidden, self.bias, self.output]

    def apply(self, inputs: np.ndarray) -> np.ndarray:
        return unit_rows(inputs @ self.linear + np.maximum(inputs @ self.hidden + self.bias, 0) @ self.output)

    def forward(self, inputs: np.ndarray, dropout: float, random: np.random.Generator) -> tuple[np.ndarray, Backward]:
        """Return the outputs in training, and a function from a gradient in them to that in `weights`."""
        thinned = inputs
        if dropout and self.bias.size:
            thinned = inputs * (random.random(inputs.shape, np.float32) >= dropout) / (1 - dropout)
        activations = np.maximum(thinned @ self.hidden + self.bias, 0)
        unscaled = inputs @ self.linear + activations @ self.output
        lengths = np.sqrt(squared_norms(unscaled))[:, None]
        lengths[lengths == 0] = 1
        outputs = unscaled / lengths

        def backward(in_outputs: np.ndarray) -> list[np.ndarray]:
            along = np.einsum("ij,ij->i", in_outputs, outputs)[:, None]
            in_unscaled = (in_outputs - along * outputs) / lengths
            in_hidden = (in_unscaled @ self.output.T) * (activations > 0)
            return [inputs.T @ in_unscaled, thinned.T @ in_hidden, in_hidden.sum(axis=0), activations.T @ in_unscaled]

        return outputs, backward
