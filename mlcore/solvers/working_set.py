"""L-BFGS on an objective of which only a working set of terms is known at a time."""

from collections.abc import Callable, Sequence

import numpy as np

from mlcore.objectives.large_margin import Margins
from mlcore.solvers.general import sharpening
from mlcore.solvers.lbfgs import LBFGS, Objective
from mlcore.solvers.progress import Progress

_HALVINGS = 4


def minimise_on_working_set(
    steps: LBFGS, objective: Objective, refresh: Callable[[np.ndarray], object], progress: Progress, *, tol: float
) -> bool:
    """Alternate short runs with `refresh`, until a run fails to lower the refreshed objective.

    A long run exploits the terms that the set lacks, so runs lengthen only while their gains prove real.
    """
    refresh(steps.x)
    value = objective(steps.x)[0]
    length = 6
    while progress.running:
        earlier = steps.x
        before = len(progress.history)
        steps.run(objective, progress, steps=length, tol=tol)
        refresh(steps.x)
        promised = value - steps.value
        reached = objective(steps.x)[0]
        allowance = tol * abs(value) * max(len(progress.history) - before, 1)
        if promised <= allowance and reached <= value + allowance:
            return progress.running
        if reached < value:
            if value - reached > 0.7 * promised:
                length = min(2 * length, 48)
            if value - reached <= allowance and length <= 3:
                return progress.running
            value = reached
        elif length > 1:
            steps.x = earlier
            length //= 2
            refresh(earlier)
        else:
            for _ in range(_HALVINGS):  # even one step can outrun the set
                steps.x = (steps.x + earlier) / 2
                refresh(steps.x)
                reached = objective(steps.x)[0]
                if reached < value:
                    break
            if value - reached <= allowance:
                steps.x = steps.x if reached < value else earlier
                return progress.running
            value = reached
            length = 2
    return False


def minimise_margins(
    steps: LBFGS,
    objective: Objective,
    refresh: Callable[[np.ndarray], object],
    losses: Sequence[Margins],
    progress: Progress,
) -> np.ndarray:
    """`minimise_on_working_set`, with the losses' hinges ever sharper."""
    for width in sharpening(progress):
        for loss in losses:
            loss.smoothing = width
        progress.converged = minimise_on_working_set(steps, objective, refresh, progress, tol=progress.tol)
    return steps.x
