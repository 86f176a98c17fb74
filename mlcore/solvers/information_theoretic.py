"""ITML's problem: the A nearest the identity in LogDet divergence that meets the constraints, with slack."""

from dataclasses import dataclass

import numpy as np

from mlcore.objectives import Hinge, LogDet, Loss
from mlcore.objectives.comparisons import ComparisonLoss, Comparisons
from mlcore.solvers.bregman import project_cyclically
from mlcore.solvers.domains import Penalty
from mlcore.solvers.general import solve
from mlcore.solvers.progress import Progress


@dataclass(frozen=True, eq=False)
class BoundSlack(Loss):
    """The LogDet divergence r − log r − 1 of the ratio by which a pair's bound must give way."""

    bounds: np.ndarray  # negative for dissimilar pairs

    def value(self, violations: np.ndarray) -> np.ndarray:
        ratios = self._ratios(violations)
        return ratios - np.log(ratios) - 1

    def derivative(self, violations: np.ndarray) -> np.ndarray:
        return (1 - 1 / self._ratios(violations)) / self.bounds

    def _ratios(self, violations: np.ndarray) -> np.ndarray:
        return np.maximum(1 + np.maximum(violations, 0) / self.bounds, 1e-12)


def solve_itml(
    comparisons: Comparisons, solver: str, progress: Progress, random: np.random.RandomState, *, triplets: bool
) -> np.ndarray:
    """Return A. The weights price the slack: by `BoundSlack` for pairs, and by the hinge for triplets."""
    loss = Hinge() if triplets else BoundSlack(comparisons.bounds)
    data = ComparisonLoss(comparisons, loss)
    penalty = Penalty(LogDet(), "psd")
    hard = np.isinf(comparisons.weights).any()
    if solver == "lbfgs":
        return solve(solver, data, penalty, np.eye(comparisons.points.shape[1]), progress, random)

    def objective(A: np.ndarray) -> float:
        if hard:
            return penalty.value(A)
        violations = comparisons.violations(comparisons.points @ A, comparisons.points.astype(np.float64))
        return penalty.value(A) + float(comparisons.weights @ loss.value(violations))

    return project_cyclically(comparisons, objective, progress, random, soft_bounds=not triplets)
