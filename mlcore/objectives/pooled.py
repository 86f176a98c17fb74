"""One objective for each pool of rows, summed."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import numpy as np

from mlcore._parallel import map_blocks

Part = TypeVar("Part")
Result = TypeVar("Result")


class FactorLoss(Protocol):
    def of_factor(self, factor: np.ndarray, /) -> tuple[float, np.ndarray]:
        """Return the value, and the gradient in the factor."""


def for_each(parts: Sequence[Part], work: Callable[[Part], Result]) -> list[Result]:
    """Call `work` on each part, on all cores."""
    return map_blocks(lambda one: work(parts[one.start]), len(parts), 1)


def summed(losses: Sequence[FactorLoss]) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
    """The sum of the losses' `of_factor`."""

    def objective(factor: np.ndarray) -> tuple[float, np.ndarray]:
        values, gradients = zip(*for_each(losses, lambda loss: loss.of_factor(factor)), strict=True)
        return sum(values), sum(gradients[1:], gradients[0])

    return objective
