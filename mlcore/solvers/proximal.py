"""Proximal and projected gradient steps on A: accelerated on all the constraints, or stochastic."""

from collections.abc import Sequence

import numpy as np

from mlcore.solvers.domains import Penalty
from mlcore.solvers.lbfgs import Objective
from mlcore.solvers.progress import Progress

_PATIENCE = 10


class ProximalGradient:
    """FISTA with backtracking and restarts. Holds the iterate `x`."""

    def __init__(self, start: np.ndarray, penalty: Penalty) -> None:
        self.x = penalty.prox(start, 1e-12)
        self._penalty = penalty
        self._step = 0.0

    def run(self, smooth: Objective, progress: Progress) -> bool:
        """Return whether the objective settled. `smooth` includes the regularizer if that has no prox."""
        value, gradient = smooth(self.x)
        self._step = self._step or _first_step(self.x, gradient)
        values = [value + self._rough_value(self.x)]
        probe = self.x
        momentum = 1.0
        while progress.running:
            self._step *= 1.2
            for _ in range(60):
                candidate = self._penalty.prox(probe - self._step * gradient, self._step)
                move = candidate - probe
                reached, _ = smooth(candidate)
                quadratic_bound = value + np.vdot(gradient, move) + np.vdot(move, move) / (2 * self._step)
                if reached <= quadratic_bound + 1e-13 * abs(value):
                    break
                self._step /= 2
            total = reached + self._rough_value(candidate)
            if total <= values[-1]:
                earlier = momentum
                momentum = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
                probe = candidate + (earlier - 1) / momentum * (candidate - self.x)
                self.x = candidate
            else:  # restart
                probe = self.x
                momentum = 1.0
                total = values[-1]
            value, gradient = smooth(probe)
            if not np.isfinite(value):  # momentum left the regularizer's own domain
                probe = self.x
                momentum = 1.0
                value, gradient = smooth(probe)
            values.append(total)
            progress.record(total)
            if _settled(values, progress.tol):
                return True
        return False

    def _rough_value(self, A: np.ndarray) -> float:
        return self._penalty.value(A) if self._penalty.has_prox else 0.0


class StochasticGradient(ProximalGradient):
    """Proximal steps on minibatches, with their variance reduced (Prox-SVRG), and momentum between passes."""

    def run_batches(self, batches: Sequence[Objective], progress: Progress, random: np.random.RandomState) -> bool:
        """An iteration is a pass over the batches, whose sum is the smooth part."""

        def survey(A: np.ndarray) -> tuple[float, list[np.ndarray]]:
            parts, gradients = zip(*(batch(A) for batch in batches), strict=True)
            return sum(parts), list(gradients)

        value, gradients = survey(self.x)
        self._step = self._step or _first_step(self.x, np.sum(gradients, axis=0)) / len(batches)
        values = [value + self._rough_value(self.x)]
        probe = self.x
        streak = failures = 0
        while progress.running:
            whole = np.sum(gradients, axis=0)
            candidate = probe
            for chosen in random.permutation(len(batches)):
                estimate = whole + len(batches) * (batches[chosen](candidate)[1] - gradients[chosen])
                candidate = self._penalty.prox(candidate - self._step * estimate, self._step)
                if np.abs(candidate).max() > 1e12 * (1 + np.abs(probe).max()):
                    break
            total = survey(candidate)[0] + self._rough_value(candidate)
            if total < values[-1]:
                probe = candidate + streak / (streak + 3) * (candidate - self.x)
                self.x = candidate
                self._step *= 1.05
                streak += 1
                failures = 0
                values.append(total)
            else:  # undo the pass, and go on without momentum and with shorter steps
                probe = self.x
                self._step *= 0.7 if streak else 0.3
                streak = 0
                failures += 1
            progress.record(values[-1])
            if failures > 20 or _settled(values, progress.tol):
                return True
            gradients = survey(probe)[1]
        return False


def _first_step(start: np.ndarray, gradient: np.ndarray) -> float:
    return float(0.1 * (np.linalg.norm(start) or 1) / (np.linalg.norm(gradient) or 1))


def _settled(values: Sequence[float], tol: float) -> bool:
    size = max(abs(values[-1]), 1e-6 * abs(values[0]))
    return len(values) > _PATIENCE and values[-1 - _PATIENCE] - values[-1] <= tol * size
