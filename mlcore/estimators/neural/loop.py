"""The loop that trains every torch module."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np
import torch

Batch = TypeVar("Batch")


def train(
    module: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    rounds: Iterable[Iterable[Batch]],
    loss_of: Callable[[Batch], torch.Tensor],
    largest_gradient: float | None = None,
) -> Iterator[float]:
    """Take a step for each batch, and yield each round's mean loss. Between rounds the caller may validate, or stop."""
    for batches in rounds:
        module.train()
        losses = []
        for batch in batches:
            optimizer.zero_grad()
            loss = loss_of(batch)
            loss.backward()
            if largest_gradient:
                torch.nn.utils.clip_grad_norm_(module.parameters(), largest_gradient)
            optimizer.step()
            losses.append(loss.item())
        yield float(np.mean(losses))
