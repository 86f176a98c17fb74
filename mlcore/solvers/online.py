"""Online steps on a matrix, one constraint each, and the running average of the matrices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mlcore._compiling import compiled
from mlcore._parallel import row_blocks
from mlcore._storable import storable
from mlcore.solvers.rank_one import add_outer, apply_to_pair, dot

_MOST_LANCZOS_STEPS = 64


@storable("Stream")
@dataclass(eq=False)
class Stream:
    """The matrix and threshold now, and their sums over all the steps so far."""

    matrix: np.ndarray
    total: np.ndarray
    thresholds: np.ndarray  # now, and summed
    n_steps: int = 0

    @classmethod
    def starting_at(cls, matrix: np.ndarray, threshold: float = 1.0) -> Self:
        return cls(matrix, np.zeros_like(matrix), np.array([threshold, 0.0]))

    def advance(
        self, steps: Callable[..., None], points: np.ndarray, columns: Sequence[np.ndarray], *settings: float
    ) -> None:
        """Take a step for each entry of the columns, coming back to Python often enough for Ctrl-C."""
        self.matrix = self.matrix.copy()
        self.total = self.total.copy()
        self.thresholds = self.thresholds.copy()
        for part in row_blocks(len(columns[0]), 2**23 // self.matrix.size):
            block = [np.ascontiguousarray(column[part]) for column in columns]
            steps(self.matrix, self.total, self.thresholds, points, *block, *settings)
        self.n_steps += len(columns[0])

    def result(self, average: bool) -> tuple[np.ndarray, float]:
        if average and self.n_steps:
            return self.total / self.n_steps, float(self.thresholds[1]) / self.n_steps
        return self.matrix, float(self.thresholds[0])


@compiled()
def lego_steps(
    A: np.ndarray,
    total: np.ndarray,
    thresholds: np.ndarray,
    points: np.ndarray,
    pairs: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    targets: np.ndarray,
    rate: float,
) -> None:
    """A sign is 1 for an upper bound, −1 for a lower one and 0 for a target."""
    z, Az = np.empty(len(A)), np.empty(len(A))
    settled = np.intp(0)
    for t in range(len(pairs)):
        now = apply_to_pair(A, points, pairs[t], z, Az)
        eta = rate * weights[t]
        target = targets[t]
        if now <= 0 or eta == 0 or signs[t] * (now - target) < 0:
            continue
        linear = eta * target * now - 1
        root = np.sqrt(linear**2 + 4 * eta * now**2)
        after = (linear + root) / (2 * eta * now) if linear > 0 else 2 * now / (root - linear)  # neither cancels
        settled = _settle(A, total, settled, t)
        add_outer(A, Az, (after - now) / now**2)
    _settle(A, total, settled, len(pairs))


@compiled()
def pola_steps(
    A: np.ndarray,
    total: np.ndarray,
    thresholds: np.ndarray,
    points: np.ndarray,
    pairs: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    rate: float,
) -> None:
    z, Az = np.empty(len(A)), np.empty(len(A))
    settled = np.intp(0)
    for t in range(len(pairs)):
        loss = 1 + signs[t] * (apply_to_pair(A, points, pairs[t], z, Az) - thresholds[0])
        if loss > 0 and weights[t] > 0 and pairs[t, 0] != pairs[t, 1]:
            step = signs[t] * loss / (dot(z, z) ** 2 + 1 + 1 / (2 * rate * weights[t]))
            settled = _settle(A, total, settled, t)
            _subtract_within_cone(A, z, step)
            thresholds[0] = max(thresholds[0] + step, 1)
        thresholds[1] += thresholds[0]
    _settle(A, total, settled, len(pairs))


@compiled()
def rdml_steps(
    A: np.ndarray,
    total: np.ndarray,
    thresholds: np.ndarray,
    points: np.ndarray,
    pairs: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    rate: float,
    margin: float,
) -> None:
    z, Az = np.empty(len(A)), np.empty(len(A))
    settled = np.intp(0)
    for t in range(len(pairs)):
        if signs[t] * (1 - apply_to_pair(A, points, pairs[t], z, Az)) <= margin and pairs[t, 0] != pairs[t, 1]:
            settled = _settle(A, total, settled, t)
            _subtract_within_cone(A, z, signs[t] * rate * weights[t])
    _settle(A, total, settled, len(pairs))


@compiled(fastmath=True)
def oasis_steps(
    W: np.ndarray,
    total: np.ndarray,
    thresholds: np.ndarray,
    points: np.ndarray,
    triplets: np.ndarray,
    weights: np.ndarray,
    rate: float,
    margin: float,
) -> None:
    gap = np.empty(len(W))
    settled = np.intp(0)
    for t in range(len(triplets)):
        anchor, closer, farther = points[triplets[t, 0]], points[triplets[t, 1]], points[triplets[t, 2]]
        for i in range(len(gap)):
            gap[i] = closer[i] - farther[i]
        loss = margin
        for i in range(len(W)):
            loss -= anchor[i] * dot(W[i], gap)
        size = dot(anchor, anchor) * dot(gap, gap)
        if loss > 0 and size > 0:
            step = min(rate * weights[t], loss / size)
            settled = _settle(W, total, settled, t)
            for i in range(len(W)):
                _add(W[i], gap, step * anchor[i])
    _settle(W, total, settled, len(triplets))


@compiled(fastmath=True)
def _add(to: np.ndarray, vector: np.ndarray, factor: float) -> None:
    for k in range(len(to)):
        to[k] += factor * vector[k]


@compiled()
def _divide(vector: np.ndarray, divisor: float) -> None:
    """`vector /= divisor`, which numba is far slower to compile than this loop."""
    for k in range(len(vector)):
        vector[k] = np.divide(vector[k], divisor)


@compiled()
def _settle(A: np.ndarray, total: np.ndarray, since: int, now: int) -> int:
    """Add A to the sum for all the steps that it has lasted.

    Callers count from `np.intp(0)`, since numba would compile this a second time for a literal 0.
    """
    _add(total.reshape(-1), A.reshape(-1), float(now - since))
    return now


@compiled()
def _subtract_within_cone(A: np.ndarray, z: np.ndarray, step: float) -> None:
    """Project A − step·zzᵀ on the PSD cone.

    At most one eigenvalue turns negative, and its vector lies in the Krylov space of z, so Lanczos finds it for
    far less than a decomposition costs. It is exact up to 64 dimensions.
    """
    add_outer(A, z, -step)
    length = dot(z, z)
    if step <= 0 or length == 0:
        return
    most = min(len(A), _MOST_LANCZOS_STEPS)
    reach = step * length
    basis = np.empty((most + 1, len(A)))
    diagonal, beside = np.empty(most), np.empty(most)  # of A in that basis, where it is tridiagonal
    vector = np.empty(most)
    for i in range(len(A)):
        basis[0, i] = z[i]
    _divide(basis[0], np.sqrt(length))
    eigenvalue = 0.0
    size = 0
    while size < most:
        following = basis[size + 1]
        for i in range(len(A)):
            following[i] = dot(A[i], basis[size])
        diagonal[size] = dot(following, basis[size])
        for earlier in range(size, -1, -1):
            _add(following, basis[earlier], -dot(following, basis[earlier]))
        beside[size] = np.sqrt(dot(following, following))
        size += 1
        exhausted = size == most or beside[size - 1] <= 1e-9 * (reach + abs(diagonal[size - 1]))
        if exhausted or size % 8 == 0:
            eigenvalue = _negative_eigenpair(diagonal[:size], beside, reach, eigenvalue, vector[:size])
            if exhausted or (eigenvalue < 0 and beside[size - 1] * abs(vector[size - 1]) <= 1e-7 * reach):
                break
        _divide(following, beside[size - 1])
    if eigenvalue < 0:
        direction = np.zeros(len(A))
        for i in range(size):
            _add(direction, basis[i], vector[i])
        add_outer(A, direction, -eigenvalue)


@compiled(error_model="numpy")
def _negative_eigenpair(
    diagonal: np.ndarray, beside: np.ndarray, reach: float, guess: float, vector: np.ndarray
) -> float:
    """Return a tridiagonal matrix's eigenvalue from −reach to 0 and fill in its vector, or return 0 if it has none.

    Eliminating from the last row up leaves a pivot that falls through 0 at the eigenvalue, with slope −‖vector‖².
    """
    low, high = -reach, -1e-10 * reach
    shift = guess if guess < 0 else high
    for attempt in range(80):
        pivot = diagonal[-1] - shift
        definite = True
        for i in range(len(diagonal) - 1, 0, -1):
            definite &= pivot > 0
            vector[i] = -beside[i - 1] / pivot
            pivot = diagonal[i - 1] - shift + beside[i - 1] * vector[i]
        vector[0] = 1
        for i in range(1, len(diagonal)):
            vector[i] *= vector[i - 1]
        below = definite and pivot > 0
        if below and attempt == 0 and guess == 0:
            return 0.0
        if below:
            low = shift
        else:
            high = shift
        move = pivot / dot(vector, vector)
        if definite and (abs(move) <= 1e-9 * abs(shift) or high - low <= 1e-12 * reach):
            break
        creeping = not below and move < 0.5 * shift  # close to a pole at 0, Newton's method only doubles the shift
        if definite and not creeping and low < shift + move < high:
            shift += move
        else:
            shift = -np.sqrt(low * high)
    _divide(vector, np.sqrt(dot(vector, vector)))
    return shift if np.isfinite(vector[0]) else 0.0
