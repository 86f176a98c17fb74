"""ModernNCA's network, with its gradient."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mlcore._storable import storable

_FIRST_FREQUENCIES = 0.1  # their deviation, in turns for each deviation of a column


@storable("PeriodicNetwork")
@dataclass(frozen=True, eq=False)
class PeriodicNetwork:
    """Maps the columns and their waves linearly to e, and returns e + relu(e·hidden + bias)·output.

    A column's waves are the sine and the cosine of it at each of its frequencies. The hidden layer may have no units.
    """

    columns: np.ndarray  # those that have waves
    frequencies: np.ndarray  # (n_frequencies, len(columns))
    linear: np.ndarray  # (n_features + 2 * frequencies.size, width)
    hidden: np.ndarray  # (width, n_hidden)
    bias: np.ndarray  # (n_hidden,)
    output: np.ndarray  # (n_hidden, width)

    @classmethod
    def untrained(
        cls,
        n_features: int,
        columns: np.ndarray,
        n_frequencies: int,
        width: int,
        n_hidden: int,
        random: np.random.Generator,
    ) -> Self:
        """A random projection, which keeps the unlearned distances roughly. The hidden layer adds nothing yet."""
        frequencies = random.normal(0, _FIRST_FREQUENCIES, (n_frequencies, len(columns)))
        linear = random.normal(0, 2 / math.sqrt(n_features * width), (n_features + 2 * frequencies.size, width))
        linear[n_features:] /= math.sqrt(max(n_frequencies, 1))
        hidden = random.normal(0, 1 / math.sqrt(width), (width, n_hidden))
        weights = (frequencies, linear, hidden, np.zeros(n_hidden), np.zeros((n_hidden, width)))
        return cls(columns, *(one.astype(np.float32) for one in weights))

    @property
    def weights(self) -> list[np.ndarray]:
        return [self.frequencies, self.linear, self.hidden, self.bias, self.output]

    def copy(self) -> Self:
        return type(self)(self.columns, *(one.copy() for one in self.weights))

    def times(self, factor: float) -> Self:
        """The network whose outputs are this multiple of its own."""
        return replace(self, linear=self.linear * factor, bias=self.bias * factor)

    def apply(self, inputs: np.ndarray) -> np.ndarray:
        return self.forward(inputs)[0]

    def forward(
        self, inputs: np.ndarray, kept_units: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, Callable[[np.ndarray], list[np.ndarray]]]:
        """Return the outputs, and a function from a gradient in them to that in `weights`.

        `kept_units` multiplies the hidden layer, for dropout.
        """
        turns = 2 * math.pi * inputs[:, self.columns]
        angles = (turns[:, None, :] * self.frequencies).reshape(len(inputs), -1)
        features = np.empty((len(inputs), len(self.linear)), inputs.dtype)
        plain, sines, cosines = np.hsplit(features, [inputs.shape[1], inputs.shape[1] + angles.shape[1]])
        plain[:] = inputs
        np.sin(angles, out=sines)
        np.cos(angles, out=cosines)
        encoded = features @ self.linear
        activations = np.maximum(encoded @ self.hidden + self.bias, 0) * kept_units

        def backward(in_outputs: np.ndarray) -> list[np.ndarray]:
            in_hidden = (in_outputs @ self.output.T) * (activations > 0) * kept_units
            in_encoded = in_outputs + in_hidden @ self.hidden.T
            in_sines, in_cosines = np.hsplit(in_encoded @ self.linear[inputs.shape[1] :].T, 2)
            in_angles = (in_sines * cosines - in_cosines * sines).reshape(len(inputs), *self.frequencies.shape)
            return [
                np.einsum("ifc,ic->fc", in_angles, turns),
                features.T @ in_encoded,
                encoded.T @ in_hidden,
                in_hidden.sum(axis=0),
                activations.T @ in_outputs,
            ]

        return encoded + activations @ self.output, backward
