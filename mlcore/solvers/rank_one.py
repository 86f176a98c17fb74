"""Small products and in-place updates, for the solvers that visit one constraint at a time."""

import numpy as np

from mlcore._compiling import compiled


@compiled(fastmath=True)
def dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for k in range(len(first)):
        total += first[k] * second[k]
    return total


@compiled(fastmath=True)
def apply_to_pair(A: np.ndarray, points: np.ndarray, pair: np.ndarray, z: np.ndarray, Az: np.ndarray) -> float:
    """Fill z and Az, and return zᵀAz."""
    if pair[0] == pair[1]:
        return 0.0
    for k in range(len(z)):
        z[k] = points[pair[0], k] - points[pair[1], k]
    for k in range(len(z)):
        Az[k] = dot(A[k], z)
    return max(dot(z, Az), 0.0)


@compiled(fastmath=True)
def add_outer(A: np.ndarray, vector: np.ndarray, factor: float) -> None:
    for i in range(len(A)):
        row = A[i]
        scaled = factor * vector[i]
        for k in range(len(row)):
            row[k] += scaled * vector[k]
