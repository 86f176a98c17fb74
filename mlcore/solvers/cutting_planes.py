"""1-slack cutting planes for r(A) + loss(A), where the loss is convex and need not be smooth.

Each round asks the loss for the plane that touches it at the current A, and minimises r plus the highest of
the planes so far. A proximal term holds that minimum near the best A yet (a bundle method), which spares
most of the plain method's rounds.
"""

from dataclasses import dataclass, field

import numpy as np

from mlcore._compiling import compiled
from mlcore.solvers.domains import Penalty
from mlcore.solvers.lbfgs import Objective
from mlcore.solvers.progress import Progress

_MOST_PLANE_ENTRIES = 2**24
_MOST_PLANES = 150


@dataclass
class Cuts:
    """The solution and, by round, the fall that the planes still promise and how many of them bind."""

    A: np.ndarray
    gaps: list[float] = field(default_factory=list)
    working_set_sizes: list[int] = field(default_factory=list)


def cut_planes(loss: Objective, penalty: Penalty, start: np.ndarray, progress: Progress) -> Cuts:
    best = Cuts(penalty.prox(start, 1e-12))
    value, slope = loss(best.A)
    lowest = value + penalty.value(best.A)
    bundle = _Bundle(best.A.size, progress.tol)
    bundle.add(slope, value - np.vdot(slope, best.A))
    size = np.linalg.norm(best.A) or 1.0
    reach = widest = float(0.3 * size / max(np.linalg.norm(slope), 1e-3 * lowest / size, 1e-300))
    while progress.running:
        A, promised = bundle.minimise(penalty, best.A, reach, lowest)
        # A short reach promises little however far the optimum is, so judge the gap at the longest.
        if lowest - promised <= progress.tol * abs(lowest) and reach < 10 * widest:
            reach = 10 * widest
            A, promised = bundle.minimise(penalty, best.A, reach, lowest)
        gap = max(lowest - promised, 0.0)
        best.gaps.append(gap)
        best.working_set_sizes.append(int(np.count_nonzero(bundle.shares)))
        progress.converged = gap <= progress.tol * abs(lowest)
        if not progress.converged:
            value, slope = loss(A)
            bundle.add(slope, value - np.vdot(slope, A))
            fall = lowest - value - penalty.value(A)
            if fall > 0.05 * gap:
                best.A = A
                lowest -= fall
                if fall > 0.5 * gap:
                    reach *= 2
                    widest = max(widest, reach)
            elif fall < -gap:
                reach /= 1.5
        progress.record(lowest)
    return best


class _Bundle:
    """Planes offset + ⟨slope, A⟩, and their shares in the last minimum."""

    def __init__(self, size: int, tol: float) -> None:
        self._slopes = np.empty((0, size))
        self._offsets = np.empty(0)
        self._gram = np.empty((0, 0))
        self.shares = np.empty(0)
        self._most = int(np.clip(_MOST_PLANE_ENTRIES // size, 10, _MOST_PLANES))
        # Each step decomposes a matrix, and the next plane corrects a rough minimum anyway.
        self._most_steps = int(np.clip(min(2**22 // size, 0.2 / max(tol, 1e-9)), 8, 200))

    def add(self, slope: np.ndarray, offset: float) -> None:
        if len(self.shares) >= self._most:
            # The mixture at the last minimum stands in for the planes that go.
            kept = np.sort(np.lexsort((-np.arange(len(self.shares)), -self.shares))[: self._most * 2 // 3])
            mixing = np.vstack([self.shares, np.eye(len(self.shares))[kept]])
            self._slopes = mixing @ self._slopes
            self._offsets = mixing @ self._offsets
            self._gram = mixing @ self._gram @ mixing.T
            self.shares = np.eye(len(mixing))[0]
        self._slopes = np.vstack([self._slopes, slope.ravel()])
        self._offsets = np.append(self._offsets, offset)
        self.shares = np.append(self.shares, 0.0 if len(self.shares) else 1.0)
        self._gram = np.pad(self._gram, (0, 1))
        self._gram[-1] = self._gram[:, -1] = self._slopes @ slope.ravel()

    def minimise(self, penalty: Penalty, centre: np.ndarray, reach: float, lowest: float) -> tuple[np.ndarray, float]:
        """Return the A that minimises r + planes + ‖A − centre‖²/(2·reach), and a lower bound on that minimum.

        The dual is smooth in the shares, with curvature at most reach·Gram. It is climbed by accelerated
        steps, each a small quadratic programme on the simplex.
        """

        def respond(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
            A = penalty.prox(centre - reach * (shares @ self._slopes).reshape(centre.shape), reach)
            heights = self._offsets + self._slopes @ A.ravel()
            return A, heights, penalty.value(A) + np.sum((A - centre) ** 2) / (2 * reach)

        probe = self.shares
        curvature = reach * self._gram
        for step in range(self._most_steps):
            A, heights, rest = respond(probe)
            slack = heights.max() - heights @ self.shares
            if step and slack <= 0.1 * (lowest - rest - heights.max()):
                break
            earlier = self.shares
            self.shares = _best_on_simplex(curvature, heights + curvature @ probe, earlier.copy(), 0.01 * slack)
            probe = self.shares + step / (step + 3) * (self.shares - earlier)
        A, heights, rest = respond(self.shares)
        return A, float(rest + heights @ self.shares)


@compiled()
def _best_on_simplex(curvature: np.ndarray, linear: np.ndarray, shares: np.ndarray, tol: float) -> np.ndarray:
    """Maximise linear·s − ½ sᵀ·curvature·s by moving weight between two planes at a time."""
    slopes = linear.copy()
    for i in range(len(shares)):
        for j in range(len(shares)):
            slopes[j] -= shares[i] * curvature[i, j]
    for _ in range(100 * len(shares)):
        up = slopes.argmax()
        down = 0
        gain = amount = excess = 0.0
        for j in range(len(shares)):
            if shares[j] > 0 and slopes[j] < slopes[up]:
                rise = slopes[up] - slopes[j]
                bend = curvature[up, up] + curvature[j, j] - 2 * curvature[up, j]
                moved = min(rise / bend, shares[j]) if bend > 0 else shares[j]
                excess += shares[j] * rise
                gained = moved * (rise - moved * bend / 2)
                if gained > gain:
                    down, gain, amount = j, gained, moved
        if excess <= tol or gain == 0:
            break
        shares[up] += amount
        shares[down] -= amount
        for j in range(len(shares)):
            slopes[j] -= amount * (curvature[up, j] - curvature[down, j])
    return shares
