"""Objectives over all pairs of rows, a block of rows at a time. No n×n array is ever held."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from mlcore._compiling import compiled
from mlcore._parallel import map_blocks, product, row_blocks
from mlcore.objectives.runs import LEFT_OUT, exponentiate, largest, scale

_TILE_ENTRIES = 2**20
_MOST_PARTIAL_SUMS = 8


def sum_over_tiles(
    points: np.ndarray,
    embedded: np.ndarray,
    weigh: Callable[[np.ndarray, slice], np.ndarray],
    n_queries: int | None = None,
    carried: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sum of `weigh`'s results, and Σᵢⱼ Wᵢⱼ (cᵢ − cⱼ)(zᵢ − zⱼ)ᵀ for c = `carried` or the points.

    `weigh(tile, rows)` gets the negated squared distances from `rows` to all rows, up to a constant a row,
    and overwrites them with W, whose rows must sum to 0. The first `n_queries` rows are visited.
    """
    n = len(points)
    squares = np.einsum("ij,ij->i", embedded, embedded)
    # 2·eᵢ·eⱼ − ‖eⱼ‖² as one matrix product
    left = np.column_stack([2 * embedded, np.full(n, -1, points.dtype)])
    right = np.column_stack([embedded, squares])
    thin = carried is not None
    load = points if carried is None else carried

    def visit(span: slice) -> tuple[np.ndarray, np.ndarray]:
        total = np.zeros(1)
        column_sums = np.zeros(n, points.dtype)
        pulls = np.zeros_like(load)
        height = min(max(_TILE_ENTRIES // n, 64), 256)
        buffer = np.empty((height, n), points.dtype)
        for part in row_blocks(span.stop - span.start, height):
            rows = slice(span.start + part.start, span.start + part.stop)
            tile = np.matmul(left[rows], right.T, out=buffer[: part.stop - part.start])
            total = total + weigh(tile, rows)
            column_sums += np.ones(len(tile), points.dtype) @ tile
            pulls[rows] += tile @ load
            if thin:
                pulls += tile.T @ load[rows]
        if thin:
            return total, ((column_sums[:, None] * load - pulls).T @ points).astype(np.float64)
        # When c is z, the sum is symmetric, and its two cross terms are transposes of each other.
        return total, np.concatenate([column_sums, (pulls[span].T @ points[span]).ravel()]).astype(np.float64)

    visited = n_queries or n
    parts = map_blocks(visit, visited, max(math.ceil(visited / _MOST_PARTIAL_SUMS), 256))
    partial_totals, partial_sums = zip(*parts, strict=True)
    total = np.sum(partial_totals, axis=0)
    sums = np.sum(partial_sums, axis=0)
    if thin:
        return total, sums
    cross = sums[n:].reshape(points.shape[1], -1)
    return total, product(points.T * sums[:n].astype(points.dtype), points) - cross - cross.T


class SoftNeighbors(ABC):
    """An objective in which each row picks another with a probability that falls as exp(−squared distance)."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points

    @abstractmethod
    def _weigh(self, tile: np.ndarray, rows: slice) -> np.ndarray:
        """Return the rows' loss, and overwrite the tile with its derivatives in the squared distances."""

    def of_factor(self, G: np.ndarray) -> tuple[float, np.ndarray]:
        embedded = product(self.points, G.T.astype(self.points.dtype))
        thin = 2 * len(G) < G.shape[1]
        value, sums = sum_over_tiles(self.points, embedded, self._weigh, carried=embedded if thin else None)
        return float(value[0]), 2 * (sums if thin else G @ sums)


class _ClassNeighbors(SoftNeighbors):
    def __init__(self, points: np.ndarray, codes: np.ndarray) -> None:
        order = np.argsort(codes, kind="stable")  # so that a row's own class is one run of the tile
        super().__init__(points[order])
        codes = codes[order]
        self._starts = np.searchsorted(codes, codes, "left")
        self._stops = np.searchsorted(codes, codes, "right")


class NeighborhoodLoss(_ClassNeighbors):
    """NCA: Σ(1 − pᵢ) or −Σ log pᵢ, where pᵢ is the chance that row i picks one of its own class."""

    def __init__(self, points: np.ndarray, codes: np.ndarray, *, logarithmic: bool) -> None:
        super().__init__(points, codes)
        self._logarithmic = logarithmic

    def _weigh(self, tile: np.ndarray, rows: slice) -> np.ndarray:
        return np.array([_weigh_nca(tile, rows.start, self._starts[rows], self._stops[rows], self._logarithmic)])


class CollapseLoss(_ClassNeighbors):
    """MCML: Σ KL(p₀ ‖ p), where p₀ is even over the others of a row's class."""

    def _weigh(self, tile: np.ndarray, rows: slice) -> np.ndarray:
        return np.array([_weigh_mcml(tile, rows.start, self._starts[rows], self._stops[rows])])


class KernelRegressionLoss(SoftNeighbors):
    """MLKR: the squared error of predicting each row's targets from the other rows'."""

    def __init__(self, points: np.ndarray, targets: np.ndarray) -> None:
        super().__init__(points)
        self._columns = np.column_stack([targets, np.ones(len(points))]).astype(points.dtype)
        self._columns_across = np.ascontiguousarray(self._columns.T)

    def _weigh(self, tile: np.ndarray, rows: slice) -> np.ndarray:
        _exponentiate_rows(tile, rows.start)
        sums = tile @ self._columns
        predicted = sums[:, :-1] / sums[:, -1:]
        errors = predicted - self._columns[rows, :-1]
        # ∂loss/∂dᵢⱼ = 2 kᵢⱼ/Σk · errorᵢ·(predictedᵢ − yⱼ), which is linear in (yⱼ, 1).
        factors = 2 * np.column_stack([-errors, (errors * predicted).sum(axis=1)]) / sums[:, -1:]
        factors[np.abs(factors) < 1e-15] = 0
        tile *= factors @ self._columns_across
        return np.array([np.square(errors, dtype=np.float64).sum()])


@compiled(fastmath=True)
def _exponentiate_rows(tile: np.ndarray, first_row: int) -> None:
    for i in range(len(tile)):
        tile[i, first_row + i] = LEFT_OUT
        exponentiate(tile[i], largest(tile[i]))


@compiled(fastmath=True)
def _weigh_nca(tile: np.ndarray, first_row: int, starts: np.ndarray, stops: np.ndarray, logarithmic: bool) -> float:
    loss = 0.0
    for i in range(len(tile)):
        before, own, after = tile[i, : starts[i]], tile[i, starts[i] : stops[i]], tile[i, stops[i] :]
        if len(own) == 1 or len(own) == tile.shape[1]:  # with no positive or no negative, it has no choice to make
            tile[i] = 0
            continue
        tile[i, first_row + i] = LEFT_OUT
        # Its own class and the others are each shifted by their own maximum, so that neither underflows.
        nearest_own = largest(own)
        nearest_other = max(largest(before), largest(after))
        own_total = exponentiate(own, nearest_own)
        other_total = exponentiate(before, nearest_other) + exponentiate(after, nearest_other)
        odds = nearest_own - nearest_other + np.log(own_total / other_total)
        small = np.exp(-min(abs(odds), 700.0))
        miss = (small if odds > 0 else 1) / (1 + small)
        if logarithmic:
            loss += np.log1p(small) + max(-odds, 0)
            slope = miss
        else:
            loss += miss
            slope = miss * (1 - miss)
        scale(own, slope / own_total)
        scale(before, -slope / other_total)
        scale(after, -slope / other_total)
    return loss


@compiled(fastmath=True)
def _weigh_mcml(tile: np.ndarray, first_row: int, starts: np.ndarray, stops: np.ndarray) -> float:
    loss = 0.0
    for i in range(len(tile)):
        row = tile[i]
        own = row[starts[i] : stops[i]]
        n_positives = stops[i] - starts[i] - 1
        if n_positives == 0:
            row[:] = 0
            continue
        row[first_row + i] = 0
        closeness = 0.0
        for k in range(len(own)):
            closeness += own[k]
        row[first_row + i] = LEFT_OUT
        peak = largest(row)
        total = exponentiate(row, peak)
        loss += peak + np.log(total / n_positives) - closeness / n_positives
        scale(row, -1 / total)
        own += row.dtype.type(1 / n_positives)
        row[first_row + i] = 0
    return loss
