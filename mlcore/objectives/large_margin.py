"""LMNN's objective on a working set of impostors."""

from collections.abc import Callable

import numpy as np

from mlcore._compiling import compiled
from mlcore._parallel import map_blocks, product
from mlcore.objectives.pair_sums import pair_forces, pair_products

_REACH = 0.3  # near misses, within this share of the margin, join the set too: they are the next impostors


class Margins:
    """(1 − μ) Σ d(i, j) + μ Σ [1 + d(i, j) − d(i, l)]₊, over target neighbours j and rows l of other classes.

    Subclasses give the distance. The second sum runs over the impostors last found. A row with more than
    `most_impostors` keeps that many and weights them up; the rows must be in random order for that to be fair.
    """

    def __init__(self, points: np.ndarray, codes: np.ndarray, push: float, most_impostors: int | None) -> None:
        self.points = points
        self.codes = codes.astype(np.int32)
        self._push = push
        self._most_impostors = min(most_impostors or len(points), len(points))
        self.smoothing = 0.0

    def set_targets(self, targets: np.ndarray) -> None:
        """`targets` is (n, k), with a row's own number where its class has too few others."""
        self._k = targets.shape[1]
        self.target_pairs = np.column_stack([np.arange(len(targets)).repeat(self._k), targets.ravel()])
        self._real = (self.target_pairs[:, 0] != self.target_pairs[:, 1]).reshape(targets.shape)

    def _gather(
        self,
        to_targets: np.ndarray,
        tile_of: Callable[[slice], np.ndarray],
        row_terms: np.ndarray,
        column_terms: np.ndarray,
    ) -> None:
        """Find the impostors, where d(i, l) is the tile's entry plus a term for i and one for l."""
        farthest = to_targets.reshape(-1, self._k).max(axis=1)
        limits = np.where(self._real.any(axis=1), farthest + 1 + _REACH - row_terms, -np.inf).astype(column_terms.dtype)

        def collect(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            return _find_impostors(
                tile_of(rows), column_terms, limits[rows], self.codes, rows.start, self._most_impostors
            )

        found = map_blocks(collect, len(limits), min(max(2**19 // len(limits), 64), 256))
        impostors, row_weights = zip(*found, strict=True)
        self._pairs = np.vstack([self.target_pairs, *impostors])
        self._row_weights = np.concatenate(row_weights)

    def _charge(self, distances: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the loss, and its slope in each distance of the working set."""
        return _charge(distances, self._pairs, self._real, self._row_weights, self._push, self.smoothing)


class LargeMarginLoss(Margins):
    """`Margins` of the Euclidean distance in an embedding."""

    def refresh(self, G: np.ndarray) -> None:
        self.refresh_embedding(product(self.points, G.T.astype(self.points.dtype)))

    def refresh_embedding(self, embedded: np.ndarray) -> None:
        squares = np.einsum("ij,ij->i", embedded, embedded)
        to_targets = pair_products(embedded, embedded, self.target_pairs)
        self._gather(to_targets, lambda rows: (-2 * embedded[rows]) @ embedded.T, squares, squares)

    def of_embedding(self, embedded: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = self._charge(pair_products(embedded, embedded, self._pairs))
        return value, pair_forces(embedded, self._pairs, 2 * slopes)

    def of_factor(self, G: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = self.of_embedding(product(self.points, G.T.astype(self.points.dtype)))
        return value, product(gradient.T, self.points).astype(np.float64)


@compiled()
def _find_impostors(
    tile: np.ndarray, squares: np.ndarray, limits: np.ndarray, codes: np.ndarray, first_row: int, most: int
) -> tuple[np.ndarray, np.ndarray]:
    n = tile.shape[1]
    pairs = np.empty((len(tile) * most, 2), np.intp)
    weights = np.empty(len(tile))
    size = 0
    inside = np.zeros((n + 7) // 8 * 8, np.uint8)
    words = inside.view(np.uint64)
    for i in range(len(tile)):
        row, limit, code = tile[i], limits[i], codes[first_row + i]
        count = 0
        for j in range(n):
            inside[j] = (row[j] + squares[j] < limit) & (codes[j] != code)
        for word in words:
            count += int(np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56)))  # adds its eight bytes
        # Each row starts at its own index, so that rows sample different impostors, and the same ones again.
        wanted = size + min(count, most)
        index = (first_row + i) // 8
        while size < wanted:
            if words[index]:
                for j in range(8 * index, 8 * index + 8):
                    if inside[j] and size < wanted:
                        pairs[size, 0], pairs[size, 1] = first_row + i, j
                        size += 1
            index = index + 1 if index + 1 < len(words) else 0
        weights[i] = max(count / most, 1)
    return pairs[:size].copy(), weights


@compiled(fastmath=True)
def _charge(
    distances: np.ndarray, pairs: np.ndarray, real: np.ndarray, row_weights: np.ndarray, push: float, smoothing: float
) -> tuple[float, np.ndarray]:
    n_targets, k = real.size, real.shape[1]
    steepness = 1 / max(smoothing, 1e-30)
    value = (1 - push) * distances[:n_targets].sum()
    slopes = np.zeros(len(distances))
    slopes[:n_targets] = 1 - push
    for p in range(n_targets, len(pairs)):
        i = pairs[p, 0]
        total = 0.0
        weight = push * row_weights[i]
        for t in range(k):
            violation = 1 + distances[i * k + t] - distances[p]
            slope = min(max(violation * steepness, 0.0), 1.0) * real[i, t]  # a mask, which spares the loop a branch
            value += weight * slope * (violation - slope * smoothing / 2)
            slopes[i * k + t] += weight * slope
            total += slope
        slopes[p] = -weight * total
    return value, slopes
